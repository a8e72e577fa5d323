"""Tracking on bad days: broken, older and read-only stores, lost servers, and secrets in URLs."""

import json
import os
import re
import shutil
import signal
import sqlite3
import sys
import traceback
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import mlflow
import optuna
import pandas as pd
import pytest
import requests
from helpers import BIN, IDS, QUICK, background, free_port, own_flows, run, saved, wait_for
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow.store.db import utils as mlflow_db
from sqlalchemy import Engine, create_engine, event

import ids_mlflow
from ids_mlflow._utils.plaintext import redacted, without_passwords
from ids_mlflow.errors import IdsMlflowError, SettingsError, StoreError
from ids_mlflow.search.study import open_storage, state_of, storage_url
from ids_mlflow.tracking.database import create_whole, prepare_store
from ids_mlflow.tracking.runs import Run, tracked
from ids_mlflow.tracking.store import client
from ids_mlflow.workflows.guard import guarded

LAUNCHER = [sys.executable, "-m", "ids_mlflow.tracking.launcher"]


def track_in(uri, monkeypatch):
    """Also after `mlflow.set_tracking_uri`, which outranks the variable."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    monkeypatch.setattr("mlflow.tracking._tracking_service.utils._tracking_uri", None)


def test_the_client_follows_the_registry_uri(store, tmp_path):
    mlflow.set_registry_uri(f"sqlite:///{tmp_path}/registry.db")
    try:
        client().create_registered_model("elsewhere")
        assert mlflow.MlflowClient().get_registered_model("elsewhere")
    finally:
        mlflow.set_registry_uri(None)
        del os.environ["MLFLOW_REGISTRY_URI"]  # which MLflow sets, and leaves
    assert not client().search_registered_models("name = 'elsewhere'")


def test_a_child_run_is_in_its_parents_experiment(experiment, store, tmp_path):
    other = store.create_experiment(f"{tmp_path} other", str(tmp_path))
    with mlflow.start_run(experiment_id=other) as parent, tracked("train", "child") as child:
        pass
    assert child.experiment == other
    assert store.get_run(child.id).data.tags["mlflow.parentRunId"] == parent.info.run_id


def test_autologging_pauses_for_us_alone(experiment, store):
    from sklearn.dummy import DummyClassifier

    mlflow.sklearn.autolog(log_models=False, log_datasets=False, silent=True)
    try:
        with guarded():
            with guarded():
                pass
            DummyClassifier().fit([[0], [1]], [0, 1])
        assert not store.search_runs([experiment])
        DummyClassifier().fit([[0], [1]], [0, 1])
        assert len(store.search_runs([experiment])) == 1
    finally:
        mlflow.sklearn.autolog(disable=True)


# Stores


@contextmanager
def interrupted_at(words):
    """Ctrl-C, just before the first SQL statement that holds these words."""

    def interrupt(_connection, _cursor, statement, *_):
        if words in statement:
            raise KeyboardInterrupt

    event.listen(Engine, "before_cursor_execute", interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        event.remove(Engine, "before_cursor_execute", interrupt)


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_an_interrupted_creation_leaves_nothing(tmp_path):
    with interrupted_at("CREATE TABLE metrics"):
        prepare_store(f"sqlite:///{tmp_path}/mlflow.db")
    with interrupted_at("CREATE TABLE trials"):
        open_storage(f"sqlite:///{tmp_path}/optuna.db")
    assert not list(tmp_path.iterdir())


def test_a_store_that_mlflow_left_half_made_is_made_anew(tmp_path):
    url = f"sqlite:///{tmp_path}/mlflow.db"
    with interrupted_at("CREATE TABLE _alembic_tmp_metrics"):
        mlflow_db._initialize_tables(create_engine(url))
    with pytest.raises(Exception, match=r"duplicate column|already exists"):
        mlflow_db._initialize_tables(create_engine(url))
    prepare_store(url)
    assert mlflow.MlflowClient(url).create_run("0")


@pytest.mark.parametrize(
    "script", ["CREATE TABLE mine (x)", "CREATE TABLE runs (x); INSERT INTO runs VALUES (1)"]
)
def test_a_users_tables_and_rows_are_never_replaced(script, tmp_path):
    path = tmp_path / "mlflow.db"

    def new_store():
        execute(path, script)  # as late as another process could
        execute(tmp_path / "new.db", "CREATE TABLE runs (x)")
        return create_engine(f"sqlite:///{tmp_path}/new.db")

    create_whole(f"sqlite:///{path}", new_store)
    with closing(sqlite3.connect(path)) as database:
        assert re.search("mine|INSERT", "".join(database.iterdump()))


def test_another_mlflows_store_is_refused_untouched(store, tmp_path, monkeypatch):
    path = Path(shutil.copy(store.tracking_uri.removeprefix("sqlite:///"), tmp_path))
    execute(path, "DROP TABLE webhook_events; UPDATE alembic_version SET version_num = 'older'")
    before = path.read_bytes()
    track_in(f"sqlite:///{path}", monkeypatch)
    with pytest.raises(StoreError, match="mlflow db upgrade"):
        client()
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("command", "place"),
    [
        ([*IDS, "train"], "."),
        pytest.param([*IDS, "train"], "cache", marks=pytest.mark.slow),
        pytest.param([*IDS, "train"], "mlflow.db", marks=pytest.mark.slow),
        pytest.param([*IDS, "train"], "mlruns", marks=pytest.mark.slow),
        pytest.param([*IDS, "sweep"], "optuna.db", marks=pytest.mark.slow),
        pytest.param([*LAUNCHER, "run", "."], ".", marks=pytest.mark.slow),
    ],
)
def test_a_read_only_place_is_named_before_training(command, place, tmp_path):
    work = tmp_path / "work"
    for folder in (work / "cache", work / "mlruns"):
        folder.mkdir(parents=True)
    if place.endswith(".db"):
        (work / place).touch()
    (work / place).chmod(0o555)
    # Root obeys modes only without this capability.
    user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    done = run(
        *(user if os.geteuid() == 0 else []),
        *command,
        cwd=work,
        check=False,
        MLFLOW_TRACKING_URI="",
        IDS_MLFLOW_CACHE=work / "cache",
    )
    assert done.returncode == 1 and "Training" not in done.stderr
    assert f"{work / place} is read-only; make it writable or" in done.stderr.splitlines()[-1]


# Secrets

_PLACES = [
    "postgresql://me@corp:{}@db/optuna",
    "postgresql+psycopg://me:{}@[::1]:5432/optuna?sslmode=require",
    "postgresql://:{}@/optuna",
    "http://{}@host",
    "https://{}:@host:5000/mlflow",
    "https://me:{}@host/?page=a@b",
]
_FIELDS = ["token", "Password", "api_key", "X-Amz-Signature", "sig", "%74oken", "client_secret"]
_MARKS = st.text("@:/?#[]&=%+;'\"*!é", max_size=4)


@settings(max_examples=300)
@given(st.sampled_from(_PLACES), _MARKS, _MARKS, _MARKS, st.booleans())
def test_no_part_of_a_password_or_token_shows(place, before, within, after, escaped):
    secret = f"{before}s3c{within}r3t{after}"
    url = place.format(quote(secret, safe="") if escaped else secret)
    assert not re.search("s3c|r3t", redacted(url) + without_passwords(f"at '{url}': refused"))
    with pytest.raises(SettingsError, match="IDS_MLFLOW_STORAGE"):
        storage_url(url)


@settings(max_examples=100)
@given(
    st.sampled_from(["http://host", "mysql://me@db/a", "sqlite:///a.db", "with url: /api"]),
    st.sampled_from(["?", "?a=1&", "?driver=x;"]),
    st.sampled_from(_FIELDS),
    st.text("@:/?#=%+", max_size=4),
)
def test_no_secret_in_a_query_shows(start, joint, field, within):
    text = without_passwords(f"{start}{joint}{field}=s3c{within}r3t&z=1 was refused")
    assert not re.search("s3c|r3t", text) and text.endswith(" was refused")


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://me@corp@db:5432/optuna?sslmode=require&sslkey=/keys/me.pem",
        "sqlite:////home/me@corp/optuna.db",
        "models:/ids@champion",
        "http://127.0.0.1:5000/#/experiments/0/runs?workflowType=machine_learning",
        "did you mean 'gabor'? Or give keep=key",
    ],
)
def test_what_is_no_secret_stays(text):
    assert without_passwords(text) == text


@pytest.mark.parametrize("password", ["s3c@r3t", "s3c@r3t:r3t", "s3c r3t"])
def test_a_driver_does_not_quote_a_password(password):
    # A port that is no number fails before any name is looked up.
    url = f"postgresql+psycopg://me@corp:{password}@127.0.0.1:port/ids"
    for open_it in (open_storage, prepare_store):
        with pytest.raises(IdsMlflowError, match="cannot open") as error:
            open_it(url)
        assert not re.search("s3c|r3t", "".join(traceback.format_exception(error.value)))


def test_a_secret_reaches_neither_the_run_nor_the_traceback(experiment, store):
    url = "https://s3cret@127.0.0.1/model?sig=s3cret"
    with pytest.raises(IdsMlflowError) as error, guarded(), tracked("predict", "x") as active:
        active.params({"model": url})
        raise RuntimeError("cannot fetch") from OSError(url)
    assert "s3cret" not in "".join(traceback.format_exception(error.value))
    assert store.get_run(active.id).data.params["model"] == "https://***@127.0.0.1/model?sig=***"


# Lost stores and servers


def at_epoch(number, action, monkeypatch):
    """Act once, when a run first logs that epoch."""
    log, pending = Run.metrics, [action]

    def logged(self, values, step=0, **options):
        if step == number and pending:
            pending.pop()(self)
        log(self, values, step, **options)

    monkeypatch.setattr(Run, "metrics", logged)


def check_kept(error, data):
    model = Path(re.search(r"kept in (\S+),", str(error))[1])
    metrics = json.loads((model.parent / "run.json").read_text())["metrics"]
    scored = pd.read_csv(model.parent / "artifacts/test/predictions.csv")
    answers = mlflow.pyfunc.load_model(model).predict(pd.read_csv(data).iloc[scored["row"] - 1])
    assert list(answers) == list(scored["prediction"])
    assert metrics["test_accuracy"] == pytest.approx((answers == scored["truth"]).mean())
    return model


def test_a_model_that_the_store_refuses_is_kept(experiment, store, flows, monkeypatch):
    at_epoch(1, lambda active: store.delete_run(active.id), monkeypatch)
    with pytest.raises(StoreError, match="did not take") as error:
        ids_mlflow.train(data=flows / "train.csv", **QUICK)
    model = check_kept(error.value, flows / "train.csv")
    assert ids_mlflow.predict(model=model, data=flows / "test.csv").metrics["rows/scored"] == 800


class Mortal:
    """A real server that a test can kill, freeze and bring back."""

    def __init__(self, folder, stack):
        self.port, self._folder, self._stack = free_port(), folder, stack
        self.url = f"http://s3cret@127.0.0.1:{self.port}"
        self.start()

    def start(self):
        options = f"--host 127.0.0.1 --port {self.port} --workers 1".split()
        command = [BIN / "mlflow", "server", *options, "--backend-store-uri", "sqlite:///server.db"]
        self._process = self._stack.enter_context(
            background(*command, cwd=self._folder, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
        )
        wait_for(lambda: requests.get(f"{self.url}/health").ok)

    def fall(self, how):
        os.killpg(self._process.pid, how)

    def rise(self, how):
        self.start() if how == signal.SIGKILL else self.fall(signal.SIGCONT)


@pytest.fixture
def mortal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        server = Mortal(tmp_path, stack)
        track_in(server.url, monkeypatch)
        yield server


FALLS = pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])


@pytest.mark.slow
@FALLS
def test_an_outage_is_told_and_loses_nothing(how, mortal, flows, monkeypatch, capsys):
    def told():
        return "does not answer" in capsys.readouterr().err

    at_epoch(1, lambda _: mortal.fall(how), monkeypatch)
    at_epoch(2, lambda _: (wait_for(told), mortal.rise(how)), monkeypatch)
    result = ids_mlflow.train(data=flows / "train.csv", **QUICK)
    assert [m.step for m in client().get_metric_history(result.run_id, "epoch/loss")] == [1, 2]
    assert client().get_run(result.run_id).info.status == "FINISHED"
    assert len(mlflow.search_logged_models()) == 1 and mlflow.pyfunc.load_model(result.model_uri)
    assert "s3cret" not in "".join(capsys.readouterr()) and not Path("unlogged").exists()


@pytest.mark.slow
@FALLS
def test_a_lost_server_loses_no_model(how, mortal, flows, monkeypatch, capsys):
    monkeypatch.setattr("ids_mlflow.tracking.server.PATIENCE", 1)
    at_epoch(1, lambda _: mortal.fall(how), monkeypatch)
    with pytest.raises(StoreError, match="has not answered") as error:
        ids_mlflow.train(data=flows / "train.csv", **QUICK)
    assert "s3cret" not in capsys.readouterr().err + str(error.value)
    assert not mlflow.active_run() and "MLFLOW_HTTP_REQUEST_TIMEOUT" not in os.environ
    model = check_kept(error.value, flows / "train.csv")
    mortal.rise(how)
    ids_mlflow.predict(model=model, data=flows / "test.csv")
    assert client().get_run(model.parent.name).info.status in ("KILLED", "FAILED")


@pytest.mark.slow
def test_a_lost_server_stops_a_sweep_and_uses_up_no_trial(mortal, monkeypatch):
    monkeypatch.setattr("ids_mlflow.tracking.server.PATIENCE", 1)
    Path("tiny.yaml").write_text("search: {dropout: [0, 0.1]}\nfinalists: 1\nseeds: 1\ntrials: 1")
    options = {"config": "tiny.yaml", "data": saved(own_flows(), "a.csv"), "study": "s", **QUICK}
    at_epoch(1, lambda _: mortal.fall(signal.SIGKILL), monkeypatch)
    with pytest.raises(StoreError, match="has not answered"):
        ids_mlflow.sweep(**options)
    mortal.start()
    assert ids_mlflow.sweep(**options).model_uri
    trials = optuna.load_study(study_name="s", storage="sqlite:///optuna.db").trials
    states = [state_of(trial) for trial in trials]
    assert states[0] == "dead" and states.count("complete") == 1 and "failed" not in states
    assert not client().search_runs(["0"], "attributes.status = 'RUNNING'")
