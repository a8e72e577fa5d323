"""Writes the tables of docs/results.md: `python -m benchmarks.results [part ...]`."""

import re
from pathlib import Path
from statistics import fmean, stdev

import mlflow
import numpy as np
import pandas as pd
from scipy import stats

import ids_mlflow
from benchmarks.harness import CIC_SAMPLE, data, main, table
from ids_mlflow.datasets.kdd import KDD99
from ids_mlflow.detection.rule import Rule
from ids_mlflow.evaluation.metrics import scores
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.search.config import read_config
from ids_mlflow.search.space import references
from ids_mlflow.tracking.store import children

SAMPLES = [
    CIC_SAMPLE,
    "cic-ids-2017/cicids2017_sample.csv.gz",
    "cic-ids-2017/ids2017_sample.csv",
    "cic-ids-2017/raw-heads",
    "cse-cic-ids2018/ids2018_sample.csv",
    "cse-cic-ids2018/validation.csv",
    "iot-23/conn.log.labeled.gz",
]


def percent(*values):
    return f"{100 * fmean(values):.2f}" + (
        f" ± {100 * stdev(values):.2f}" if len(values) > 1 else ""
    )


def artifact(run_id, path):
    return Path(mlflow.artifacts.download_artifacts(run_id=run_id, artifact_path=path))


def rows_of(runs):
    """A table row for each named set of settings."""
    rows = [["Run", "Settings", "Accuracy", "Binary accuracy", "Macro-F1", "Missed attacks"]]
    for title, settings in runs.items():
        found = ids_mlflow.train(**settings).metrics
        shown = " ".join(
            f"{k}={v}" for k, v in settings.items() if k not in ("dataset", "data", "method")
        )
        figures = (
            percent(found[f"test_{name}"])
            for name in ("accuracy", "binary_accuracy", "macro_f1", "fnr")
        )
        rows.append([title, f"`{shown}`" if shown else "defaults", *figures])
    return table(rows)


def id_ie_cnn():
    tuned = {"dataset": "kdd99", "method": "pad"}
    paper = tuned | {"recipe": "paper", "split": "random"}
    return rows_of(
        {
            "Its recipe, duplicates kept (leaky)": paper | {"keep_duplicates": "true", "epochs": 5},
            "Its recipe": paper,
            "Its recipe, two classes": paper | {"task": "binary"},
            "Tuned": tuned | {"split": "random"},
            "Its recipe, official test file": paper | {"split": "official", "epochs": 10},
            "Tuned, official test file": tuned,
        }
    )


def siddiqi_and_pak():
    tuned = {"dataset": "nsl-kdd", "method": "gabor"}
    paper = tuned | {"recipe": "paper", "split": "random", "epochs": 3}
    sample = {"data": data(CIC_SAMPLE), "method": "gabor"}
    return rows_of(
        {
            "NSL-KDD: as published (leaky)": paper | {"balance_first": "true"},
            "NSL-KDD: without the leak": paper,
            "NSL-KDD: without the leak, a pixel per feature": paper | {"collisions": "assign"},
            "NSL-KDD: tuned": tuned | {"split": "random"},
            "KDDTest+: its recipe": paper | {"split": "official"},
            "KDDTest+: tuned": tuned,
            "2017 sample: as published (leaky)": sample
            | {"recipe": "paper", "epochs": 15, "balance_first": "true"},
            "2017 sample: without the leak": sample | {"recipe": "paper", "epochs": 15},
            "2017 sample: tuned": sample,
        }
    )


def six_by_six():
    base = {"dataset": "kdd99", "method": "square"}
    return rows_of(
        {
            "Its recipe, duplicates kept (leaky)": base
            | {"recipe": "paper", "split": "random", "keep_duplicates": "true", "epochs": 8},
            "Its recipe": base | {"recipe": "paper", "split": "random"},
            "Tuned": base | {"task": "fine", "split": "random"},
            "Its recipe, official test file": base | {"recipe": "paper"},
        }
    )


