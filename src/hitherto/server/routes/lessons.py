"""Lessons: how to act in a kind of situation."""

from hitherto.api.memory import Memory
from hitherto.lessons.pooling.pool import Candidate
from hitherto.lessons.storage import Lesson, Status
from hitherto.server.access import SpaceMemory
from hitherto.server.idempotency import Once, first
from hitherto.server.routes.common import SPACE, Arguments, Id, PathId, Routes, Text
from hitherto.server.routes.pagination import Cursor, Page, Paging

router = Routes("lessons", SPACE + "/lessons")


class AddLesson(Arguments):
    text: Text
    when: Text | list[Text] | None = None
    """The situations that it is for."""
    tool: Text | list[Text] | None = None
    """The names of the tools that it is about."""
    error: Text | list[Text] | None = None
    """The errors that it answers."""
    condition: Text | list[Text] | None = None
    """Tests of the observation, such as `queue > 100`."""


class CorrectLesson(Arguments):
    id: Id
    text: Text


class RetireLesson(Arguments):
    id: Id
    reason: str = ""


class AdoptLesson(Arguments):
    id: Text
    text: Text | None = None
    """Words of your own, in place of the candidate's."""


def _find_written(memory: Memory, ids: range) -> Lesson:
    return first(lesson for lesson in memory.lessons.list() if any(each.id in ids for each in lesson.situations))


@router.read("")
def lessons_list(memory: SpaceMemory, page: Paging, status: Status | None = None, after: Cursor = None) -> Page[Lesson]:
    """Oldest first: all of them, retired ones included, or those in one state."""
    return page.forwards(memory.lessons.list(status), after)


@router.call("/candidates", "operator")
def lessons_candidates(memory: SpaceMemory) -> list[Candidate]:
    """In a shared space: what its contributors have learned and it has not adopted."""
    return memory.lessons.candidates()


@router.call("/adopt", "operator")
def lessons_adopt(given: AdoptLesson, once: Once) -> Lesson:
    """Make a candidate a lesson of this shared space."""
    return once.adds(lambda memory: memory.lessons.adopt(**dict(given)), _find_written)


@router.read("/{id}")
def lessons_get(id: PathId, memory: SpaceMemory) -> Lesson:
    """A lesson that was merged into another gives that one."""
    return memory.lessons.get(id)


@router.call("/add", "agent")
def lessons_add(given: AddLesson, once: Once) -> Lesson:
    """Teach a lesson. It starts on probation."""
    return once.adds(lambda memory: memory.lessons.add(**dict(given)), _find_written)


@router.call("/correct", "agent")
def lessons_correct(given: CorrectLesson, once: Once) -> Lesson:
    """Put new words in a lesson's place. Only the operator can change one that the operator taught."""
    return once.adds(lambda memory: memory.lessons.correct(**dict(given)), _find_written)


@router.call("/retire", "agent")
def lessons_retire(given: RetireLesson, once: Once) -> Lesson:
    """Stop showing a lesson. Consolidation will not learn it again."""
    return once.changes(lambda memory: memory.lessons.retire(**dict(given))).lessons.get(given.id)
