"""Lessons: how to act in a kind of situation, each with its track record."""

from hitherto import lazy
from hitherto.kinds import Section, section

REVIEW, REFLECTION = "review", "lessons"
"""The names of its tasks in consolidation, as the backlog stores them."""
LESSON = section("lesson", Section(160, "lessons", "Lessons from earlier outcomes. Use those that apply."))
ACTION = section("action", Section(161, "tried", "How actions have turned out in situations like this one.", "lessons"))
OBJECTED = section("objected", Section(162, "objections", "", "lessons"))

__getattr__ = lazy.submodules(__name__)
