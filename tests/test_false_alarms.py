"""The false-alarm rate is a ceiling over flows, and balancing does not raise it."""

import mlflow
import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, TREES, own_flows, saved
from hypothesis import given
from hypothesis import strategies as st

import ids_mlflow
from ids_mlflow.classifiers.base import Training
from ids_mlflow.detection.cross_fitting import held_out_signals
from ids_mlflow.detection.rule import Rule
from ids_mlflow.detection.thresholds import Signals, is_steady, thresholds
from ids_mlflow.errors import DataError
from ids_mlflow.preprocessing.prior import Prior
from ids_mlflow.workflows.stages import first_stages
from ids_mlflow.workflows.summary import show_scores

SEEDS, RATES = st.integers(0, 999), st.sampled_from([0.01, 0.05, 0.2])


def flagged(rule, odds, *others):
    return rule.decide(np.stack([np.zeros(len(odds)), odds], axis=1), *others).predicted > 0


def holding(rate, odds, *others, counts=None):
    rule, counts = Rule(), np.ones(len(odds), int) if counts is None else counts
    rule.hold(rate, Signals(np.array([odds, *others], float), counts))
    return rule


@given(SEEDS, RATES, st.sampled_from([-5, 0]), st.booleans())
def test_an_unsure_model_meets_the_rate_on_new_flows(seed, rate, mean_odds, all_equally_novel):
    rng = np.random.default_rng(seed)
    odds, novelty = (
        rng.normal(mean_odds, 1, 20_000),
        rng.pareto(2, 20_000) * (not all_equally_novel),
    )
    found = flagged(holding(rate, odds[:10_000], novelty[:10_000]), odds, novelty)
    assert found[:10_000].mean() <= rate
    assert found[10_000:].mean() == pytest.approx(rate, abs=5 * (rate / 5000) ** 0.5)


