"""One module for each section: its pages, and the forms on them."""
