"""Join the steps: clean, split, then encode and balance on the training rows alone."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np

from ids_mlflow import cache
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.classes import Renames, read_label_map
from ids_mlflow.datasets.table import Table
from ids_mlflow.errors import DataError, listing
from ids_mlflow.parallel import blocks
from ids_mlflow.preprocessing import report, split
from ids_mlflow.preprocessing.balance import balance
from ids_mlflow.preprocessing.clean import SAMPLE_CELLS, Cleaned, clean, held_out_rows
from ids_mlflow.preprocessing.duplicates import distinct_rows, group_equal_rows
from ids_mlflow.preprocessing.encode import Encoder
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.preprocessing.split import PARTS, TEST, TRAIN, VAL
from ids_mlflow.settings import Settings
from ids_mlflow.state import save_state, write_json

# Where the files lie does not matter: the table's name stands for their content.
_NO_BEARING = ("recipe", "data", "val_data", "test_data", "label_map")
MIN_TRAINING_ROWS = 30


def prepare(table: Table, settings: Settings, renames: Renames | None = None) -> Prepared:
    renames = read_label_map(settings.label_map) if renames is None else renames
    bearing = {k: v for k, v in settings.of("data").items() if k not in _NO_BEARING}
    name = cache.name_of("prepared", table.folder.name, bearing, renames)
    return Prepared(table, cache.entry(name, partial(_build, table, settings, renames)))


def _build(table: Table, settings: Settings, renames: Renames, folder: Path) -> None:
    cleaned = clean(table, settings, renames)
    groups = group_equal_rows(table, cleaned.columns)
    parts = _split(table, cleaned, groups, settings)
    findings = report.describe_split(parts, cleaned.classes, groups)
    del groups

    fitted_on = parts["train"]
    if settings.balance_first:
        fitted_on = Part(*map(np.concatenate, zip(*parts.values(), strict=True)))
    encoder = Encoder(
        encoding=settings.encoding, scaling=settings.scaling, max_categories=settings.max_categories
    )
    flows = partial(table.flows, columns=cleaned.columns)
    encoder.fit(
        flows(fitted_on.rows[b]) for b in blocks(len(fitted_on.rows), len(cleaned.columns), 1 << 18)
    )
    sample = fitted_on.sample(min(20_000, SAMPLE_CELLS // len(cleaned.columns)))
    findings["giveaway_columns"] = report.giveaways(flows(sample.rows), sample.y > 0)
    findings["constant_columns"] = [
        name
        for name, low, high, words in zip(
            encoder.names_, encoder.low_, encoder.high_, encoder.categories_, strict=True
        )
        if (low == high if words is None else len(words) == 1)
    ]

    table.release()
    positions, y, synthetic = balance(
        fitted_on.y,
        lambda at: encoder.transform(flows(fitted_on.rows[at])),
        settings.balance,
        settings.max_balanced_rows,
        settings.split_seed,
    )
    rows = np.concatenate([fitted_on.rows, len(table) + np.arange(len(synthetic))])[positions]
    parts["balanced"] = balanced = Part(rows, y, np.ones(len(rows), np.int32))
    if settings.balance == "smote-enn":
        kept = np.count_nonzero(rows < len(table))
        cleaned.dropped["edited out by smote-enn"] = len(fitted_on.rows) - int(kept)
    if settings.balance_first:
        where = split.at_random(
            y, np.arange(len(y)), settings.split_seed, True, settings.fold, settings.folds
        )
        parts = {name: balanced.take(where == number) for number, name in enumerate(PARTS)}
        parts["balanced"] = parts["train"]

    # The classes that training has come first, in their order.
    trained = np.bincount(parts["train"].y, minlength=len(cleaned.classes)) > 0
    present = np.unique(np.concatenate([np.unique(part.y) for part in parts.values()]))
    order = present[np.argsort(~trained[present], kind="stable")]
    classes = [cleaned.classes[at] for at in order]
    renumbered = np.zeros(len(cleaned.classes), np.int16)
    renumbered[order] = np.arange(len(order))
    parts = {name: part._replace(y=renumbered[part.y]) for name, part in parts.items()}
    for name, part in parts.items():
        part.save(folder, name)
    np.save(folder / "synthetic.npy", synthetic)
    save_state(encoder, folder / "encoder")
    about = {
        "columns": cleaned.columns,
        "classes": classes,
        "trained_classes": int(trained.sum()),
        "benign_labels": cleaned.benign_labels,
        "seen_labels": [table.labels[at] for at in np.unique(table.label[fitted_on.rows])],
        "renames": renames,
        "validation_digest": _digest(table, parts["val"], classes),
        "report": {
            "label_column": table.label_column,
            "features": len(encoder.features_),
            "class_counts": report.count_classes(parts, classes),
            "untrained_classes": classes[trained.sum() :],
            "files": {
                name: [table.files[at] for at in np.unique(table.file[rows[rows < len(table)]])]
                for name, (rows, _, _) in parts.items()
                if name in PARTS
            },
            "dropped_rows": dict(+cleaned.dropped),
            "left_out_columns": cleaned.left_out,
            "stray_words": table.stray_words,
            **findings,
        },
    }
    write_json(folder / "prepared.json", about)


def _split(
    table: Table, cleaned: Cleaned, groups: np.ndarray, settings: Settings
) -> dict[str, Part]:
    y = cleaned.y
    where = np.array([PARTS.index(role) for role in table.roles], np.int8)[table.file]
    with_val, with_test = "val" not in table.roles, "test" not in table.roles
    if settings.split == "time":
        times = table.times()
        cleaned.drop((where == TRAIN) & np.isnan(times), "no time")
    free = np.flatnonzero((where == TRAIN) & (y >= 0))
    if settings.split == "time":
        where[free] = split.by_time(times[free], with_val, with_test)
    elif settings.split == "file":
        turns = [DATASETS[table.dataset].turn_of(name) for name in table.files]
        places = np.argsort(np.argsort(turns, kind="stable"))
        where[free] = split.by_file(places[table.file[free]], with_val, with_test)
    else:
        together = free if settings.keep_duplicates else groups[free]
        fold = settings.fold if with_test else None
        where[free] = split.at_random(
            y[free], together, settings.split_seed, with_val, fold, settings.folds
        )

    if settings.holdout:
        held = held_out_rows(table, cleaned, settings.holdout)
        if settings.split == "random":
            where[np.isin(groups, groups[held])] = TEST
        cleaned.drop(held & (where != TEST), "held out")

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
    _check(parts, cleaned.classes)
    return parts


def _check(parts: dict[str, Part], classes: list[str]) -> None:
    sizes = {name: len(part.rows) for name, part in parts.items()}
    if sizes["train"] < MIN_TRAINING_ROWS or not all(sizes.values()):
        counts = ", ".join(f"{size} to {name}" for name, size in sizes.items())
        raise DataError(f"too few distinct rows ({counts}); give more flows")
    trained = np.unique(parts["train"].y)
    if len(trained) < 2 or trained[0] != 0:
        raise DataError(
            f"the training part has only {listing(classes[at] for at in trained)}, "
            "and needs benign "
            "flows and attacks; give more flows or choose another split"
        )


def _digest(table: Table, val: Part, classes: list[str]) -> str:
    real = val.rows[val.rows < len(table)]
    rows = np.concatenate([table.file[real], table.row[real], val.y])
    return cache.digest(hashlib.sha256(rows.tobytes()).hexdigest(), classes[: val.y.max() + 1])
