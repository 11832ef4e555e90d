"""From a grid to its missing runs, through Ray Tune, into the store. The only package that uses Ray."""
