"""Writes the tables of docs/results.md: `python -m benchmarks.results [part ...]`."""

import re

import mlflow

import ids_mlflow
from benchmarks.harness import main


def study(config, **given):
    """Its report without the title, and with its headings below the page's."""
    run_id = ids_mlflow.compare(config=config, **given).run_id
    text = mlflow.artifacts.load_text(f"runs:/{run_id}/comparison.md")
    return re.sub(r"(?m)^## ", "#### ", text.partition("\n\n")[2].strip())


def id_ie_cnn(seeds):
    return study("id-ie-cnn", seeds=seeds)


def siddiqi_and_pak(seeds):
    return study("siddiqi-pak", seeds=seeds)


def six_by_six(seeds):
    return study("six-by-six", seeds=seeds)


def all_methods(seeds):
    return study("methods", seeds=seeds)


if __name__ == "__main__":
    main("results.md", [all_methods, id_ie_cnn, siddiqi_and_pak, six_by_six], seeds=3)
