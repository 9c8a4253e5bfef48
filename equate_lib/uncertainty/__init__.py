"""Standard errors, by the bootstrap and by the delta method."""
