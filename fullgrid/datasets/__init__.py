"""From files to training sets: texts and votes, the split, variants, augmentation, cleaning and balancing."""
