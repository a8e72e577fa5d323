"""Figures of a comparison, each also as PDF."""

from pathlib import Path

import numpy as np
import pandas as pd

from ids_mlflow.evaluation.comparison import Comparison
from ids_mlflow.evaluation.significance import Friedman
from ids_mlflow.reporting.canvas import figure, short

_LONGEST = 44


def draw_scores(path: Path, comparison: Comparison) -> None:
    """A row of panels per table."""
    tables = [*comparison.scores.groupby("table", sort=False)]
    heights = [1 + 0.25 * len(scores) for _, scores in tables]
    with figure(path, 11, sum(heights), pdf=True) as drawing:
        grid = drawing.subplots(len(tables), 4, sharey="row", squeeze=False, height_ratios=heights)
        for (*panels, paired, time), (table, scores) in zip(grid, tables, strict=True):
            places = np.arange(len(scores))
            keys = f"val_{comparison.metric}", comparison.tested[table]
            for axes, key in zip(panels, keys, strict=True):
                spread = scores[f"{key} sd"].fillna(0)
                axes.errorbar(scores[f"{key} mean"], places, xerr=spread, fmt="o", capsize=2)
                axes.set_xlabel(f"{key} (mean, sd)")
            reach = scores["difference 95% reach"].fillna(0)
            paired.errorbar(scores["difference"], places, xerr=reach, fmt="oC1", capsize=2)
            paired.axvline(0, color="gray", linewidth=0.8)
            paired.set_xlabel(f"Difference to {short(scores['reference'].iloc[0], 18)} (95%)")
            time.barh(places, scores.get("seconds/training mean", 0), color="gray", height=0.5)
            time.set(xlabel="Training time, s", ylim=(len(scores) - 0.5, -0.5))
            panels[0].set_yticks(places, [short(name, _LONGEST) for name in scores["candidate"]])
            panels[0].set_title(short(table, _LONGEST), loc="left")
            for axes in (*panels, paired):
                axes.locator_params(axis="x", nbins=3)
                axes.ticklabel_format(axis="x", useOffset=False)


def draw_ranks(path: Path, ranks: pd.DataFrame, test: Friedman) -> None:
    """`ranks` has the mean rank, and then a column per table."""
    places, mean, each = np.arange(len(ranks)), ranks.iloc[:, 0], ranks.iloc[:, 1:]
    said = "too few tables to test" if np.isnan(test.p) else f"Friedman p = {test.p:.2g}"
    with figure(path, 7, 1.5 + 0.28 * len(ranks), pdf=True) as drawing:
        axes = drawing.subplots()
        dots = axes.plot(each.to_numpy(), places, "|", color="gray")
        bars = axes.errorbar(mean, places, xerr=test.critical_difference / 2, fmt="o", capsize=3)
        axes.set_yticks(places, [short(name, _LONGEST) for name in ranks.index])
        axes.set(xlabel="Rank on test rows (1 is the best)", ylim=(len(ranks) - 0.5, -0.5))
        axes.set(xlim=(0.5, len(ranks) + 0.5), title=f"{each.shape[1]} tables; {said}")
        axes.locator_params(axis="x", integer=True)
        dots[0].set_label("on one table")
        bars.set_label("mean; bars that do not overlap differ (Nemenyi)")
        drawing.legend(loc="outside lower center", ncols=2)
