"""Metrics and statistics: numbers only."""
