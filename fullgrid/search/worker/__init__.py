"""What is done for one task."""
