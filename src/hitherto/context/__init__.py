"""Deciding what goes into the next prompt, and rendering it."""
