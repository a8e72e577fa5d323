"""Figures, tables and Markdown."""
