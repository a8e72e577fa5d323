"""The signals of benign rows, each from a model that did not learn from that row."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ids_mlflow._utils.console import say
from ids_mlflow._utils.parallel import blocks
from ids_mlflow.classifiers.base import Training
from ids_mlflow.detection.thresholds import Signals, is_steady
from ids_mlflow.preprocessing.prepared import Part, Prepared

# A model that lacks a fold finds more flows novel than the final one, which sets the threshold too
# high. So the folds are small where no classifier has to be trained for each.
_FOLDS, _FOLDS_WITHOUT_CLASSIFIER = 3, 10
Model = Callable[[np.ndarray], np.ndarray]  # from features to a row per signal


def benign_flows(prepared: Prepared) -> int:
    """How many there are to set thresholds on."""
    return sum(int(part.benign().counts.sum()) for part in (prepared.train, prepared.val))


def held_out_signals(
    training: Training, rate: float, model: Model, refit: Callable[[Training], Model]
) -> tuple[Part, Signals]:
    """Those of the validation rows; and while they are too few, of a fold of the training rows."""
    prepared, benign = training.prepared, training.unbalanced.benign()
    parts = [prepared.val.benign()]
    found = _signals(prepared, parts[0], model)
    attacks, balanced = (part.take(part.y > 0) for part in (training.unbalanced, training.rows))
    count = _FOLDS if len(attacks.y) else _FOLDS_WITHOUT_CLASSIFIER
    for fold, (others, own) in enumerate(_folds(benign, count, training)):
        if found and is_steady(Signals(np.hstack(found), Part.join(parts).counts), rate):
            break
        if not fold:
            say(f"Cross-fitting up to {count} times, to set the false-alarm rate on more rows")
        kept = benign.take(others)
        # Repeated up to the same number, so that the classes keep their shares.
        repeated = kept.take(np.arange(len(training.rows.y) - len(balanced.y)) % len(kept.y))
        rows, unbalanced = Part.join([repeated, balanced]), Part.join([kept, attacks])
        parts.append(benign.take(own))
        other = refit(replace(training, rows=rows, unbalanced=unbalanced))
        found += _signals(prepared, parts[-1], other)
    held_out = Part.join(parts)
    return held_out, Signals(np.hstack(found), held_out.counts)


def _folds(benign: Part, count: int, training: Training) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each, the other positions and its own. One at a time, as a large table needs none."""
    size = len(benign.y)
    if training.settings.split in ("time", "file"):  # neighbours are alike, so they go together
        order, fold_of = np.argsort(benign.rows), np.arange(size) * count // size
    else:
        order = np.random.default_rng(training.settings.split_seed).permutation(size)
        fold_of = np.arange(size) % count
    folds = np.unique(fold_of) if size > 1 else ()
    return ((order[fold_of != fold], order[fold_of == fold]) for fold in folds)


def _signals(prepared: Prepared, part: Part, model: Model) -> list[np.ndarray]:
    parts = blocks(len(part.y), len(prepared.encoder.features_))
    return [model(prepared.features(part.rows[block])) for block in parts]
