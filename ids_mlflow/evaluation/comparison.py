"""Candidates side by side on each table: means, spreads, paired tests and ranks."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ids_mlflow._utils.plaintext import safe_names
from ids_mlflow.evaluation.metrics import HELD_OUT, PER_CLASS, by_flow_key, merit
from ids_mlflow.evaluation.significance import Friedman, friedman, holm, paired_test
from ids_mlflow.settings.metrics import METRICS

COSTS = ("seconds/imaging", "seconds/training", "model_kilobytes")
_PAIR = ["table", "candidate"]
_PLACE = [*_PAIR, "method", "fold", "seed"]


class Comparison:
    """
    Parameters
    ----------
    runs : a row per training, with its metrics and its `table`, `candidate`, `method`, `hidden`
        class, `fold`, `seed` and `error`; `hidden` and `error` are blank where there is none
    metric : ranks a table's candidates on validation rows, and is tested on test rows
    reference : what the others are tested against; where a table lacks it, that table's best

    Attributes
    ----------
    scores : a row per table and candidate, each table's best first
    tested : by table, the metric of the tests and ranks
    """

    def __init__(self, runs: pd.DataFrame, metric: str, reference: str | None = None) -> None:
        names = (*METRICS, "calibration_error")
        keys = [f"{part}_{name}" for part in ("val", "test") for name in names]
        # A run whose rows have no copies logs no figures by flow, since they are the same.
        by_flow = {by_flow_key(key): key for key in keys if by_flow_key(key) in runs}
        runs = runs.fillna({name: runs[key] for name, key in by_flow.items()})
        needed = {f"val_{metric}", f"test_{metric}"} - {*runs}
        self.runs = runs = runs.reindex(columns=[*runs, *needed])
        self.metric, self.reference = metric, reference
        self.keys = [key for key in (*keys, HELD_OUT, *by_flow, *COSTS) if key in runs]
        self.tested = {
            str(table): HELD_OUT if HELD_OUT in runs and own["hidden"].any() else f"test_{metric}"
            for table, own in runs.groupby("table", sort=False)
        }
        # A seed's trainings with one class hidden each count as one, and only if none failed.
        whole = ~(runs["error"] != "").groupby([runs[name] for name in _PLACE]).transform("any")
        self._repeats = runs[whole].groupby(_PLACE, sort=False)[self.keys].mean().reset_index()
        self.scores = pd.concat(map(self._scores_on, self.tested), ignore_index=True)
        self.scores["p corrected"] = holm(self.scores["p"].to_numpy())

    def means(self) -> pd.DataFrame:
        """By table and candidate, under the metrics' own names."""
        means = self.scores.set_index(_PAIR)[[f"{key} mean" for key in self.keys]]
        return means.set_axis(self.keys, axis=1)

    def per_class(self, classes: Mapping[str, Sequence[str]]) -> pd.DataFrame:
        """Means on the test rows, without the runs that hid a class. `classes` are by table."""
        rows = []
        plain = self.runs[(self.runs["error"] == "") & (self.runs["hidden"] == "")]
        for (table, candidate), own in plain.groupby(_PAIR, sort=False):
            for name, safe in zip(classes[table], safe_names(classes[table]), strict=True):
                found = own.reindex(columns=[f"test_{score}/{safe}" for score in PER_CLASS])
                rows.append([table, candidate, name, *found.mean()])
        return pd.DataFrame(rows, columns=[*_PAIR, "class", *PER_CLASS])

    def holdout(self) -> pd.DataFrame:
        """By hidden class, the share of it that was found, and the false alarms meanwhile."""
        hiding = self.runs[self.runs["hidden"] != ""].reindex(
            columns=[*_PAIR, "hidden", HELD_OUT, "test_fpr"]
        )
        found = hiding.groupby([*_PAIR, "hidden"], sort=False).agg(
            found=(HELD_OUT, "mean"), found_sd=(HELD_OUT, "std"), false_alarms=("test_fpr", "mean")
        )
        return found.reset_index()

    def ranks(self) -> tuple[pd.DataFrame, Friedman | None]:
        """Each candidate's rank on the tables that have them all, and the test if there are two."""
        means = self.means()
        merits = pd.DataFrame(
            {
                table: merit(key.removeprefix("test_"), 1) * means.loc[table, key]
                for table, key in self.tested.items()
            }
        )
        merits = merits.dropna(how="all").dropna(axis=1)
        if min(merits.shape) < 2:
            return pd.DataFrame(), None
        test = friedman(merits.to_numpy().T)
        ranks = merits.rank(ascending=False).rename_axis("candidate")
        ranks.insert(0, "mean rank", test.mean_ranks, allow_duplicates=True)
        return ranks.iloc[np.argsort(test.mean_ranks, kind="stable")], test

    def _scores_on(self, table: str) -> pd.DataFrame:
        planned = self.runs[self.runs["table"] == table]
        repeats = self._repeats[self._repeats["table"] == table]
        groups = repeats.groupby("candidate", sort=False)
        figures = groups[self.keys].agg(["mean", "std"])
        figures.columns = [f"{key} {kind}" for key in self.keys for kind in ("mean", "sd")]
        scores = planned.groupby("candidate", sort=False)[["table", "method"]].first()
        scores["runs"] = groups.size().reindex(scores.index, fill_value=0)
        # Ranked on validation rows; test rows only report on that choice.
        scores = scores.join(figures).sort_values(
            f"val_{self.metric} mean", key=lambda v: -merit(self.metric, 1) * v, kind="stable"
        )
        reference = self.reference if self.reference in scores.index else scores.index[0]
        tested = repeats.pivot(
            index=["fold", "seed"], columns="candidate", values=self.tested[table]
        )
        tested, folds = tested.reindex(columns=scores.index), planned["fold"].nunique()
        tests = []
        for candidate in scores.index:
            differences = (tested[candidate] - tested[reference]).dropna()
            differences = differences.groupby("fold").mean() if folds > 1 else differences
            test = paired_test(differences.to_numpy(), folds)
            tests.append(test._replace(p=np.nan) if candidate == reference else test)
        scores["reference"] = reference
        scores[["difference", "difference 95% reach", "p"]] = np.array(tests)
        return scores.reset_index()
