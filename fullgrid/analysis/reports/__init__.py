"""One module for each question that a results folder answers."""
