"""A corpus described before any training."""
