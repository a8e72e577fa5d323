"""Measurements for docs/performance.md and docs/results.md."""
