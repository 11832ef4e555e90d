"""The device that torch computes on, and loading models for it. Datasets and trainables share both."""
