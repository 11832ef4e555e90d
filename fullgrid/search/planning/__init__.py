"""From a sweep to its cells. Every mistake shows here, before any training."""
