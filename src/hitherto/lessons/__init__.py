"""Lessons: how to act in a kind of situation, each with its track record."""
