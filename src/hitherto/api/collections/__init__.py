"""The collections that a `Memory` has as attributes, such as `memory.facts`."""
