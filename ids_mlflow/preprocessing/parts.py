"""The distinct rows of the training, validation and test part, as the settings ask."""

import numpy as np

from ids_mlflow.errors import DataError, listing
from ids_mlflow.preprocessing import split
from ids_mlflow.preprocessing.clean import Cleaned, held_out_rows
from ids_mlflow.preprocessing.duplicates import distinct_rows
from ids_mlflow.preprocessing.prepared import Part
from ids_mlflow.preprocessing.split import MIN_PER_SIDE, MIN_ROWS, PARTS, TEST, TRAIN, VAL
from ids_mlflow.preprocessing.table import Table
from ids_mlflow.settings import Settings

MIN_TRAINING_ROWS = 30


def choose_parts(
    table: Table, cleaned: Cleaned, groups: np.ndarray, settings: Settings, tested: bool = True
) -> tuple[dict[str, Part], list[str]]:
    """The parts, and what the user should know of how they were chosen.

    `groups` numbers the rows with equal features. Dropped rows are counted in `cleaned`.
    """
    y = cleaned.y
    where = np.array([PARTS.index(role) for role in table.roles], np.int8)[table.file]
    with_val, with_test = "val" not in table.roles, tested and "test" not in table.roles
    if settings.split == "time":
        times = table.times()
        cleaned.drop((where == TRAIN) & np.isnan(times), "no time")
    free = np.flatnonzero((where == TRAIN) & (y >= 0))
    together = np.arange(len(y), dtype=np.int32) if settings.keep_duplicates else groups
    if settings.split == "time":
        where[free] = split.by_time(times[free], together[free], with_val, with_test)
    elif settings.split == "file":
        turns = [table.layout.turn_of(name) for name in table.files]
        places = np.argsort(np.argsort(turns, kind="stable"))
        where[free] = split.by_file(places[table.file[free]], with_val, with_test)
    else:
        fold = settings.fold if with_test else None
        where[free] = split.at_random(
            y[free], together[free], settings.split_seed, with_val, fold, settings.folds
        )

    if settings.holdout:
        held = held_out_rows(table, cleaned, settings.holdout)
        if settings.split == "random":
            where[np.isin(groups, groups[held])] = TEST
        cleaned.drop(held & (where != TEST), "held out")

    if settings.task == "anomaly":
        _test_on_known_flows(table, cleaned, where == TEST)

    notes = []
    if with_val and settings.split in ("time", "file"):
        sides = _sides(y[distinct_rows(np.flatnonzero((where == VAL) & (y >= 0)), groups, y)[0]])
        needed = sides[:1] if settings.task == "anomaly" else sides
        if sum(needed) < MIN_ROWS or min(needed) < MIN_PER_SIDE:
            notes.append(
                "Validation rows are drawn at random from before the test part: by "
                f"{settings.split} they would be only {sides[0]:,} benign and {sides[1]:,} attacks"
            )
            rest = np.flatnonzero((where != TEST) & (y >= 0))
            where[rest] = split.at_random(
                y[rest], together[rest], settings.split_seed, True, None, settings.folds
            )

    parts = {}
    for number in (TRAIN, VAL, TEST):
        rows = np.flatnonzero((where == number) & (y >= 0)).astype(np.int32)
        counts = np.ones(len(rows), np.int32)
        if not (settings.keep_duplicates or (number == TEST and not with_test)):
            rows, counts = distinct_rows(rows, groups, y)
            order = np.argsort(rows)
            rows, counts = rows[order], counts[order]
            cleaned.dropped["duplicate"] += int(counts.sum()) - len(rows)
        parts[PARTS[number]] = Part(rows, y[rows], counts)
    if not tested and len(parts["val"].y) < MIN_ROWS and not settings.false_alarm_rate:
        notes.append("The rows are too few to set some aside, so all are trained on")
        parts["train"] = parts["val"] = Part.join([parts["train"], parts["val"]])
    if settings.task != "anomaly":
        _check(parts, cleaned.classes, tested, needs_attacks=True)
    return parts, notes


def without_attacks(parts: dict[str, Part], cleaned: Cleaned, tested: bool) -> dict[str, Part]:
    """For task=anomaly, whose attack labels serve the test alone."""
    for name in ("train", "val"):
        attacks = parts[name].y > 0
        cleaned.dropped["attack outside the test part"] += int(attacks.sum())
    parts = parts | {name: parts[name].benign() for name in ("train", "val")}
    _check(parts, cleaned.classes, tested, needs_attacks=False)
    return parts


def _test_on_known_flows(table: Table, cleaned: Cleaned, test: np.ndarray) -> None:
    """Unlabelled flows stand in for benign ones in the test only where it has no others."""
    labelled = np.array([*map(cleaned.rules.is_label, table.labels)])[table.label]
    if (test & labelled & (cleaned.y == 0)).any():
        cleaned.drop(test & ~labelled, "no label, in the test part")


def check_sizes(val: Part | None, test: Part) -> None:
    """Refuse to choose or report on rows too few to mean anything. No `val`: nothing is chosen."""
    for title, part in (("validation", val), ("test", test)):
        if part and len(part.y) < MIN_ROWS:
            raise DataError(
                f"the {title} part has {len(part.y)} distinct rows, and a score needs {MIN_ROWS} "
                "to mean anything; give more flows, or choose another split or fewer folds"
            )
    if val and 0 in (sides := _sides(val.y)):
        raise DataError(
            f"the validation part has no {('benign flow', 'attack')[sides.index(0)]}, so it cannot "
            "tell a good model from a bad one; give more of them, in val_data if you use that"
        )


def _sides(y: np.ndarray) -> list[int]:
    """How many rows are benign, and how many attacks."""
    return np.bincount(y > 0, minlength=2).tolist()


def _check(parts: dict[str, Part], classes: list[str], tested: bool, needs_attacks: bool) -> None:
    sizes = {name: len(part.rows) for name, part in parts.items()}
    if tested and (sizes["train"] < MIN_TRAINING_ROWS or not all(sizes.values())):
        counts = ", ".join(f"{size} to {name}" for name, size in sizes.items())
        raise DataError(f"too few distinct rows ({counts}); give more flows")
    trained = np.unique(parts["train"].y)
    if needs_attacks and (len(trained) < 2 or trained[0] != 0):
        raise DataError(
            f"the training part has only {listing(classes[at] for at in trained)}, "
            "and needs benign flows and attacks; give more flows, choose another split, "
            "or learn from benign flows alone by task=anomaly"
        )