@given(SEEDS, RATES)
def test_a_backstop_gets_most_of_the_rate_and_the_classifier_a_third_at_most(seed, rate):
    rng = np.random.default_rng(seed)
    signals = np.array([rng.normal(0, 1, 20_000), rng.pareto(2, 20_000), rng.normal(-5, 1, 20_000)])
    rule = holding(rate, *signals)
    assert 0.95 * rate <= flagged(rule, *signals).mean() <= rate
    each = (signals > rule.knots_[:, rule.knots_.shape[1] // 2, None]).mean(axis=1)
    assert each / rate == pytest.approx([1 / 3, 1 / 15, 0.62], abs=0.05)


@given(SEEDS, RATES, st.sampled_from([-8, -2]), st.booleans())
def test_the_rate_holds_by_flow_and_by_row_where_unusual_rows_have_many_copies(
    seed, rate, mean, backstop
):
    rng = np.random.default_rng(seed)
    odds, novelty = rng.normal(mean, 2, 2000).round(1), rng.pareto(2, 2000).round(1)
    counts = 1 + rng.integers(0, 200, 2000) * ((odds > mean + 3) | (novelty > 3))
    signals = [odds, novelty, *[odds + rng.normal(size=2000)] * backstop]
    found = flagged(holding(rate, *signals, counts=counts), *signals)
    assert np.average(found, weights=counts) <= rate and found.mean() <= rate


def test_room_is_left_for_a_new_row_with_many_copies():
    novelty, odds = np.r_[np.full(480, 0.1), np.arange(1.0, 21)], np.full(500, -20)
    counts = np.where(novelty == 1, 40, 1)
    new_row = odds[:1], np.array([12.0])
    assert flagged(holding(0.03, odds, novelty), *new_row).all()
    assert not flagged(holding(0.03, odds, novelty, counts=counts), *new_row).any()


def test_where_a_few_rows_are_most_of_the_flows_only_clear_alarms_are_raised():
    benign = np.full(400, -5), np.r_[np.ones(390), 10:20], np.linspace(-9, -3, 400)
    new = np.array([[-5, -5, -5, -5, 4], [25, 1, 99, 1, 1], [-9, -2, -9, 3, -9]])
    assert flagged(holding(0.03, *benign), *new).all()
    lumpy = holding(0.03, *benign, counts=np.r_[np.full(3, 40), np.ones(397, int)])
    assert flagged(lumpy, *new).tolist() == [False, False, True, True, True]


def test_a_sure_model_spends_none_of_the_rate_and_its_score_tells_the_sides_apart():
    rng = np.random.default_rng(0)
    odds, novelty = rng.normal(-20, 2, 5000), rng.uniform(1, 2, 5000)
    rule = holding(0.05, odds, novelty)
    assert not flagged(rule, odds, novelty).any()
    # A usual benign flow, a sure attack, and a far outlier that the network takes for benign.
    said = rule.decide(np.array([[0, -20], [0, 6], [0, -20]]), np.array([1.5, 1.5, 9]))
    assert said.attack_score == pytest.approx([0, 1, 1], abs=0.002)
    assert said.novelty_only.tolist() == [False, False, True]


def test_the_networks_own_alarms_are_kept_while_the_rate_allows():
    odds, novelty = np.r_[np.full(960, -20), np.full(40, 3)], np.r_[np.arange(100), np.zeros(900)]
    assert flagged(holding(0.05, odds, novelty), odds, novelty)[960:].all()
    assert not flagged(holding(0.03, odds, novelty), odds, novelty)[960:].any()


@pytest.mark.parametrize(("rate", "refits"), [(0.3, 0), (0.1, 1), (0.01, 3)])
def test_cross_fitting_scores_each_row_by_a_model_that_has_not_seen_it(rate, refits, tmp_path):
    stages = first_stages({"data": str(saved(own_flows(1000), tmp_path / "a.csv"))})
    prepared, learnt = stages.prepared, []

    def remembering(training):
        learnt.append(training.rows)
        parts = np.r_[training.rows.rows, training.unbalanced.rows]
        seen = {row.tobytes() for row in prepared.features(parts)}
        return lambda rows: np.array([[row.tobytes() in seen for row in rows]] * 2, float)

    training = Training(prepared, prepared.balanced, prepared.train, stages.settings)
    rows, found = held_out_signals(training, rate, remembering(training), remembering)
    assert not found.values.any() and not rows.y.any() and len(learnt) == 1 + refits
    assert {tuple(np.bincount(part.y)) for part in learnt} == {tuple(np.bincount(learnt[0].y))}
    val, train = ((part.y == 0).sum() for part in (prepared.val, prepared.train))
    assert len(found.novelty) == len({*rows.rows})
    assert len(rows.y) == pytest.approx(val + train * refits / 3, abs=1)


def test_a_split_by_time_is_cross_fitted_on_stretches_of_rows(tmp_path):
    frame = own_flows(1000).assign(ts=1.6e9 + np.arange(1000))
    stages = first_stages({"data": str(saved(frame, tmp_path / "a.csv")), "split": "time"})
    prepared, kept = stages.prepared, []

    def refit(training):
        kept.append(training.unbalanced.benign().rows)
        return lambda rows: np.zeros((2, len(rows)))

    training = Training(prepared, prepared.balanced, prepared.train, stages.settings)
    held_out_signals(training, 0.01, refit(training), refit)
    first, second, third = (np.setdiff1d(kept[0], rows) for rows in kept[1:])
    assert np.r_[first, second, third].tolist() == sorted(kept[0])


def test_an_unusual_row_with_many_copies_calls_for_more_rows_and_then_leaves_most_of_the_rate():
    def held_out(rows):
        novelty, counts = np.random.default_rng(0).exponential(size=rows), np.ones(rows, int)
        counts[novelty.argmax()] = 40
        return Signals(np.array([np.full(rows, -100), novelty]), counts)

    few, many = held_out(3000), held_out(30_000)
    assert not is_steady(few, 0.01) and is_steady(few._replace(counts=np.ones(3000, int)), 0.01)
    assert is_steady(many, 0.01)
    assert 0.007 < np.mean(many.novelty > thresholds(many, 0.01)[1]) < 0.01


def test_a_thousand_benign_flows_set_a_rate_of_one_in_a_hundred(experiment):
    frame = own_flows(1670)
    result = ids_mlflow.train(
        data=saved(frame, "a.csv"), false_alarm_rate=0.01, epochs=2, min_steps=40
    )
    new = own_flows(20_000, seed=1)
    said = mlflow.pyfunc.load_model(result.model_uri).predict(new, params={"details": True})
    benign = new["label"] == "Benign"
    assert (said["prediction"][benign] != "Benign").mean() <= 0.02
    assert (
        said["attack_score"][benign].median() < 0.2 < 0.9 < said["attack_score"][~benign].median()
    )
    with pytest.raises(DataError, match=r"takes 1000 benign flows .* there are [78]\d\d;"):
        ids_mlflow.train(data="a.csv", false_alarm_rate=0.001)


def test_the_benign_share_is_restored_and_rare_attacks_keep_what_validation_allows():
    prior = Prior(np.repeat([0, 1, 2], [900, 90, 10]), np.repeat([0, 1, 2], [900, 110, 90]))
    logits = np.log([[0.01, 0.39, 0.6]] * 20)
    rare, common = (prior.correction(logits, np.full(20, truth), None) for truth in (2, 1))
    assert rare.strength == 0 and rare.offsets == pytest.approx([np.log(2), 0, 0])
    assert common.strength == 0.25 and common.right.all()
    assert prior.correction(logits[:3], np.ones(3, int), None).strength == 0  # may be chance
    assert np.exp(prior.correction(logits, rare.right, 1).offsets) == pytest.approx(
        [1, 9 / 11, 1 / 9]
    )
    assert not prior.correction(logits, rare.right, 0).offsets.any()


@pytest.mark.parametrize(
    "given",
    [
        {"method": "gray", **QUICK},
        {"method": "mlp", "method__max_iter": 5},
        TREES,
        TREES | {"balance": "undersample", "method__max_depth": 1},
    ],
)
def test_balancing_leaves_the_probabilities_those_of_the_data(given, experiment):
    """No column says anything, so the right probability of an attack is their share."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(8000, 4)).round(3)).add_prefix("f")
    frame["label"] = rng.choice(["Benign", "DoS"], len(frame), p=[0.9, 0.1])
    run = ids_mlflow.train(data=saved(frame, "a.csv"), **given).run_id
    rows = mlflow.artifacts.download_artifacts(run_id=run, artifact_path="test/predictions.csv")
    assert pd.read_csv(rows)["attack_score"].mean() == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize(("by_flow", "shown"), [(0.82, True), (0.004, True), (0.0015, False)])
def test_the_terminal_shows_figures_by_flow_where_they_differ_much(by_flow, shown, capsys):
    show_scores({"test_recall": 0.99, "test_fpr": 0.001, "test_by_flow/fpr": by_flow})
    printed = capsys.readouterr().out
    assert ("test by flow" in printed) == (f"{by_flow:.4f}" in printed) == shown
