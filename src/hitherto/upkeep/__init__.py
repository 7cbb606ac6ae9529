"""The worker's round, `check` and `stats`."""
