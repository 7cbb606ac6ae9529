"""What a prompt holds besides entries: its head, open decisions, and what the kinds offer."""
