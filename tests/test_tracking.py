"""Tracking on bad days: broken, older and read-only stores, lost servers, and secrets in URLs."""

import os

import mlflow

from ids_mlflow.tracking.store import client


def test_the_client_follows_the_registry_uri(store, tmp_path):
    mlflow.set_registry_uri(f"sqlite:///{tmp_path}/registry.db")
    try:
        client().create_registered_model("elsewhere")
        assert mlflow.MlflowClient().get_registered_model("elsewhere")
    finally:
        mlflow.set_registry_uri(None)
        del os.environ["MLFLOW_REGISTRY_URI"]  # which MLflow sets, and leaves
    assert not client().search_registered_models("name = 'elsewhere'")
