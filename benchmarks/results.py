"""Writes the tables of docs/results.md: `python -m benchmarks.results [part ...]`."""

import ids_mlflow
from benchmarks.harness import main, table
from ids_mlflow.evaluation.significance import LEVEL


def cell(scores):
    text = f"{100 * scores['test_accuracy mean']:.2f} / {100 * scores['test_macro_f1 mean']:.2f}"
    spread = f" ± {100 * scores['test_macro_f1 sd']:.2f}" if scores["runs"] > 1 else ""
    return text + spread + " †" * (scores["p corrected"] < LEVEL)


def study(config, seeds):
    scores = ids_mlflow.compare(config=config, seeds=seeds).tables["comparison"]
    scores["cell"] = scores.apply(cell, axis=1)
    cells = scores.pivot(index="candidate", columns="table", values="cell")
    cells = cells[scores["table"].unique()].fillna("")
    return table([["", *cells], *cells.itertuples()])


def id_ie_cnn(seeds):
    return study("id-ie-cnn", seeds)


def siddiqi_and_pak(seeds):
    return study("siddiqi-pak", seeds)


def six_by_six(seeds):
    return study("six-by-six", seeds)


def all_methods(seeds):
    return study("methods", seeds)


if __name__ == "__main__":
    main("results.md", [all_methods, id_ie_cnn, siddiqi_and_pak, six_by_six], seeds=3)
