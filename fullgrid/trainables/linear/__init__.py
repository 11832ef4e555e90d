"""Logistic regression on n-grams and frozen encoders."""
