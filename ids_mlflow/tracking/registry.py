"""Versions and aliases of a registered model, and the reason for each move.

Whatever writes does so inside `editing`.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import mlflow
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from ids_mlflow.errors import ModelError
from ids_mlflow.tracking.description import describe, is_described, with_status
from ids_mlflow.tracking.lock import locked
from ids_mlflow.tracking.models import logged_metadata, run_of
from ids_mlflow.tracking.runs import RunData
from ids_mlflow.tracking.store import client, get_run, watched

CHAMPION, CHALLENGER = "champion", "challenger"
# Runs with the same value were validated on the same rows, with the same truth.
VALIDATION_TAG = "ids.validation"
# On the model, so that it outlasts deleted versions: the champions so far, the latest last.
_CHAMPIONS = "ids.champions"
_PREVIOUS = "ids.previous_champion"  # as 0.1.0 kept them, on each version
_MOVE = "ids.move."
_STATUS = {
    "won": "became champion",
    "forced": "was made champion",
    "restored": "became champion again",
    "lost": "became challenger",
    "undone": "became challenger",
    "replaced": "was replaced as champion",
}
# What the registry refuses, or would be read as something else in models:/NAME@champion.
_BAD_NAME = re.compile(r"[/:@'?#\x00-\x1f]|^[.\s]*$|^\.\.|^.{257}")


@dataclass
class Registered:
    name: str
    version: int
    alias: str
    reason: str


def check_name(name: str) -> None:
    if _BAD_NAME.search(name):
        raise ModelError(
            f"{name[:300]!r} cannot name a model; use up to 256 characters, start with a letter "
            "or digit, and leave out / : @ ' ? # and control characters"
        )


@contextmanager
def editing(name: str) -> Iterator[None]:
    """Hold the registered model, which is made if there is none."""
    with _unless("RESOURCE_ALREADY_EXISTS"):
        client().create_registered_model(name)
    with locked(name):
        yield


def holder(name: str, alias: str) -> ModelVersion | None:
    model = _model(name)
    return _version(name, model.aliases[alias]) if model and alias in model.aliases else None


def add_version(name: str, run: Run) -> ModelVersion:
    """The version that holds the run's model, which is made if there is none."""
    for version in client().search_model_versions(f"run_id = '{run.info.run_id}'"):
        if version.name == name:
            return version
    with redirect_stderr(io.StringIO()):  # it narrates each step
        return watched(mlflow.register_model, run.data.tags["model_uri"], name)


def give_alias(version: ModelVersion, alias: str, move: str, reason: str) -> Registered:
    name, number = version.name, str(version.version)
    before = holder(name, CHAMPION)
    if alias == CHAMPION:
        if before:
            _record(before, "replaced", f"by version {number}")
        _set_champions(name, [*_champions(name, before), number])
    elif before:
        describe_version(before)
    _record(version, move, reason)
    _set_alias(version, alias)
    return Registered(name, int(number), alias, reason)


def undo_move(name: str) -> Registered:
    """Give the alias to the latest earlier champion that has not been deleted."""
    nothing = ModelError(f"{name} has no earlier champion left, so there is nothing to undo")
    if _model(name) is None:
        raise nothing
    with editing(name):
        champion = holder(name, CHAMPION)
        earlier, present = _champions(name, champion), champion and str(champion.version)
        while earlier and (earlier[-1] == present or not _version(name, earlier[-1])):
            earlier.pop()
        if not earlier:
            raise nothing
        restored = client().get_model_version(name, earlier[-1])
        reason = f"version {present} is challenger again" if champion else "there was no champion"
        _record(restored, "restored", reason)
        _set_alias(restored, CHAMPION)
        _set_champions(name, earlier)
        if champion:
            _record(champion, "undone", f"version {restored.version} is champion again")
            _set_alias(champion, CHALLENGER)
    return Registered(name, int(restored.version), CHAMPION, reason)


def _champions(name: str, champion: ModelVersion | None) -> list[str]:
    numbers = client().get_registered_model(name).tags.get(_CHAMPIONS, "").split()
    if not numbers:
        version = champion
        while version and str(version.version) not in numbers:
            numbers.insert(0, str(version.version))
            version = _version(name, version.tags[_PREVIOUS]) if _PREVIOUS in version.tags else None
    if champion and numbers[-1] != str(champion.version):  # the alias was moved by hand
        numbers.append(str(champion.version))
    return numbers


def _set_champions(name: str, numbers: list[str]) -> None:
    client().set_registered_model_tag(name, _CHAMPIONS, " ".join(numbers[-500:]))


def _set_alias(version: ModelVersion, alias: str) -> None:
    name, number = version.name, version.version
    client().set_registered_model_alias(name, alias, number)
    if alias == CHAMPION and (other := holder(name, CHALLENGER)) and other.version == number:
        client().delete_registered_model_alias(name, CHALLENGER)


def _record(version: ModelVersion, move: str, reason: str) -> None:
    name, number = version.name, version.version
    version = client().get_model_version(name, number)
    moves = sum(key.startswith(_MOVE) for key in version.tags)
    text = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, {move}: {reason}"
    client().set_model_version_tag(name, number, f"{_MOVE}{moves + 1}", text[:5000])
    describe_version(version, f"{_STATUS[move]}: {reason}")


def describe_version(version: ModelVersion, status: str = "") -> None:
    """Also one that was registered by hand, whose own description then follows ours."""
    text = version.description or ""
    if not is_described(text) and (run := _run_of(version)):
        data = RunData(run.data.params, run.data.metrics, run.data.tags)
        model = logged_metadata(run.data.tags["model_uri"])
        text = f"{describe(data, run.info.run_id, model)}\n\n{text}".strip()
    text = with_status(text, status) if status else text
    # A user's words are never cut, and the registry takes no more.
    if text != (version.description or "") and len(text) <= 5000:
        client().update_model_version(version.name, version.version, text)


def _run_of(version: ModelVersion) -> Run | None:
    """If it is still there, and one of ours."""
    with suppress(ModelError, OSError):
        run = get_run(version.run_id) if version.run_id else run_of(version.source or "")
        return run if run and "model_uri" in run.data.tags else None
    return None


def _model(name: str) -> RegisteredModel | None:
    with _unless("RESOURCE_DOES_NOT_EXIST"):
        return client().get_registered_model(name)
    return None


def _version(name: str, number: str) -> ModelVersion | None:
    with _unless("RESOURCE_DOES_NOT_EXIST"):
        return client().get_model_version(name, number)
    return None


@contextmanager
def _unless(error_code: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != error_code:
            raise
