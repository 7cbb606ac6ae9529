"""What the operator steers and judges by: core, rules, decisions, outcomes, approvals and alerts."""
