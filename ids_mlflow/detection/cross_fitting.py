"""The signals of benign rows, each from a model that did not learn from that row."""

from collections.abc import Callable

import numpy as np

from ids_mlflow._utils.console import say
from ids_mlflow._utils.parallel import blocks
from ids_mlflow.detection.novelty import Novelty
from ids_mlflow.detection.rule import class_odds
from ids_mlflow.detection.thresholds import Signals
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.settings import Settings

_FOLDS = 3
_ALARMS = 10  # so many rows should lie above a threshold, for it to be steady
_NOVELTY_CELLS = 2_500_000
Logits = Callable[[np.ndarray], np.ndarray]
# Trains the same model anew on other balanced rows.
Refit = Callable[[Part], Logits]


def fit_novelty(prepared: Prepared, rows: Part, seed: int) -> Novelty:
    sample = _benign(rows).sample(_NOVELTY_CELLS // len(prepared.encoder.features_))
    return Novelty().fit(prepared.features(sample.rows), seed)


def benign_flows(prepared: Prepared) -> int:
    """How many there are to set thresholds on."""
    return sum(int(_benign(part).counts.sum()) for part in (prepared.train, prepared.val))


def held_out_signals(
    prepared: Prepared,
    settings: Settings,
    rate: float,
    logits: Logits,
    novelty: Novelty,
    refit: Refit,
) -> Signals:
    """Those of the validation rows; and while they are too few, of a fold of the training rows."""
    found = [_signals(prepared, _benign(prepared.val), logits, novelty)]
    benign, balanced = _benign(prepared.train), prepared.balanced
    attacks = balanced.take(balanced.y > 0)
    folds = np.random.default_rng(settings.split_seed).permutation(len(benign.y)) % _FOLDS
    for fold in np.unique(folds):
        if rate * sum(len(signals.odds) for signals in found) >= _ALARMS or len(benign.y) == 1:
            break
        say(f"Cross-fitting {fold + 1}/{_FOLDS}, to set the false-alarm rate on more benign rows")
        kept = benign.take(folds != fold)
        # Repeated up to the same number, so that the classes keep their shares.
        repeated = kept.take(np.arange(len(balanced.y) - len(attacks.y)) % len(kept.y))
        others = refit(Part.join([repeated, attacks])), fit_novelty(prepared, kept, settings.seed)
        found.append(_signals(prepared, benign.take(folds == fold), *others))
    return Signals(*map(np.concatenate, zip(*found, strict=True)))


def _signals(prepared: Prepared, part: Part, logits: Logits, novelty: Novelty) -> Signals:
    odds, distances = np.empty((2, len(part.y)))
    for block in blocks(len(part.y), len(prepared.encoder.features_)):
        features = prepared.features(part.rows[block])
        odds[block], distances[block] = -class_odds(logits(features), 0), novelty.score(features)
    return Signals(odds, distances, part.counts)


def _benign(part: Part) -> Part:
    return part.take(part.y == 0)
