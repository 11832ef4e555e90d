"""From a training set and settings to a trained model and its predictions."""
