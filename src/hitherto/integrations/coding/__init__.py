"""Memory for coding agents: Claude Code's hooks and settings, and AGENTS.md for the others."""
