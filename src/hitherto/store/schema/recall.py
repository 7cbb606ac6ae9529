"""The search index. All of it can be rebuilt from the log."""
