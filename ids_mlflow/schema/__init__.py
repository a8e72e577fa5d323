"""What columns and labels mean: known layouts, inference for the rest, and label rules."""
