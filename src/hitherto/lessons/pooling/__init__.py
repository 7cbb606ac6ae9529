"""A shared space that learns from the spaces which contribute to it. It reads them, and copies only what is general."""
