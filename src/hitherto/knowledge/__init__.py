"""What the agent knows apart from the conversation: core, rules, decisions, outcomes, facts, lessons."""
