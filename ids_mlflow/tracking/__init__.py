"""Everything that talks to MLflow: runs, lineage, the model flavor and the registry."""
