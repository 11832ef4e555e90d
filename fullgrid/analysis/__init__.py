"""From stored runs to tests, rankings, effects, tables and the dashboard. Nothing here needs torch or Ray."""
