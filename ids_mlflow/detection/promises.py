"""What the users of a detector rely on, and whether another one would give them that."""

from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.errors import listing
from ids_mlflow.schema.labels import label_key


def broken_promise(new: Detector, old: Detector) -> str | None:
    """Why `new` cannot stand in for the champion `old`, whatever its scores."""
    truth = Labelling.of(old)
    if Labelling.of(new).dataset.synthetic and not truth.dataset.synthetic:
        return "it was trained on synthetic flows, and the champion on real ones"
    columns = zip(new.encoder.keys_, new.encoder.names_, strict=True)
    if further := [name for key, name in columns if key not in old.encoder.keys_]:
        return f"it needs the columns {listing(further)}, which the champion does not"
    rate, promised = new.rule.false_alarm_rate, old.rule.false_alarm_rate
    if promised and not (rate and rate <= promised):
        return f"its false_alarm_rate is {rate or 'unset'}, and the champion's {promised}"
    if new.origin.task != old.origin.task:
        return f"its task is {new.origin.task}, and the champion's {old.origin.task}"
    if excused := _attacks_among(new.origin.benign_labels, truth):
        return f"it takes {listing(excused)} for benign, and the champion for an attack"
    classes = set(map(label_key, new.classes))
    if lacking := [name for name in old.classes if label_key(name) not in classes]:
        return f"it lacks the champion's classes {listing(lacking)}"
    return None


def _attacks_among(labels: list[str], truth: Labelling) -> list[str]:
    """A label that means nothing to the champion may be another site's word for benign."""
    known = {*map(label_key, truth.origin.seen_labels), *truth.dataset.families}
    known |= {*truth.origin.renames, *map(label_key, truth.classes)}
    return [
        label
        for label, name in zip(labels, truth.classes_of(labels), strict=True)
        if label_key(label) in known and name not in (None, truth.classes[0])
    ]
