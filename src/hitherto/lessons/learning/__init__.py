"""Drawing lessons from runs, and promoting or retiring them."""
