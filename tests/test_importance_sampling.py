"""Training passes over easy rows, and learns what it would have learnt from all."""

import numpy as np
import pytest
from helpers import own_flows, saved
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from ids_mlflow.classifiers import trees
from ids_mlflow.classifiers.cnn.sampler import Sampler
from ids_mlflow.detection.fit import fit_detector
from ids_mlflow.workflows.stages import first_stages


def test_every_row_has_a_turn_before_any_has_another():
    sampler = Sampler(rows=100, batch=10, seed=0)
    drawn, weights = zip(*(sampler.draw(4, 1) for _ in range(5)), strict=True)
    for turn in np.reshape(drawn, (2, 100)):
        assert sorted(turn) == [*range(100)]
    assert (np.array(weights) == 1).all()


@given(st.floats(0.01, 0.5), st.integers(1, 150), st.integers(0, 1000))
def test_hard_rows_are_drawn_and_keep_their_share_of_the_weight(share, fewest, seed):
    rows = np.arange(20_000)
    hard, sampler = rows < share * len(rows), Sampler(len(rows), 100, seed)
    sampler.update(rows, hard * 0.5)
    drawn, weights = sampler.draw(200, fewest)
    assert len(drawn) == pytest.approx(max(fewest, 200 * (share + 0.05 * (1 - share))), abs=1)
    assert hard[drawn].sum() > 0.75 * hard.sum()
    assert np.average(hard[drawn], weights=weights) == pytest.approx(share, rel=0.25)
    assert weights.mean() == pytest.approx(1, abs=0.2)


def trained(frame, tmp_path, **settings):
    stages, epochs = first_stages({"data": str(saved(frame, tmp_path / "a.csv")), **settings}), []
    detector = fit_detector(stages.prepared, stages.settings, on_epoch=epochs.append, saved=False)
    return detector.classifier.metrics["steps_per_epoch"], [epoch.metrics for epoch in epochs]


def test_an_easy_table_takes_fewer_steps_to_the_same_accuracy(tmp_path):
    small = {"batch_size": 32, "min_steps": 10, "epochs": 6}
    (few, sampled), (many, whole) = (
        trained(own_flows(4000), tmp_path, importance_sampling=on, **small) for on in (True, False)
    )
    assert few < 0.6 * many
    assert min(sampled[-1]["val_accuracy"], whole[-1]["val_accuracy"]) > 0.99


@pytest.mark.parametrize(("schedule", "skips"), [("cosine", True), ("constant", False)])
def test_long_epochs_that_gain_nothing_skip_to_the_end(schedule, skips, tmp_path, monkeypatch):
    monkeypatch.setattr("ids_mlflow.classifiers.cnn.loop._LONG_EPOCH", 20)
    noise = own_flows(2000).assign(label=own_flows(2000, seed=1)["label"])
    _, epochs = trained(noise, tmp_path, epochs=12, min_steps=20, schedule=schedule)
    assert 4 <= len(epochs) <= 8 if skips else len(epochs) == 12


def test_trees_on_hard_rows_keep_the_odds_of_all_rows(monkeypatch):
    monkeypatch.setattr(trees, "_SAMPLE_ROWS", 4000)
    rng, shares = np.random.default_rng(0), np.array([0.001, 0.01, 0.3, 0.9])
    kind = rng.choice(4, 100_000, p=[0.6, 0.3, 0.05, 0.05])
    y, X = (rng.random(len(kind)) < shares[kind]).astype(int), kind[:, None].astype(np.float32)
    booster = trees.boost_on_hard_rows(X, y, np.ones(len(y)), 60, seed=0)
    assert booster.num_boosted_rounds() == 60
    found = expit(trees.margins(booster, np.arange(4, dtype=np.float32)[:, None]))
    np.testing.assert_allclose(found, np.bincount(kind, y) / np.bincount(kind), rtol=0.1)


def test_trees_learn_labels_that_were_drawn_with_their_own_seed(monkeypatch):
    monkeypatch.setattr(trees, "_SAMPLE_ROWS", 300)
    y = np.random.default_rng(0).choice(3, 20_000, p=[0.6, 0.3, 0.1])
    X = y[:, None].astype(np.float32)
    booster = trees.boost_on_hard_rows(X, y, np.ones(len(y)), 12, seed=0)
    assert (trees.margins(booster, X).argmax(axis=1) == y).all()
