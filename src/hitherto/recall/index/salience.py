"""A model's opinion of which short turns are small talk. It demotes them, and hides nothing."""

from dataclasses import dataclass
from importlib.resources import files

from sqlalchemy import func

from hitherto.models.llm import BadAnswer, Llm
from hitherto.recall.index import state
from hitherto.recall.tables import passage_cards, passages
from hitherto.store import Space
from hitherto.values import to_json

PER_CALL = 40
_LONGEST = 300


@dataclass
class Verdict:
    trivial: list[int]


def judge(space: Space, llm: Llm) -> int:
    """Judge the next few turns in one call, and return how many. On a `ModelError` nothing changes."""
    with space.read() as tx:
        before = state.read(tx)
        chat = (
            passages.c.kind == "message",
            passages.c.role != "tool",
            func.length(passages.c.text) <= _LONGEST,
        )
        query = tx.select(passages, passages.c.id, passages.c.text).where(passages.c.id > before.judged, *chat)
        rows = tx.execute(query.order_by(passages.c.id).limit(PER_CALL)).all()
    if not rows:
        return 0
    instructions = files(__package__).joinpath("salience.md").read_text(encoding="utf-8")
    prompt = to_json({number: row.text for number, row in enumerate(rows, 1)})
    verdict = llm.ask(space, "salience", instructions, prompt, max_tokens=400, seconds=60, output=Verdict)
    if unknown := [number for number in verdict.trivial if not 1 <= number <= len(rows)]:
        raise BadAnswer(f"the model judged message {unknown[0]}, but was shown only {len(rows)}")
    with space.write() as tx:
        if state.read(tx).epoch != before.epoch:
            return 0  # The passages may have been erased or renumbered; the next call reads them again.
        ids = [rows[number - 1].id for number in verdict.trivial]
        if tx.update(passage_cards, passage_cards.c.id.in_(ids), trivial=True):
            state.touch(tx, ids)
        state.save(tx, judged=rows[-1].id)
    return len(rows)
