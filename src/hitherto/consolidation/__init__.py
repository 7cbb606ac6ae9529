"""The slow pass over the log, and taking things back: rewind, undo, forgetting and erasure."""
