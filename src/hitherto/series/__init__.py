"""Series: the history of each number in a thread's observations, and what is usual for it."""
