"""Thresholds and label errors on real corpora, and the time that their views take."""
