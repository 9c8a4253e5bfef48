"""Examinees whose true conversion is known, simulated or real, and measures of error."""
