"""Facts, lessons and the changesets that derive them."""
