"""Plumbing that any part may import."""
