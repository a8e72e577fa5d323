"""Figures and tables of an outcome: confusion matrices, scores per class, and curves."""

from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import StrMethodFormatter
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from ids_mlflow._utils.tables import write_matrix, write_rows
from ids_mlflow.evaluation.metrics import PER_CLASS, Reliability, per_class, reliability
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.preprocessing.sampling import sample_positions
from ids_mlflow.reporting.canvas import figure, line_style, short

_MAX_ANNOTATED = 45
_MAX_CURVES = 40
_CURVE_ROWS = 300_000


def draw_outcome(folder: Path, outcome: Outcome) -> None:
    counts = outcome.confusion()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    for name, matrix in (("confusion_counts", counts), ("confusion_normalised", shares)):
        write_matrix(
            folder / f"{name}.csv", "truth \\ prediction", outcome.classes, outcome.classes, matrix
        )
        _confusion(folder / f"{name}.png", outcome.classes, matrix)
    rows = (
        [name, *(round(own[score], 4) if score in own else "" for score in PER_CLASS)]
        for name, own in per_class(outcome).items()
    )
    write_rows(folder / "per_class.csv", [["class", *PER_CLASS], *rows])
    if outcome.probabilities is not None:
        _reliability(folder / "reliability.png", reliability(outcome.y, outcome.probabilities))
    if outcome.attack_score is not None and 0 < counts[0].sum() < counts.sum():
        _curves(folder / "roc_and_precision_recall.png", outcome, outcome.attack_score)
        if outcome.unseen is not None and outcome.unseen.any():
            _detection(folder / "detection_curve", outcome, outcome.attack_score, outcome.unseen)


def _confusion(path: Path, classes: list[str], matrix: np.ndarray) -> None:
    counted = matrix.dtype.kind == "i"
    names = [short(name) for name in classes]
    margin = 0.06 * max(map(len, names))
    side = min(max(2.6, (0.6 if len(names) < 9 else 0.42) * len(names)), 18) + margin
    norm = LogNorm(1, max(matrix.max(), 10)) if counted else Normalize(0, 1)
    with figure(path, side + 1.4, side + 0.4) as drawing:
        axes = drawing.subplots()
        image = axes.imshow(np.ma.masked_equal(matrix, 0), cmap="Blues", norm=norm)
        axes.set(xlabel="Predicted class", ylabel="True class")
        axes.spines[:].set_visible(True)
        bar = drawing.colorbar(
            image, shrink=0.8, aspect=30, label="Rows" if counted else "Share of the true class"
        )
        bar.minorticks_off()
        if counted:
            bar.formatter = StrMethodFormatter("{x:,.0f}")
        if len(names) > _MAX_ANNOTATED:
            return
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), names)
        for row, column in np.argwhere(matrix):
            value = matrix[row, column]
            text = f"{value:,}" if counted else "<.001" if value < 0.0005 else f"{value:.3f}"
            colour = "white" if norm(value) > 0.6 else "black"
            size = 8 if len(names) < 9 else 6.5
            axes.text(
                column,
                row,
                text,
                ha="center",
                va="center",
                color=colour,
                size=size,
                in_layout=False,
            )


def _reliability(path: Path, curve: Reliability) -> None:
    with figure(path, 7.2, 3.4) as drawing:
        axes, sizes = drawing.subplots(1, 2, sharex=True)
        axes.plot([0, 1], [0, 1], ":", color="gray")
        axes.plot(curve.confidence, curve.accuracy, "o-")
        axes.set(title=f"Calibration error {curve.error:.4f}", ylabel="Share that is right")
        sizes.vlines(curve.confidence, 0, curve.rows, linewidth=5)
        sizes.set(ylabel="Rows")
        # Linear up to 1, as most rows share one bin and a log axis would hide a lone row.
        sizes.set_yscale("symlog", linthresh=1)
        sizes.yaxis.set_major_formatter("{x:,.0f}")
        drawing.supxlabel("Probability of the most likely class", size=9)


def _curves(path: Path, outcome: Outcome, attack_score: np.ndarray) -> None:
    rows = sample_positions(outcome.y, _CURVE_ROWS)
    y = outcome.y[rows]
    sizes = np.bincount(outcome.y)
    weights = (sizes / np.maximum(np.bincount(y), 1))[
        y
    ]  # undoes the sample's favour to rare classes
    curves = [("Any attack", y > 0, attack_score[rows], {"color": "black", "linewidth": 1.8})]
    if outcome.probabilities is not None and outcome.probabilities.shape[1] > 2:
        known = np.flatnonzero(sizes[: outcome.probabilities.shape[1]])
        largest = np.sort(known[np.argsort(-sizes[known], kind="stable")[:_MAX_CURVES]])
        curves += [
            (short(outcome.classes[c]), y == c, outcome.probabilities[rows, c], line_style(at))
            for at, c in enumerate(largest)
        ]
    columns = 1 + (len(curves) - 1) // 18
    with figure(path, 7.2 + 2 * columns, 3.8) as drawing:
        roc, precision_recall = drawing.subplots(1, 2)
        names = []
        for name, truth, score, style in curves:
            false_rate, true_rate, _ = roc_curve(truth, score, sample_weight=weights)
            precision, recall, _ = precision_recall_curve(
                truth, score, sample_weight=weights, drop_intermediate=True
            )
            roc.plot(false_rate, true_rate, **style)
            precision_recall.plot(recall, precision, drawstyle="steps-post", **style)
            names.append(f"{name} ({auc(false_rate, true_rate):.3f})")
        limits = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
        roc.set(title="ROC", xlabel="False-positive rate", ylabel="True-positive rate", **limits)
        precision_recall.set(
            title="Precision and recall", xlabel="Recall", ylabel="Precision", **limits
        )
        drawing.legend(
            roc.lines, names, loc="outside right center", ncols=columns, title="Class (ROC area)"
        )


def _detection(stem: Path, outcome: Outcome, score: np.ndarray, unseen: np.ndarray) -> None:
    """Detection against false alarms, for the attack types that training had and for the others."""
    benign = outcome.y == 0
    rates = np.geomspace(1e-3, 1, 91)
    thresholds = np.quantile(score[benign], 1 - rates, method="higher")
    kinds = {"seen": ~benign & ~unseen, "unseen": unseen}
    kinds = {name: rows for name, rows in kinds.items() if rows.any()}
    detected = {
        name: 1 - np.searchsorted(np.sort(score[rows]), thresholds, "right") / rows.sum()
        for name, rows in kinds.items()
    }
    header = ["false_alarm_rate", *(f"recall_{name}" for name in detected)]
    write_rows(
        stem.with_suffix(".csv"),
        [header, *np.array([rates, *detected.values()]).T.round(6).tolist()],
    )
    flagged = outcome.predicted > 0
    with figure(stem.with_suffix(".png"), 4.8, 3.6) as drawing:
        axes = drawing.subplots()
        for name, rows in kinds.items():
            (line,) = axes.plot(
                rates,
                detected[name],
                label=f"Attack types {name} in training ({rows.sum():,} rows)",
            )
            axes.plot(
                max(flagged[benign].mean(), rates[0]),
                flagged[rows].mean(),
                "o",
                color=line.get_color(),
            )
        axes.set(xscale="log", ylim=(-0.02, 1.02), ylabel="Share of attacks flagged")
        axes.set_xticks([1e-3, 1e-2, 0.1, 1], ["0.1%", "1%", "10%", "100%"])
        axes.minorticks_off()
        axes.set_xlabel("False-alarm rate (dots: the model's decision)")
        drawing.legend(loc="outside upper center")
