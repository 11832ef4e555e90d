"""Augmented copies of training posts."""
