"""Guessing a `data` block from a file, or asking where two readings are plausible."""
