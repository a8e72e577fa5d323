"""Writes the tables of docs/results.md: `python -m benchmarks.results [part ...]`."""

import re

import mlflow

import ids_mlflow
from benchmarks.harness import CIC_SAMPLE, data, main


def report(result, name):
    """Without its title, and with its headings below the page's."""
    text = mlflow.artifacts.load_text(f"runs:/{result.run_id}/{name}")
    return re.sub(r"(?m)^## ", "#### ", text.partition("\n\n")[2].strip())


def study(config, **given):
    return report(ids_mlflow.compare(config=config, **given), "comparison.md")


def id_ie_cnn():
    return study("id-ie-cnn")


def siddiqi_and_pak():
    return study("siddiqi-pak")


def six_by_six():
    return study("six-by-six")


def methods_on_nsl_kdd():
    return study("methods", dataset="nsl-kdd", split="random")


def methods_on_cic_sample():
    return study("methods", data=data(CIC_SAMPLE))


def pad_sweep():
    return report(ids_mlflow.sweep(config="pad", dataset="nsl-kdd", split="random"), "report.md")


def network_sweep():
    result = ids_mlflow.sweep(config="network", dataset="nsl-kdd", split="random")
    return report(result, "report.md")


if __name__ == "__main__":
    papers = [id_ie_cnn, siddiqi_and_pak, six_by_six]
    methods = [methods_on_nsl_kdd, methods_on_cic_sample]
    main("results.md", [*papers, *methods, pad_sweep, network_sweep])
