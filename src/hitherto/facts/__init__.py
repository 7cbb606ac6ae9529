"""Facts: exact values, with when they held."""
