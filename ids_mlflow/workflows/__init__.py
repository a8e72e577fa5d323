"""A function per entry point, and the steps that they share."""
