"""From a plan to stored runs: sweeps, races, tuning, timing and retraining."""
