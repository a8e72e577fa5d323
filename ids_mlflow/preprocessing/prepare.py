"""Join the steps: clean, split, then encode and balance on the training rows alone."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ids_mlflow._utils import cache
from ids_mlflow._utils.parallel import blocks
from ids_mlflow.errors import DataError
from ids_mlflow.preprocessing import report, split
from ids_mlflow.preprocessing.balance import balance
from ids_mlflow.preprocessing.clean import SAMPLE_CELLS, Cleaned, clean, second_labels, unlisted
from ids_mlflow.preprocessing.duplicates import group_equal_rows
from ids_mlflow.preprocessing.encode import Encoder
from ids_mlflow.preprocessing.parts import choose_parts, without_attacks
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.preprocessing.split import PARTS
from ids_mlflow.preprocessing.table import Table
from ids_mlflow.schema.classes import BENIGN
from ids_mlflow.schema.labels import label_key
from ids_mlflow.schema.stated import Stated
from ids_mlflow.settings import PATHS, Settings
from ids_mlflow.stored.state import save_state, write_record

# Where the files lie does not matter: the table's name stands for what they hold.
_IRRELEVANT = ("recipe", *PATHS)
_REMOVED_BY = {"smote-enn": "edited out by smote-enn", "undersample": "undersampled in training"}


def prepare(table: Table, settings: Settings, stated: Stated, tested: bool = True) -> Prepared:
    """Unless the model is to be `tested`, no rows are set aside for that."""
    relevant = {k: v for k, v in settings.of("data").items() if k not in _IRRELEVANT}
    name = cache.name_of("prepared", table.folder.name, relevant, tested)
    return Prepared(
        table, cache.entry(name, partial(_build, table, settings, stated, tested), table.folder)
    )


def _build(table: Table, settings: Settings, stated: Stated, tested: bool, folder: Path) -> None:
    # Only training rows may show a second label, but without one other rows count as equal.
    disguised: dict[str, str] = {}
    while True:
        cleaned = clean(table, settings, stated, [*disguised])
        groups = group_equal_rows(table, cleaned.columns)
        parts, notes = choose_parts(table, cleaned, groups, settings, tested)
        suspects = [at for k, at in unlisted(table, cleaned.columns).items() if k not in table.kept]
        if not suspects or not (found := second_labels(table, parts["train"], suspects)):
            break
        disguised |= found
    if anomaly := settings.task == "anomaly":
        parts = without_attacks(parts, cleaned, tested)
    learnt = parts["train"]
    if settings.balance_first:
        learnt = Part.join(parts.values())
    flows, width = partial(table.flows, columns=cleaned.columns), len(cleaned.columns)
    encoder = Encoder(
        encoding=settings.encoding,
        scaling=settings.scaling,
        max_categories=settings.max_categories,
        clip=not anomaly,
    )
    encoder.fit(flows(learnt.rows[block]) for block in blocks(len(learnt.rows), width, 1 << 18))
    save_state(encoder, folder / "encoder")
    for name in ("val", "test"):
        parts[name] = _scorable(
            parts[name], name, lambda rows: encoder.unscorable(flows(rows)), cleaned
        )
    findings = report.describe_split(parts, cleaned.classes, groups)
    findings["notes"] = table.notes + cleaned.notes + notes
    del groups
    sample = learnt.sample(min(20_000, SAMPLE_CELLS // width))
    findings["giveaway_columns"] = report.giveaways(flows(sample.rows), sample.y > 0)
    table.release()

    balanced, synthetic = _balance(
        learnt, lambda rows: encoder.transform(flows(rows)), len(table), settings
    )
    np.save(folder / "synthetic.npy", synthetic)
    if reason := _REMOVED_BY.get(settings.balance):
        survivors = int(np.count_nonzero(balanced.rows < len(table)))
        cleaned.dropped[reason] = len(learnt.rows) - survivors
    if settings.balance_first:
        parts = _split_after_balancing(balanced, settings)
        balanced = parts["train"]

    parts, classes, trained = parts | {"balanced": balanced}, cleaned.classes, 2
    if not anomaly:  # whose model has both classes, though it learns from one
        parts, classes, trained = _trained_classes_first(parts, classes)
    for name, part in parts.items():
        part.save(folder, name)
    rules = cleaned.rules
    seen = {label_key(rules.spelt(table.labels[at])) for at in np.unique(table.label[learnt.rows])}
    about = {
        "columns": cleaned.columns,
        "classes": classes,
        "trained_classes": trained,
        "labels": rules.describe(table.labels) | _patterns(stated),
        "seen_labels": [label for label in table.labels if label_key(rules.spelt(label)) in seen],
        "renames": stated.renames,
        "validation_digest": _digest(table, parts["val"], classes),
        "report": {
            "layout": table.layout.name,
            "label_column": table.schema.label_column,
            "benign_labels": sorted(cleaned.benign_labels),
            "features": len(encoder.features_),
            "class_counts": report.count_classes(parts, classes),
            "untrained_classes": classes[trained:],
            "files": {name: report.files_of(table, parts[name]) for name in PARTS},
            "dropped_rows": dict(+cleaned.dropped),
            "left_out_columns": table.left_out | disguised,
            "constant_columns": report.constant_columns(encoder),
            "stray_words": table.stray_words,
            **findings,
        },
    }
    write_record("Prepared", folder / "prepared", about)


def _patterns(stated: Stated) -> dict[str, str]:
    """They are kept for the labels of later files."""
    said = dict.fromkeys(stated.benign, BENIGN)
    said |= {pattern: name for pattern, name in stated.schema.labels.items() if pattern not in said}
    return {pattern: name for pattern, name in said.items() if "*" in pattern}


def _scorable(
    part: Part, name: str, unscorable: Callable[[np.ndarray], dict[int, str]], cleaned: Cleaned
) -> Part:
    """Without the rows that the model will leave unscored, so that it reproduces the run."""
    notes = {
        block.start + at: note
        for block in blocks(len(part.rows), len(cleaned.columns))
        for at, note in unscorable(part.rows[block]).items()
    }
    if 2 * len(notes) > len(part.rows):
        raise DataError(
            f"{len(notes):,} of the {len(part.rows):,} {name} rows cannot be scored "
            f"({next(iter(notes.values()))}); write them as in training, or drop the column"
        )
    for at, note in notes.items():
        cleaned.dropped[f"unscored in {name} ({note.partition(':')[0]})"] += int(part.counts[at])
    return part.take(np.delete(np.arange(len(part.rows)), [*notes])) if notes else part


def _balance(
    part: Part, encode: Callable[[np.ndarray], np.ndarray], table_rows: int, settings: Settings
) -> tuple[Part, np.ndarray]:
    """The balanced part, and the synthetic rows, which it numbers on from the table's."""
    positions, y, synthetic = balance(
        part.y,
        lambda at: encode(part.rows[at]),
        settings.balance,
        settings.max_balanced_rows,
        settings.split_seed,
    )
    rows = np.concatenate([part.rows, table_rows + np.arange(len(synthetic))])[positions]
    return Part(rows, y, np.ones(len(rows), np.int32)), synthetic


