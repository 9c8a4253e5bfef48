"""Plumbing that has nothing to do with equating."""
