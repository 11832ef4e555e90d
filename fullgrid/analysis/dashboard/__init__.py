"""The dashboard: one page, served live or saved as a file. Every statistic on it is computed here, in Python."""