def comparison(**settings):
    parent = ids_mlflow.compare(**settings).run_id
    runs = pd.DataFrame([run.data.metrics | run.data.params for run in children(parent)])
    text = artifact(parent, "comparison.md").read_text().removeprefix("# Comparison").strip()
    # Without the last three columns, of cost: the performance page times an idle machine.
    text = re.sub(r"(?m)^(\|.*\|)([^|\n]*\|){3}$", r"\1", text)
    by_run = runs.pivot(
        index=["fold", "seed"], columns="method", values=["test_accuracy", "test_macro_f1"]
    )
    gains = []
    for metric in ("test_accuracy", "test_macro_f1"):
        gain = 100 * (by_run[metric]["gabor"] - by_run[metric]["deepinsight"])
        reach = stats.t.ppf(0.975, len(gain) - 1) * gain.sem()
        gains.append(f"{gain.mean():+.2f} ± {reach:.2f} points of {metric}")
    return (
        f"{text}\n\n`gabor` minus `deepinsight`, paired, with 95% intervals: {' and '.join(gains)}."
    )


def methods_on_nsl_kdd():
    return comparison(dataset="nsl-kdd", split="random", seeds=3)


def methods_on_cic_sample():
    return comparison(data=data(CIC_SAMPLE), seeds=3)


def activations():
    paper = {"dataset": "kdd99", "method": "pad", "recipe": "paper", "split": "random", "epochs": 4}
    rows = [["Activation", "Accuracy", "Macro-F1"]]
    for name in ("tanh", "relu", "sigmoid"):
        found = [ids_mlflow.train(**paper, activation=name, seed=seed).metrics for seed in range(2)]
        rows.append(
            [name, *(percent(*(f[f"test_{m}"] for f in found)) for m in ("accuracy", "macro_f1"))]
        )
    return table(rows)


def unseen_attacks():
    """Five trainings per data set. The other rules are applied to the logged probabilities."""
    names = ("binary_accuracy", "accuracy", "fpr", "recall_seen", "recall_unseen")
    rows = [
        [
            "Test file",
            "Rule",
            "Binary accuracy",
            "Five-class accuracy",
            "False alarms",
            "Seen attacks found",
            "Unseen attacks found",
            "Cost",
        ]
    ]
    for dataset, title in (("nsl-kdd", "KDDTest+"), ("kdd99", "`corrected`")):
        found = {}
        for seed in range(5):
            run_id = ids_mlflow.train(dataset=dataset, false_alarm_rate=0.02, seed=seed).run_id
            seen = (
                mlflow.pyfunc.load_model(mlflow.get_run(run_id).data.tags["model_uri"])
                .get_raw_model()
                .origin.seen_labels
            )
            frame = pd.read_csv(artifact(run_id, "test/predictions.csv"))
            shares = frame.filter(like="probability/")
            classes = [name.removeprefix("probability/") for name in shares]
            y, costs = frame["truth"].map(classes.index).to_numpy(), KDD99.cost_matrix(classes)
            logits, unseen = (
                np.log(shares.to_numpy() + 1e-45),
                ~frame["label"].isin(seen).to_numpy(),
            )
            rules = {
                "most likely class": Rule().decide(logits).predicted,
                "`decision=cost`": Rule(costs).decide(logits).predicted,
                "`false_alarm_rate=0.02`": frame["prediction"].map(classes.index).to_numpy(),
            }
            for rule, predicted in rules.items():
                recalls = {
                    "recall_seen": (predicted[(y > 0) & ~unseen] > 0).mean(),
                    "recall_unseen": (predicted[unseen] > 0).mean(),
                }
                found.setdefault(rule, []).append(
                    scores(Outcome(classes, y, predicted, costs=costs)) | recalls
                )
        for rule, runs in found.items():
            cost = f"{fmean(run['cost'] for run in runs):.4f}"
            rows.append(
                [title, rule, *(percent(*(run[name] for run in runs)) for name in names), cost]
            )
    return table(rows)


