"""What every figure shares: the look, the labels, and saving. It knows nothing of the models."""
