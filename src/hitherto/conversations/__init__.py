"""Recent conversations: a digest of where the person and the agent left off."""
