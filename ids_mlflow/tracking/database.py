"""SQL stores are created whole or not at all, and never migrated unasked."""

import sqlite3
from collections.abc import Callable
from contextlib import closing

import mlflow
from mlflow.store.db.db_types import DATABASE_ENGINES
from sqlalchemy import Engine, create_engine
from sqlalchemy.exc import SQLAlchemyError

from ids_mlflow._utils.plaintext import redacted, without_passwords
from ids_mlflow._utils.writable import check_database, sqlite_file
from ids_mlflow.errors import StoreError
from ids_mlflow.tracking.internals import create_tables, is_of_another_version

# MLflow and Optuna fill these while they set a store up.
_BOOKKEEPING = {"alembic_version", "version_info", "workspaces"}


def prepare_store(url: str) -> None:
    """Call this before MLflow opens the store, since that migrates one that lacks a table."""
    if url.partition(":")[0].partition("+")[0] not in DATABASE_ENGINES:
        return

    def new_store() -> Engine:
        check_database(url)
        engine = create_engine("sqlite://")
        create_tables(engine)
        return engine

    try:
        create_whole(url, new_store)
        outdated = is_of_another_version(url)
    except (SQLAlchemyError, sqlite3.Error, ImportError, ValueError) as error:
        cause = without_passwords(str(error).partition("\n")[0], url)
        raise StoreError(
            f"cannot open the store {redacted(url)} ({cause}); check MLFLOW_TRACKING_URI"
        ) from None
    if outdated:
        raise StoreError(
            f"the store {redacted(url)} is from another MLflow than this {mlflow.__version__}, and "
            f"was left as it is; install one version for both, such as mlflow=={mlflow.__version__}"
            f", and run `mlflow db upgrade {redacted(url)}`, or serve the store with its own "
            "`mlflow server` and set MLFLOW_TRACKING_URI to that"
        )


def create_whole(url: str, new_store: Callable[[], Engine]) -> None:
    """Fill an SQLite file that is absent or half made from a store in memory, in one transaction.

    MLflow and Optuna would commit table by table, and MLflow cannot go on from where it stopped.
    """
    if not (path := sqlite_file(url)):
        return
    if path.exists():
        with closing(sqlite3.connect(path, timeout=60)) as file:
            if _holds_data(file):
                return
    with closing(new_store().raw_connection()) as connection:
        new = connection.driver_connection
        assert new
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as file:
            # Locked until it is closed, so that nothing is written between the check and the copy.
            file.executescript("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; COMMIT")
            foreign = {name for name in _tables(file) - _tables(new) if "alembic" not in name}
            if not foreign and not _holds_data(file):
                new.backup(file)


def _tables(database: sqlite3.Connection) -> set[str]:
    return {row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type='table'")}


def _holds_data(database: sqlite3.Connection) -> bool:
    """A whole MLflow store does, if only its Default experiment."""
    return any(
        database.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchone()
        for name in _tables(database) - _BOOKKEEPING
    )
