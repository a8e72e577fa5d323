import signal
from collections import Counter
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import optuna
import pytest
import yaml
from helpers import IDS, background, own_flows, saved, wait_for
from optuna.distributions import FloatDistribution
from optuna.trial import create_trial

import ids_mlflow
from ids_mlflow.errors import ModelError, SettingsError
from ids_mlflow.evaluation.metrics import scores
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.evaluation.signal import gain_and_noise, jackknife
from ids_mlflow.evaluation.signal import signal as steady
from ids_mlflow.search.config import read_config
from ids_mlflow.search.final import Final, Finalist
from ids_mlflow.search.job import Job
from ids_mlflow.search.space import check_extremes, references, suggest, without_prime_pads
from ids_mlflow.search.steering import steer
from ids_mlflow.search.study import finished, state_of, title_of
from ids_mlflow.settings.files import shipped
from ids_mlflow.tracking.store import children

SMALL = {"epochs": 2, "min_steps": 10, "batch_size": 32}
SIGMA = {"gabor_sigma": {"low": 0.3, "high": 2}}


def config(search=SIGMA, fixed=SMALL, **options):
    content = {"search": search, "fixed": fixed, "finalists": 1, "seeds": 1, **options}
    Path("s.yaml").write_text(yaml.safe_dump(content))
    return {"config": "s.yaml", "data": saved(own_flows(), "a.csv"), "study": "s"}


def study():
    return optuna.load_study(study_name="s", storage="sqlite:///optuna.db")


@pytest.mark.parametrize(
    "name", ["all", "gabor", "pad", "network", "boosting", "methods", "pareto"]
)
def test_shipped_files_are_valid(name):
    plan = read_config(name)
    assert name in shipped()
    check_extremes(plan.space, plan.fixed)
    assert "defaults" in references(plan.space, plan.fixed, plan.first)


def test_a_trial_picks_only_what_its_method_has_and_pads_skip_primes():
    space = read_config("methods").space
    search = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for values in (suggest(search.ask(), space, {}) for _ in range(40)):
        assert ("gabor_sigma" in values) == (values["method"] == "gabor")
        assert ("layout" in values) == (values["method"] in ("gabor", "deepinsight"))
    assert without_prime_pads(read_config("pad").space, 41)["pad_length"].choices[:5] == (
        1,
        3,
        4,
        5,
        7,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"search": {"gabor_sigm": [1]}}, "did you mean 'gabor_sigma'"),
        ({"trails": 3}, "did you mean 'trials'"),
        ({"search": {"dropout": {"low": 0.5, "high": 0.1}}}, "impossible range"),
        ({"search": {"dropout": {"low": 0, "high": 2}}}, "from 0 to 0.95"),
        ({"search": {"dropout": {"low": 0, "high": 0.5, "log": True}}}, "impossible range"),
        ({"search": {"dropout": {"low": 0, "hihg": 0.5}}}, "did you mean 'high'"),
        ({"search": {"gabor_kernel_size": [3, 4]}}, "must be odd"),
        ({"search": {"activation": ["relu", "tan"]}}, "did you mean 'tanh'"),
        ({"search": {"split_seed": [1, 2]}}, "changes the validation rows"),
        ({"search": {"balance": ["smote"]}, "fixed": {"balance_first": True}}, "validation rows"),
        ({"search": {"pad_length": [1]}}, "method=gabor lacks"),
        ({"objective": "test_accuracy"}, "is unknown"),
        ({"objective": "cost"}, "undefined"),
    ],
)
def test_a_bad_file_is_refused_before_any_trial(content, message, experiment):
    with pytest.raises(SettingsError, match=message):
        ids_mlflow.sweep(**config(**content))
    assert not Path("optuna.db").exists()


@pytest.mark.slow
def test_a_sweep_its_report_and_its_resumption(experiment, store):
    given = config({**SIGMA, "image_size": [3, 4]})
    first = ids_mlflow.sweep(**given, trials=3)
    result = ids_mlflow.sweep(**given, trials=4, register="swept")
    assert result.run_id == first.run_id and len(study().trials) == 4
    assert [trial.user_attrs.get("reference") for trial in study().trials] == [
        "defaults",
        "paper",
        None,
        None,
    ]
    runs = children(result.run_id)
    for child in runs:
        is_winner = child.info.run_name.startswith("winner")
        assert (
            any(key.startswith("test") for key in child.data.metrics)
            == is_winner
            == ("model_uri" in child.data.tags)
        )
    assert store.get_model_version_by_alias("swept", "champion").source == result.model_uri
    folder = Path(mlflow.artifacts.download_artifacts(run_id=result.run_id, artifact_path=""))
    assert {path.stem for path in folder.glob("*.png")} == {
        "history",
        "importances",
        "slice",
        "parallel_coordinate",
    }
    again = ids_mlflow.train(settings=folder / "best_settings.yaml")
    assert again.metrics["test_roc_auc"] == result.metrics["test_roc_auc"]

    assert ids_mlflow.sweep(**given, trials=4).model_uri == result.model_uri
    assert len(children(result.run_id)) == len(runs)
    with pytest.raises(SettingsError, match="begun with other data"):
        ids_mlflow.sweep(**given | {"data": saved(own_flows(seed=1), "b.csv")})
    with pytest.raises(SettingsError, match="begun with other search space"):
        ids_mlflow.sweep(**config())


@pytest.mark.slow
def test_weak_trials_are_pruned_and_a_failing_one_fails_alone(experiment):
    strong = {f"good {at}": {"learning_rate": 0.01 + at / 1000} for at in range(3)}
    search = {"learning_rate": {"low": 1e-7, "high": 2e-7}}
    fixed = SMALL | {"epochs": 4, "method": "deepinsight"}
    result = ids_mlflow.sweep(
        **config(
            search | {"image_size": [3]}, fixed, first={**strong, "too small": {"image_size": 2}}
        ),
        trials=7,
    )
    assert [state_of(trial) for trial in study().trials] == ["complete"] * 5 + ["failed", "pruned"]
    states = Counter(child.data.tags.get("ids.trial_state") for child in children(result.run_id))
    assert (states["failed"], states["pruned"]) == (1, 1)


