"""A library call leaves its caller's process as it was."""

import sys
from concurrent.futures import ThreadPoolExecutor

import mlflow
import numpy as np
import pytest
from helpers import own_flows, run, saved
from threadpoolctl import threadpool_info, threadpool_limits

from ids_mlflow.imaging import Gabor
from ids_mlflow.tracking import internals
from ids_mlflow.tracking.runs import _named_by_user

SWEEP = """
trials: 2
finalists: 1
seeds: 1
fixed: {epochs: 1, min_steps: 5}
search: {dropout: [0.0, 0.1]}
"""
# The libraries come first, so that what they do on import is not put down to us.
CALLER = """
import logging, os, random, warnings
import cv2, keras, matplotlib, mlflow, numpy as np, optuna, sklearn, tensorflow as tf, threadpoolctl
from tensorflow.python.framework import config

os.environ["KERAS_BACKEND"] = "jax"
keras.mixed_precision.set_global_policy("mixed_float16")
keras.layers.Dense(1)

def state():
    return {
        "environment": dict(os.environ),
        "levels": [logging.getLogger(n).level for n in ("", "mlflow", "optuna", "absl", "tensorflow")],
        "filters": [f for f in warnings.filters if "optuna" in f[2].__module__],
        "random": (random.getstate(), np.random.get_state()[1].tolist()),
        "determinism": config.is_op_determinism_enabled(),
        "keras": keras.mixed_precision.global_policy().name,
        "threads": {(p["filepath"], p["num_threads"]) for p in threadpoolctl.threadpool_info() if "numpy" in p["filepath"]},
        "figures": {k: v for k, v in dict.items(matplotlib.rcParams) if k != "backend"},
        "run": mlflow.active_run(),
    }

tf.random.set_seed(5)
expected = [float(tf.random.uniform([])) for _ in range(2)]
tf.random.set_seed(5)
tf.random.uniform([])
before = state()
import ids_mlflow
ids_mlflow.IdsClassifier, ids_mlflow.sweep, ids_mlflow.train
imported = state()
ids_mlflow.sweep(data="a.csv", config="sweep.yaml", quiet=True)
for after in (imported, state()):
    assert not (changed := {k: (after[k], v) for k, v in before.items() if after[k] != v}), changed
assert keras.layers.Dense(1).name == "dense_1" and float(tf.random.uniform([])) == expected[1]
"""  # noqa: E501


@pytest.mark.slow
def test_importing_and_a_sweep_change_nothing(tmp_path):
    saved(own_flows(), tmp_path / "a.csv")
    (tmp_path / "sweep.yaml").write_text(SWEEP)
    done = run(sys.executable, "-c", CALLER, cwd=tmp_path, MLFLOW_TRACKING_URI="sqlite:///m.db")
    assert not done.stdout


def test_threads_that_make_images_at_once_leave_blas_as_it_was():
    rows = np.random.default_rng(0).normal(size=(20_000, 41))
    gabor = Gabor().fit(rows[:200])
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        list(pool.map(gabor.transform, [rows] * 12))
        assert threadpool_info() == before


def test_mlflows_private_names_still_mean_what_they_did(experiment, store):
    assert internals.active_experiment() == experiment
    assert not internals.is_of_another_version(mlflow.get_tracking_uri())
    assert not internals.is_offered_to_all_evaluators()
    names = [store.create_run(experiment).info.run_name for _ in range(20)]
    assert not any(map(_named_by_user, names)) and _named_by_user("site A, day 2")
