"""Assign rows to training, validation and test. Each function returns a part's number per row."""

import numpy as np

from ids_mlflow.errors import DataError
from ids_mlflow.preprocessing.sampling import rank_within

PARTS = ("train", "val", "test")
TRAIN, VAL, TEST = range(3)
VAL_SHARE, TEST_SHARE = 0.1, 0.2
# Distinct rows that a score needs to mean anything: in all, and of benign flows and of attacks.
MIN_ROWS, MIN_PER_SIDE = 20, 5
_MAX_VAL_SHARE = 0.25


def at_random(
    y: np.ndarray, groups: np.ndarray, seed: int, with_val: bool, fold: int | None, folds: int
) -> np.ndarray:
    """Stratified by class, with the rows of a group on one side. No fold means no test part."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first))
    classes = y[first[order]]
    parts = np.full(len(first), TRAIN, np.int8)
    if fold is not None:
        sizes = np.bincount(classes)[classes]
        in_fold = (rank_within(classes) + 0.5) * folds // sizes == fold
        parts[order[in_fold & (sizes > 1)]] = TEST
    if with_val:
        order, classes = order[parts[order] == TRAIN], classes[parts[order] == TRAIN]
        parts[order[_for_validation(classes)]] = VAL
    return parts[group]


def _for_validation(classes: np.ndarray) -> np.ndarray:
    """The first tenth of each class; and up to a quarter, where that leaves too few rows."""
    places, sizes = rank_within(classes) + 0.5, np.bincount(classes)[classes]
    chosen = places <= VAL_SHARE * sizes
    for side, least in (
        (classes == 0, MIN_PER_SIDE),
        (classes > 0, MIN_PER_SIDE),
        (True, MIN_ROWS),
    ):
        if (lacking := least - np.count_nonzero(chosen & side)) > 0:
            spare = np.flatnonzero(side & ~chosen & (places <= _MAX_VAL_SHARE * sizes))
            chosen[spare[np.argsort(places[spare] / sizes[spare], kind="stable")[:lacking]]] = True
    return chosen


def by_time(times: np.ndarray, groups: np.ndarray, with_val: bool, with_test: bool) -> np.ndarray:
    """The latest rows are for test, those before for validation. Equal times stay together.

    Shares count distinct rows, or a flood of equal flows could fill a whole part.
    """
    parts = np.full(len(times), TRAIN, np.int8)
    for part, share, wanted in ((TEST, TEST_SHARE, with_test), (VAL, VAL_SHARE, with_val)):
        if wanted:
            left = parts == TRAIN
            moments = times[left]
            if not len(moments) or moments.min() == moments.max():
                raise DataError("the time column is blank or has too few values; set time_column")
            later = moments[moments > moments.min()].min()
            last_seen = np.full(groups.max() + 1, -np.inf)
            np.maximum.at(last_seen, groups[left], moments)
            last_seen = last_seen[last_seen > -np.inf]
            start = max(later, np.quantile(last_seen, 1 - share, method="higher"))
            parts[left & (times >= start)] = part
    return parts


def by_file(files: np.ndarray, with_val: bool, with_test: bool) -> np.ndarray:
    """The last fifth of the files is for test and the last tenth of the rest for validation."""
    numbers = np.unique(files)
    tested = max(1, round(TEST_SHARE * len(numbers))) if with_test else 0
    validated = max(1, round(VAL_SHARE * (len(numbers) - tested))) if with_val else 0
    trained = len(numbers) - tested - validated
    if trained < 1:
        raise DataError(
            f"split=file needs a whole file each to train, validate and test on, and data has "
            f"{len(numbers)}; give more files or val_data, or choose another split"
        )
    parts = np.array([TRAIN] * trained + [VAL] * validated + [TEST] * tested, np.int8)
    return parts[np.searchsorted(numbers, files)]
