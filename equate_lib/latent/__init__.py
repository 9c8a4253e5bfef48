"""The latent-trait models behind 3E+: one of the scores, and one of the items."""