def test_a_sweep_stops_when_its_first_trials_all_fail(experiment):
    with pytest.raises(ModelError, match=r"first 5 trials all failed.*too few pixels"):
        ids_mlflow.sweep(**config(fixed={"image_size": 2}), trials=30)
    assert len(study().trials) == 5


@pytest.mark.slow
def test_two_objectives_and_a_time_budget(experiment):
    given = config({"dense_widths": ["8", "64"]}, objective=["macro_f1", "microseconds_per_flow"])
    result = ids_mlflow.sweep(**given, minutes=0)
    (trial,) = study().trials
    assert trial.values[1] > 0
    assert mlflow.artifacts.download_artifacts(
        run_id=result.run_id, artifact_path="pareto_front.png"
    )


@pytest.mark.slow
def test_boosting_is_swept_and_its_winner_registered(experiment, store):
    given = config({"method__max_depth": {"low": 1, "high": 3}}, {"method": "boosting"})
    result = ids_mlflow.sweep(**given, trials=3, register="swept-trees")
    depths = {child.data.params["method__max_depth"] for child in children(result.run_id)}
    assert "7" in depths and depths & {"1", "2", "3"}
    assert store.get_model_version_by_alias("swept-trees", "champion").source == result.model_uri


def final_of(**finalists):
    """Each has an objective, and a signal with each fold left out."""
    return Final(
        "macro_f1",
        [
            Finalist(
                create_trial(value=0, user_attrs={"reference": name}),
                {1: create_trial(value=score, user_attrs={"jackknife": [*signals]})},
            )
            for name, (score, signals) in finalists.items()
        ],
    )


@pytest.mark.parametrize(
    ("score", "gain", "winner", "close"),
    [
        (0.95, 0.001, "defaults", False),  # luck
        (0.91, 0.004, "defaults", True),
        (0.91, 0.006, "new", True),
        (0.91, 0.02, "new", False),
        (0.89, 0.02, "defaults", True),  # the objective has the last word
    ],
)
def test_the_defaults_stay_unless_a_gain_is_beyond_the_noise(score, gain, winner, close):
    wobble = 0.001 * np.resize([1, -1], 10)  # a standard error of 0.003
    final = final_of(defaults=(0.9, np.full(10, 0.9)), new=(score, 0.9 + gain + wobble))
    assert (title_of(final.winner.trial), bool(final.close_call)) == (winner, close)


def test_a_rare_row_moves_the_signal_far_less_than_macro_f1():
    y = np.repeat([0, 1, 2], [1000, 1000, 5])
    slip = np.append(y[:-1], 0)
    right, wrong = (Outcome([*"abc"], y, s, probabilities=np.eye(3)[s]) for s in (y, slip))
    assert steady(right, "macro_f1") == 1
    assert 0 < 1 - steady(wrong, "macro_f1") < (1 - scores(wrong)["macro_f1"]) / 5
    assert steady(wrong, "fnr") == -1 / 1005


def test_the_jackknife_gives_the_standard_error_of_an_accuracy():
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    outcomes = [Outcome([*"ab"], y, y ^ (rng.random(4000) < 0.1)) for _ in range(20)]
    folds = [np.array([jackknife(outcome, "accuracy")]) for outcome in outcomes]
    noise = np.mean([gain_and_noise(each, 0 * each)[1] for each in folds])
    assert noise == pytest.approx(np.sqrt(0.09 / 4000), rel=0.15)


def test_the_search_follows_the_signal_and_records_the_objective():
    plan = replace(read_config("gabor"), space={"dropout": FloatDistribution(0, 0.9)})
    job, search = Job(plan, {}, "", "", "", "", 30, 0), optuna.create_study(direction="maximize")

    def objective(trial):
        steer(trial, job)
        dropout = suggest(trial, plan.space, {})["dropout"]
        trial.set_user_attr("signal", -dropout)
        return dropout

    search.optimize(objective, 25)
    assert np.median([trial.value for trial in search.trials[15:]]) < 0.2


def test_a_password_is_not_taken_as_a_parameter(experiment):
    with pytest.raises(SettingsError, match="IDS_MLFLOW_STORAGE") as error:
        ids_mlflow.sweep(**config(), storage="postgresql://ids:s3cret@127.0.0.1/optuna")
    assert "s3cret" not in str(error.value)


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_kill_and_resume(how, experiment, store, monkeypatch):
    given = config(fixed=SMALL | {"epochs": 20})
    options = [part for name, value in given.items() for part in (f"--{name}", value)]
    with background(*IDS, "sweep", *options, "--trials", 3) as process:
        (dying,) = wait_for(
            lambda: store.search_runs([experiment], "run_name = 'trial 2' and params.epochs = '20'")
        )
        process.send_signal(how)
        process.wait(60)
    intact = finished(study())
    assert len(intact) == 2

    monkeypatch.setattr("ids_mlflow.search.study._GRACE", 4)
    result = ids_mlflow.sweep(**given, trials=3)
    trials = study().trials
    assert [state_of(trial) for trial in trials] == ["complete", "complete", "dead", "complete"]
    assert trials[:2] == intact and trials[3].params == trials[2].params
    assert result.run_id == dying.data.tags["mlflow.parentRunId"]
    assert store.get_run(dying.info.run_id).info.status == "KILLED"
    assert not store.search_runs([experiment], "attributes.status = 'RUNNING'")
