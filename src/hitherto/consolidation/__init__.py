"""The slow pass over the log, and the changesets that it writes."""
