"""The dashboard and the other pages. Every statistic on them is computed in Python."""
