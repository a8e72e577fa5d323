"""The `mlflow` command, after the store was checked and, if new, created whole.

`mlflow run` opens the store before any of this project runs, so `bootstrap.py` starts it from here.
"""

import os
import sys

import mlflow
from mlflow.cli import cli

from ids_mlflow._utils.writable import check_database
from ids_mlflow.errors import StoreError
from ids_mlflow.tracking.database import prepare_store

if __name__ == "__main__":
    try:
        check_database(mlflow.get_tracking_uri())
        prepare_store(mlflow.get_tracking_uri())
    except StoreError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    # Its links would show a token in the URL.
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    cli(prog_name="mlflow")
