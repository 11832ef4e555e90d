"""Do the verdicts keep their promise? Sweeps whose true scores are known, through the product's split and analysis."""