def _split_after_balancing(balanced: Part, settings: Settings) -> dict[str, Part]:
    apart = np.arange(len(balanced.y))
    where = split.at_random(
        balanced.y, apart, settings.split_seed, True, settings.fold, settings.folds
    )
    return {name: balanced.take(where == number) for number, name in enumerate(PARTS)}


def _trained_classes_first(
    parts: dict[str, Part], classes: list[str]
) -> tuple[dict[str, Part], list[str], int]:
    """The parts renumbered, the classes that occur in them, and how many of those training has."""
    trained = np.bincount(parts["train"].y, minlength=len(classes)) > 0
    present = np.unique(np.concatenate([np.unique(part.y) for part in parts.values()]))
    order = present[np.argsort(~trained[present], kind="stable")]
    numbers = np.zeros(len(classes), np.int16)
    numbers[order] = np.arange(len(order))
    renumbered = {name: part._replace(y=numbers[part.y]) for name, part in parts.items()}
    return renumbered, [classes[at] for at in order], int(trained.sum())


def _digest(table: Table, val: Part, classes: list[str]) -> str:
    real = val.rows[val.rows < len(table)]
    rows = np.concatenate([table.file[real], table.row[real], val.y])
    return cache.digest(hashlib.sha256(rows.tobytes()).hexdigest(), classes[: val.y.max() + 1])
