"""Each file format, as numbered rows."""
