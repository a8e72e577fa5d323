"""The shipped sweep files, so that an installed package finds them by name."""
