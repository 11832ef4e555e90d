"""Scripts for working on fullgrid. They are not installed with it."""
