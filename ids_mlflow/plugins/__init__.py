"""MLflow plugins. They load during `import mlflow`, so they import little until they are used."""

# If a plugin module were imported first, MLflow would find it half-made and drop it.
import mlflow  # noqa: F401
