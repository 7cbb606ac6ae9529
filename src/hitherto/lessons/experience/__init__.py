"""What is learned at once and without a model: from corrections, from errors that were fixed, and from outcomes."""
