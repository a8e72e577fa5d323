"""A comparison for reading: its tables and verdicts, as Markdown, CSV and LaTeX."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ids_mlflow._utils.plaintext import for_markdown, markdown_table
from ids_mlflow._utils.tables import write_rows
from ids_mlflow.errors import listing
from ids_mlflow.evaluation.comparison import COSTS, Comparison
from ids_mlflow.evaluation.metrics import HELD_OUT, by_flow_key, differs_by_flow
from ids_mlflow.evaluation.significance import LEVEL
from ids_mlflow.reporting.comparison_figures import draw_ranks, draw_scores
from ids_mlflow.reporting.latex import HEAD, latex_table

_COSTS = dict(zip(COSTS, ("imaging s", "training s", "model kB"), strict=True))
_LEGEND = (
    "Mean ± standard deviation over the runs. The difference is paired, with its 95% interval; "
    "p has Holm's correction for all the tests here."
)


class Section(NamedTuple):
    title: str
    rows: list[list[str]]
    verdict: str = ""
    for_print: slice = slice(None)  # the columns that fit on a page


class Report:
    """`classes` are by table. `notes` are sentences that the reader must not miss."""

    def __init__(
        self,
        comparison: Comparison,
        classes: Mapping[str, Sequence[str]],
        notes: Sequence[str] = (),
    ) -> None:
        self.comparison, self.notes = comparison, [*notes]
        self._ranks, self._friedman = comparison.ranks()
        tables = {
            "comparison": comparison.scores,
            "per_class": comparison.per_class(classes),
            "holdout": comparison.holdout(),
            "ranks": self._ranks.reset_index(allow_duplicates=True),
            "runs": comparison.runs,
        }
        self.tables = {name: table for name, table in tables.items() if len(table)}
        self.sections = [*self._sections()]
        failed = comparison.runs[comparison.runs["error"] != ""]
        if len(failed):
            causes = (f"{r.candidate} on {r.table} ({r.error})" for r in failed.itertuples())
            self.notes.append(
                f"{len(failed)} of {len(comparison.runs)} runs failed, and are tried again when "
                f"the command is repeated: {listing(dict.fromkeys(causes), 5)}."
            )

    def summary(self) -> str:
        """In Markdown, without the tables."""
        several = len(self.comparison.tested) > 1
        verdicts = [f"{s.title}: " * several + s.verdict for s in self.sections if s.verdict]
        return "\n\n".join(map(for_markdown, [*verdicts, *self.notes]))

    def write(self, folder: Path) -> None:
        for name, table in self.tables.items():
            cells = table.astype(object).where(table.notna(), "")
            write_rows(folder / f"{name}.csv", [[*table], *cells.itertuples(index=False)])
        parts = [
            f"## {for_markdown(title)}\n\n{markdown_table(rows)}\n{for_markdown(verdict)}".strip()
            for title, rows, verdict, _ in self.sections
        ]
        text = "\n\n".join(["# Comparison", *parts, _LEGEND, *map(for_markdown, self.notes)])
        (folder / "comparison.md").write_text(text + "\n", encoding="utf-8")
        for name, sections in (("comparison", self.sections), ("per_class", [*self._per_class()])):
            tables = [latex_table(s.title, [row[s.for_print] for row in s.rows]) for s in sections]
            if tables:
                (folder / f"{name}.tex").write_text(HEAD + "\n".join(tables), encoding="ascii")
        draw_scores(folder / "comparison.png", self.comparison)
        if self._friedman:
            draw_ranks(folder / "ranks.png", self._ranks, self._friedman)

    def _sections(self) -> Iterator[Section]:
        for table, scores in self.comparison.scores.groupby("table", sort=False):
            rows, verdict = self._rows(table, scores), self._verdict(table, scores)
            yield Section(table, rows, verdict, slice(-len(_COSTS)))
            if (scores["runs"] > 0).any() and self.comparison.tested[table] == HELD_OUT:
                yield self._holdout(table)
        if len(self.comparison.tested) > 1 and self._friedman:
            header, body = ["", *self._ranks], self._ranks.itertuples()
            rows = [[name, f"{mean:.2f}", *(f"{r:g}" for r in own)] for name, mean, *own in body]
            yield Section("Ranks", [header, *rows], self._ranks_verdict())
        elif len(self.comparison.tested) > 1:
            self.notes.append("No ranks: they need two tables with scores of the same candidates.")

    def _rows(self, table: str, scores: pd.DataFrame) -> list[list[str]]:
        comparison, means = self.comparison, self.comparison.means().loc[table]
        tested, keys = comparison.tested[table], []
        for key in dict.fromkeys([f"val_{comparison.metric}", tested, "test_accuracy", "test_fpr"]):
            if key in means and means[key].notna().any():
                differs = any(differs_by_flow(own, key) for _, own in means.iterrows())
                keys += [key, by_flow_key(key)] if differs else [key]
        rows = [["", *keys, "difference (95%)", "p", *_COSTS.values()]]
        for _, own in scores.iterrows():
            difference = _plus_minus(own["difference"], own["difference 95% reach"], "+")
            if own["candidate"] == own["reference"]:
                difference = "reference"
            costs = (own.get(f"{key} mean") for key in _COSTS)
            rows.append(
                [
                    own["candidate"],
                    *(_plus_minus(own[f"{key} mean"], own[f"{key} sd"]) for key in keys),
                    difference if own["runs"] else "failed",
                    "" if pd.isna(own["p corrected"]) else f"{own['p corrected']:.2g}",
                    *("" if pd.isna(cost) else f"{cost:,.1f}" for cost in costs),
                ]
            )
        return rows

    def _verdict(self, table: str, scores: pd.DataFrame) -> str:
        if not len(scores := scores[scores["runs"] > 0]):
            return "No candidate was trained in full."
        best, reference = scores.iloc[0][["candidate", "reference"]]
        others, tested = scores[scores["candidate"] != reference], self.comparison.tested[table]
        p, ahead = others["p corrected"], others["difference"] > 0
        groups = {
            f"higher than {reference}": (p < LEVEL) & ahead,
            f"lower than {reference}": (p < LEVEL) & ~ahead,
            f"cannot be told apart from {reference}": p >= LEVEL,
            "too little data to tell, so give more seeds or folds": p.isna(),
        }
        said = [
            f"{listing(others['candidate'][rows], 99)}: {words}"
            for words, rows in groups.items()
            if rows.any()
        ]
        first = f"{best} has the best val_{self.comparison.metric}."
        return f"{first} On {tested}, {'; '.join(said)}." if said else first

    def _holdout(self, table: str) -> Section:
        means = self.comparison.means().loc[table].reindex(columns=[HELD_OUT, "test_fpr"])
        found = self.tables["holdout"][self.tables["holdout"]["table"] == table]
        shares = found.pivot(index="hidden", columns="candidate", values="found")[means.index]
        totals = zip(("mean", "false alarms"), means.to_numpy().T, strict=True)
        body: list[Any] = [*shares.itertuples(), *((name, *values) for name, values in totals)]
        rows = [[row[0], *map(_plus_minus, row[1:])] for row in body]
        return Section(
            f"{table}: the share found of a class that is hidden from training",
            [["hidden class", *means.index], *rows],
        )

    def _ranks_verdict(self) -> str:
        assert self._friedman
        _, p, critical = self._friedman
        first = f"{self._ranks.index[0]} ranks first over {self._ranks.shape[1] - 1} tables."
        if pd.isna(p):
            return f"{first} That is too little data for Friedman's test; give more tables."
        if p >= LEVEL:
            return f"{first} Friedman's test cannot tell the ranks apart (p = {p:.2g})."
        return (
            f"{first} The ranks differ (Friedman's test, p = {p:.2g}); two differ from each other "
            f"if they are over {critical:.2f} apart (Nemenyi's)."
        )

    def _per_class(self) -> Iterator[Section]:
        shown, table = ["precision", "recall", "f1"], self.tables.get("per_class")
        for (title, name), own in (
            () if table is None else table.groupby(["table", "candidate"], sort=False)
        ):
            rows = [
                [row["class"], *(_plus_minus(row[score]) for score in shown), f"{row.support:,.0f}"]
                for _, row in own.fillna({"support": 0}).iterrows()
            ]
            yield Section(f"{name} on {title}", [["class", *shown, "support"], *rows])


def _plus_minus(mean: float, reach: float | None = None, sign: str = "") -> str:
    if pd.isna(mean):
        return ""
    return f"{mean:{sign}.4f}" + ("" if pd.isna(reach) else f" ± {reach:.4f}")
