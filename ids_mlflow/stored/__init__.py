"""What users store: the format, its migrations, and how records are written and read."""
