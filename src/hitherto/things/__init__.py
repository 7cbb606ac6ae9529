"""Things: the hosts, jobs, tickets and files that the agent watches or acts on, each with its history."""
