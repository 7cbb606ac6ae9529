"""Taking things back: rewind, fading, retention and erasure."""
