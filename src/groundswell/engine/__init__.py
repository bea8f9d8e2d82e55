"""Latent Gaussian models on plain arrays: terms, likelihoods and inference."""
