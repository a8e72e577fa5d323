"""A newcomer against the champion: on one truth, and on rows that neither trained on."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from ids_mlflow.datasets.source import Source
from ids_mlflow.detection.batches import say_counts
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.labelled import Labelled, predict_labelled
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.detection.promises import broken_promise
from ids_mlflow.errors import DataError, ModelError, listing
from ids_mlflow.evaluation.metrics import MUCH, merit
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.evaluation.standing import (
    Standing,
    breaks_rate,
    by_flow,
    is_telling,
    much_worse_by_flow,
    standing,
    validation_standing,
    with_copies,
)
from ids_mlflow.preprocessing.split import MIN_PER_SIDE, MIN_ROWS
from ids_mlflow.schema.labels import label_key
from ids_mlflow.schema.stated import Stated
from ids_mlflow.tracking.models import fetch_detector
from ids_mlflow.tracking.registry import VALIDATION_TAG
from ids_mlflow.tracking.store import get_run
from ids_mlflow.tracking.trained_on import TrainedOn


class ComparisonFiles(NamedTuple):
    """With what the user says of their labels."""

    source: Source
    stated: Stated


class Entrant(NamedTuple):
    detector: Detector
    run: Run | None  # a champion's may have been removed


class NoContest(Exception):
    """Why the two cannot be compared."""


def contest(
    run: Run, champion: ModelVersion, metric: str, files: ComparisonFiles | None
) -> tuple[bool, str]:
    """Whether the run's model wins, and why. Without files, validation rows decide."""
    new = Entrant(fetch_detector(run.data.tags["model_uri"]), run)
    try:
        old = entrant_of(champion)
        if broken := broken_promise(new.detector, old.detector):
            raise NoContest(broken)
        if not (files or new.detector.has_classifier):
            raise NoContest(
                "anomaly models have no validation attacks; compare them on labelled flows with "
                f"`register run={run.info.run_id}` and data=FILE"
            )
        ours, theirs, rows = _on_files(new, old, files) if files else _on_validation(run, old.run)
        if not is_telling(theirs):
            raise NoContest(
                f"the {rows} are too few: it takes {MIN_ROWS}, with {MIN_PER_SIDE} benign flows "
                "and as many attacks; compare them on other flows with data=FILE"
            )
        if metric not in ours.keys() & theirs.keys():
            raise NoContest(f"{metric} is undefined on the {rows}; choose another metric")
        if (rate := old.detector.rule.false_alarm_rate) and breaks_rate(ours, theirs, rate):
            raise NoContest(
                f"on the {rows} it flags {by_flow(ours, 'fpr'):.1%} of the benign flows, and the "
                f"champion {by_flow(theirs, 'fpr'):.1%} with false_alarm_rate={rate}; calibrate it"
            )
    except NoContest as obstacle:
        return False, f"{obstacle}; force=true makes it champion anyway"

    better = merit(metric, ours[metric]) > merit(metric, theirs[metric])
    wins = better and not much_worse_by_flow(ours, theirs, metric)
    verdict = "better" if wins else "much worse by flow" if better else "no better"
    own, other = (with_copies(of[metric], by_flow(of, metric)) for of in (ours, theirs))
    return wins, f"on the {rows} its {metric} is {own}, {verdict} than the champion's {other}"


def entrant_of(champion: ModelVersion) -> Entrant:
    try:
        detector = fetch_detector(f"models:/{champion.name}/{champion.version}")
    except ModelError as error:
        raise NoContest(f"the champion cannot be loaded: {error}") from error
    with suppress(ModelError):
        return Entrant(detector, get_run(champion.run_id) if champion.run_id else None)
    return Entrant(detector, None)


def _on_validation(new: Run, old: Run | None) -> tuple[Standing, Standing, str]:
    remedy = f"compare them with `register run={new.info.run_id}` and data=FILE"
    if old is None:
        raise NoContest(f"the champion's run is gone, and its scores with it; {remedy}")
    if new.data.tags.get(VALIDATION_TAG, "") != old.data.tags.get(VALIDATION_TAG):
        raise NoContest(f"it shares no validation rows and labels with the champion; {remedy}")
    ours, theirs = (validation_standing(run.data.metrics) for run in (new, old))
    return ours, theirs, f"{theirs['rows']:,.0f} shared validation rows that neither trained on"


def _on_files(new: Entrant, old: Entrant, files: ComparisonFiles) -> tuple[Standing, Standing, str]:
    """On the flows that the champion can score, labelled as it was."""
    source, truth = files.source, Labelling.of(old.detector, files.stated)
    theirs = predict_labelled(old.detector, source, truth)
    say_counts("Dropped rows", theirs.dropped)
    say_counts("Unscored by the champion, and left out", theirs.unscored)
    try:
        ours = predict_labelled(new.detector, source, truth)
    except DataError as error:
        raise NoContest(f"it refuses flows that the champion scores ({error})") from error
    say_counts("Unscored by the newcomer, and held against it", ours.unscored - theirs.unscored)
    # Where each of the champion's flows is among the newcomer's; -1 if that left it unscored.
    at = pd.Index(_places(ours)).get_indexer(_places(theirs))
    if (lost := np.mean(at < 0)) > MUCH:
        raise NoContest(f"it leaves {lost:.0%} of the flows unscored that the champion scores")

    distinct = ~pd.DataFrame({"row": theirs.fingerprints, "y": theirs.y}).duplicated().to_numpy()
    our_rows, their_rows = TrainedOn.of(new.run), TrainedOn.of(old.run)
    we_saw, they_saw = our_rows.among(ours)[at] & (at >= 0), their_rows.among(theirs)
    # The rest of a file that a model learnt from is more like its training rows than new flows are.
    at_home = (we_saw | our_rows.in_files(theirs), they_saw | their_rows.in_files(theirs))
    if at_home[0][distinct].mean() > 0.5 >= at_home[1][distinct].mean():
        raise NoContest(
            f"it was trained on {_names(source)} and the champion was not; "
            "compare them on flows that are new to both"
        )

    fresh = ~(we_saw | they_saw)
    outcomes = (_outcome(ours, at, new, theirs, truth), _outcome(theirs, None, old, theirs, truth))
    figures = [standing(outcome, distinct & fresh, fresh) for outcome in outcomes]
    rows = f"{figures[1]['rows']:,} distinct rows of {_names(source)} that neither trained on"
    if our_rows.rows is None or their_rows.rows is None:
        rows += " (as far as is known: not both have a record of their training rows)"
    return figures[0], figures[1], rows


def _outcome(
    found: Labelled, at: np.ndarray | None, entrant: Entrant, flows: Labelled, truth: Labelling
) -> Outcome:
    """The verdicts in `found` on `flows`. A flow without one counts as the worst mistake."""
    classes = {label_key(name): name for name in flows.classes}
    for name in entrant.detector.classes[1:]:
        classes.setdefault(label_key(name), name)
    numbers = np.array([0, *([*classes].index(label_key(n)) for n in entrant.detector.classes[1:])])
    predicted, score = numbers[found.verdicts.predicted], found.verdicts.attack_score
    if at is not None:
        predicted = np.where(at < 0, flows.y == 0, predicted[at])
        score = np.where(at < 0, flows.y == 0, score[at])
    names = [*classes.values()]
    return Outcome(names, flows.y, predicted, score, costs=truth.layout.cost_matrix(names))


def _places(found: Labelled) -> np.ndarray:
    _, file, row = found.places
    return file.astype(np.int64) << 32 | row


def _names(source: Source) -> str:
    return listing((Path(file.path).name for file in source.files), 3)