def held_out_attacks():
    """The protocol by which the novelty score was chosen. No official test file takes part."""
    nsl, cic = {"dataset": "nsl-kdd", "split": "random", "epochs": 5}, {"data": data(CIC_SAMPLE)}
    plans = [
        ("NSL-KDD", nsl, "smurf,satan,guess_passwd,rootkit"),
        ("NSL-KDD", nsl, "back,ipsweep,warezmaster,buffer_overflow"),
        ("NSL-KDD", nsl, "teardrop,pod,portsweep,warezclient"),
        ("2017 sample", cic, "DoS Hulk,FTP-Patator"),
        ("2017 sample", cic, "PortScan,DoS GoldenEye"),
        ("2017 sample", cic, "DDoS,SSH-Patator,Web Attack"),
    ]
    rows = [
        [
            "Data",
            "`holdout`",
            "Found by the most likely class",
            "Found with `false_alarm_rate=0.02`",
            "False alarms",
        ]
    ]
    for title, settings, holdout in plans:
        result = ids_mlflow.train(**settings, holdout=holdout, false_alarm_rate=0.02)
        frame = pd.read_csv(artifact(result.run_id, "test/predictions.csv"))
        held = frame[
            frame["label"].isin(holdout.split(",")) | frame["truth"].isin(holdout.split(","))
        ]
        likely = (held.filter(like="probability/").to_numpy().argmax(axis=1) > 0).mean()
        figures = (likely, result.metrics["test_recall_unseen"], result.metrics["test_fpr"])
        rows.append([title, holdout.replace(",", ", "), *map(percent, figures)])
    return table(rows)


def sweep_report(config):
    result = ids_mlflow.sweep(config=config, dataset="nsl-kdd", split="random")
    text = artifact(result.run_id, "report.md").read_text().partition("\n\n")[2].strip()
    figures = (percent(result.metrics[f"test_{name}"]) for name in ("accuracy", "macro_f1"))
    return f"{text}\n\n" + "The winner on the test rows: accuracy {}, macro-F1 {}.".format(*figures)


def pad_sweep():
    return sweep_report("pad")


def network_sweep():
    return sweep_report("network")


def papers_network_in_full():
    """A short trial is hard on the paper's low learning rate, so its values train in full too."""
    plan = read_config("network")
    values = plan.fixed | references(plan.space, plan.fixed, {})["paper"]
    full = [
        ids_mlflow.train(dataset="nsl-kdd", split="random", seed=seed, **values).metrics
        for seed in (1, 2)
    ]
    score = fmean(found["val_macro_f1"] for found in full)
    return f"The paper's values, trained in full on the same two seeds, reach {score:.4f}."


def against_the_forest():
    rows = [["Table", "Test rows", "Default model", "Random forest", "Difference"]]
    for name in [*SAMPLES, "kdd99/kddcup.data_10_percent.gz"]:
        found = ids_mlflow.compare(
            data=data(name), methods="gabor,forest", seeds=1 if "kdd" in name else 3
        )
        ours, forest = (found.metrics[f"{method}/test_accuracy"] for method in ("gabor", "forest"))
        tested = children(found.run_id)[0].data.metrics["rows/test"]
        rows.append(
            [
                f"`{name}`",
                f"{tested:,.0f}",
                percent(ours),
                percent(forest),
                f"{100 * (ours - forest):+.2f}",
            ]
        )
    return table(rows)


if __name__ == "__main__":
    main(
        "results.md",
        [
            methods_on_nsl_kdd,
            methods_on_cic_sample,
            id_ie_cnn,
            siddiqi_and_pak,
            six_by_six,
            activations,
            unseen_attacks,
            held_out_attacks,
            pad_sweep,
            network_sweep,
            papers_network_in_full,
            against_the_forest,
        ],
    )
