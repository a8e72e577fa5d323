"""Methods side by side: means, spreads, and paired differences to the best."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from ids_mlflow._utils.plaintext import markdown_table
from ids_mlflow._utils.tables import write_rows
from ids_mlflow.evaluation.metrics import METRICS, by_flow_key, differs_by_flow, merit
from ids_mlflow.reporting.canvas import figure

_COSTS = {
    "seconds/imaging": "imaging s",
    "seconds/training": "training s",
    "model_kilobytes": "model kB",
}


@dataclass
class Comparison:
    """`runs` has the metrics of each run, and its `method`, `fold` and `seed`."""

    runs: pd.DataFrame
    metric: str

    def __post_init__(self) -> None:
        keys = [f"{part}_{name}" for part in ("val", "test") for name in METRICS]
        # A run whose rows have no copies logs no figures by flow, since they are the same.
        by_flow = {by_flow_key(key): key for key in keys if by_flow_key(key) in self.runs}
        self.runs = self.runs.fillna({name: self.runs[key] for name, key in by_flow.items()})
        self.keys = [key for key in (*keys, *by_flow, *_COSTS) if key in self.runs]
        by_method = self.runs.groupby("method", sort=False)[self.keys]
        self.spread = by_method.std()
        means = by_method.mean()
        # Ranked on validation rows; test rows only report on that choice.
        self.mean = means.sort_values(
            f"val_{self.metric}", key=lambda v: -merit(self.metric, 1) * v, kind="stable"
        )
        self.best = self.mean.index[0]
        self.differences = {method: self._difference(method) for method in self.mean.index}

    @property
    def alike(self) -> list[str]:
        """The methods whose interval includes zero, or that have none."""
        return [
            m
            for m, (mean, reach) in self.differences.items()
            if m != self.best and not abs(mean) > reach
        ]

    def verdict(self) -> str:
        best = f"{self.best} has the best val_{self.metric}."
        if len(self.runs) == len(self.mean):
            return (
                f"{best} With one run each, the methods cannot be told apart; give more "
                "seeds or folds."
            )
        if self.alike:
            return (
                f"{best} On test_{self.metric}, {', '.join(self.alike)} cannot be told "
                "apart from it."
            )
        return f"{best} On test_{self.metric}, every other method differs from it."

    def table(self) -> list[list[str]]:
        shown = dict.fromkeys(
            [f"val_{self.metric}", f"test_{self.metric}", "test_accuracy", "test_fpr"]
        )
        keys = []
        for key in filter(self.keys.__contains__, shown):
            differs = any(differs_by_flow(means, key) for _, means in self.mean.iterrows())
            keys += [key, by_flow_key(key)] if differs else [key]
        rows = [["method", *keys, f"test_{self.metric} - best (95%)", *_COSTS.values()]]
        for method, means in self.mean.iterrows():
            scores = [_plus_minus(means[key], self.spread.loc[method, key]) for key in keys]
            difference = (
                "best" if method == self.best else _plus_minus(*self.differences[method], "+")
            )
            costs = ["" if pd.isna(means.get(key)) else f"{means[key]:,.1f}" for key in _COSTS]
            rows.append([str(method), *scores, difference, *costs])
        return rows

    def write(self, folder: Path) -> None:
        note = (
            "Mean ± standard deviation over the runs. The difference is paired, with its "
            "95% interval."
        )
        text = f"# Comparison\n\n{markdown_table(self.table())}\n{note}\n\n{self.verdict()}\n"
        (folder / "comparison.md").write_text(text, encoding="utf-8")
        whole = self.mean.add_suffix(" mean").join(self.spread.add_suffix(" sd"))
        whole = whole[[f"{key} {kind}" for key in self.keys for kind in ("mean", "sd")]]
        whole[["difference", "difference 95% reach"]] = list(self.differences.values())
        write_rows(folder / "comparison.csv", [["method", *whole.columns], *whole.itertuples()])
        self._draw(folder / "comparison.png")

    def _difference(self, method: str) -> tuple[float, float]:
        """The mean paired difference on test rows, and the half-width of its 95% interval."""
        if f"test_{self.metric}" not in self.runs:
            return np.nan, np.nan
        scores = self.runs.pivot(
            index=["fold", "seed"], columns="method", values=f"test_{self.metric}"
        )
        paired = (scores[method] - scores[self.best]).dropna()
        folds = self.runs["fold"].nunique()
        if folds > 1:
            paired = paired.groupby("fold").mean()
        if len(paired) < 2:
            return float(paired.mean()), np.nan
        # Folds share training rows, which Nadeau and Bengio's second term allows for.
        variance = paired.var() * (1 / len(paired) + (1 / (folds - 1) if folds > 1 else 0))
        return float(paired.mean()), float(stats.t.ppf(0.975, len(paired) - 1) * np.sqrt(variance))

    def _draw(self, path: Path) -> None:
        methods = list(self.mean.index)
        keys = [
            k
            for k in dict.fromkeys([f"val_{self.metric}", f"test_{self.metric}", "test_accuracy"])
            if k in self.keys
        ]
        with figure(path, 2.3 * (len(keys) + 2) + 0.8, 1 + 0.3 * len(methods)) as drawing:
            *panels, paired, time = drawing.subplots(1, len(keys) + 2, sharey=True)
            for axes, key in zip(panels, keys, strict=True):
                axes.errorbar(
                    self.mean[key],
                    methods,
                    xerr=self.spread[key][methods].fillna(0),
                    fmt="o",
                    capsize=2,
                )
                axes.set_xlabel(f"{key} (mean, sd)")
            mean, reach = np.array(list(self.differences.values())).T
            paired.errorbar(
                mean, methods, xerr=np.nan_to_num(reach), fmt="o", capsize=2, color="C1"
            )
            paired.axvline(0, color="gray", linewidth=0.8)
            paired.set_xlabel(f"Test difference to {self.best} (95%)")
            time.barh(methods, self.mean["seconds/training"], color="gray", height=0.5)
            time.set_xlabel("Training time, s")
            time.invert_yaxis()
            for axes in (*panels, paired):
                axes.locator_params(axis="x", nbins=3)


def _plus_minus(mean: float, reach: float, sign: str = "") -> str:
    return f"{mean:{sign}.4f}" + ("" if np.isnan(reach) else f" ± {reach:.4f}")
