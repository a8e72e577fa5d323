"""What the users of a detector rely on, and whether another one would give them that."""

from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.errors import listing
from ids_mlflow.schema.labels import label_key


def broken_promise(new: Detector, old: Detector) -> str | None:
    """Why `new` cannot stand in for the champion `old`, whatever its scores."""
    truth = Labelling.of(old)
    if DATASETS[new.origin.dataset].synthetic and not DATASETS[old.origin.dataset].synthetic:
        return "it was trained on synthetic flows, and the champion on real ones"
    if further := [name for key, name in new.needed.items() if key not in old.encoder.keys_]:
        return f"it needs the columns {listing(further)}, which the champion does not"
    if (exporter := old.origin.schema.exporter) not in (None, new.origin.schema.exporter):
        return f"it does not take the captures that the champion does, through {exporter}"
    rate, promised = new.rule.false_alarm_rate, old.rule.false_alarm_rate
    if promised and not (rate and rate <= promised):
        return f"its false_alarm_rate is {rate or 'unset'}, and the champion's {promised}"
    if new.origin.task != old.origin.task:
        return f"its task is {new.origin.task}, and the champion's {old.origin.task}"
    labels = new.origin.seen_labels
    benign = [
        x
        for x, name in zip(labels, Labelling.of(new).classes_of(labels), strict=True)
        if name == new.classes[0]
    ]
    if excused := _attacks_among(benign, truth):
        return f"it takes {listing(excused)} for benign, and the champion for an attack"
    classes = set(map(label_key, new.classes))
    if lacking := [name for name in old.classes if label_key(name) not in classes]:
        return f"it lacks the champion's classes {listing(lacking)}"
    return None


def _attacks_among(labels: list[str], truth: Labelling) -> list[str]:
    """A label that means nothing to the champion may be another site's word for benign."""
    return [
        label
        for label, name in zip(labels, truth.classes_of(labels), strict=True)
        if truth.is_familiar(label) and name not in (None, truth.classes[0])
    ]
