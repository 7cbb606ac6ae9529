"""Bringing history into a space, and taking a space out: import, export and restore."""
