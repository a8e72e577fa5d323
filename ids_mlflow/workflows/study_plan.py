"""From a study to its cells, one for each training. What can be refused is refused here."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from ids_mlflow._utils import cache
from ids_mlflow._utils.console import say
from ids_mlflow._utils.places import absolute
from ids_mlflow.components import ANOMALY_METHOD, BUILT_IN
from ids_mlflow.datasets.source import Source
from ids_mlflow.detection.fit import check_trainable
from ids_mlflow.errors import DataError, SettingsError, listing, suggestion
from ids_mlflow.schema.reading import first_chunk
from ids_mlflow.schema.survey import known_field, label_candidates, layout_for
from ids_mlflow.settings import PATHS, STAGES, Settings, applicable, resolve
from ids_mlflow.settings.component_parameters import check_known
from ids_mlflow.settings.study import Study, Values, named_with
from ids_mlflow.workflows.stages import Stages, check_metric, data_name, settle, stated_in

EACH = ("each",)  # as `holdout`: every attack class in turn
_ROWS = Settings().rows().keys()


@dataclass(frozen=True)
class Cell:
    table: str
    candidate: str
    hidden: str  # the attack class that holdout=each hides from this training
    settings: Settings
    data_digest: str
    name: str

    @property
    def place(self) -> Values:
        names = {"table": self.table, "candidate": self.candidate, "hidden": self.hidden}
        return names | {name: getattr(self.settings, name) for name in ("method", "fold", "seed")}

    @property
    def key(self) -> str:
        return cache.digest(self.place)


@dataclass
class Plan:
    cells: list[Cell] = field(default_factory=list)
    stages: dict[str, Stages] = field(default_factory=dict)  # by table, of its first candidate
    shared: dict[str, Values] = field(default_factory=dict)  # by table, what its cells all have
    notes: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        """Equal for a command and its repetition."""
        return cache.digest(
            [stages.prepared.folder.name for stages in self.stages.values()],
            [(cell.key, cell.settings.of(*STAGES)) for cell in self.cells],
            [p.code.digest for cell in self.cells for p in cell.settings.plugins().values()],
        )


def plan_of(study: Study) -> Plan:
    plan, tables = Plan(), _tables(study)
    names = [*dict.fromkeys(name for _, candidates in tables.values() for name in candidates)]
    if study.reference not in (None, *names):
        remedy = suggestion(str(study.reference), names)
        raise SettingsError(f"reference: there is no candidate {study.reference!r}; {remedy}")
    for title, (shared, candidates) in tables.items():
        _add_table(plan, study, title, shared, candidates)
    return plan


def _tables(study: Study) -> dict[str, tuple[Values, dict[str, Values]]]:
    """By name, each table's settings and its candidates' own.

    A candidate that changes the rows cannot be paired with the others, so it gets another table.
    """
    tables: dict[str, tuple[Values, dict[str, Values]]] = {}
    variants = [v for name, entry in study.candidates.items() for v in entry.variants(name, _ROWS)]
    for title, values in (v for name, entry in study.tables.items() for v in entry.variants(name)):
        shared, chosen = study.fixed | values, []
        named = shared.get("dataset") or (None if shared.get("data") else "demo")
        title = title or data_name(Settings(dataset=named, data=shared.get("data")))
        for name, own in variants:
            if own.get("method") == ANOMALY_METHOD:
                own = {"task": "anomaly"} | own
            chosen.append(_checked(name, shared, own))
            moved = _moving_rows(shared, own, chosen[-1].rows().keys())
            table = tables.setdefault(named_with(title, moved), (shared | moved, {}))
            table[1][name] = own
        for role in BUILT_IN:
            check_known(shared, role, dict.fromkeys(getattr(each, role) for each in chosen))
    return tables


def _moving_rows(shared: Values, own: Values, deciding: Collection[str]) -> Values:
    """Those of a candidate's own settings that give it other rows than its table has."""
    shared, own = ({k: v for k, v in each.items() if k in deciding} for each in (shared, own))
    usual, wanted = resolve(shared), resolve(shared | own)
    return {k: v for k, v in own.items() if getattr(usual, k) != getattr(wanted, k)}


def _checked(name: str, shared: Values, own: Values) -> Settings:
    settings = resolve(applicable(shared | own))
    if unused := {k for k, v in own.items() if v is not None} - settings.relevant().keys():
        raise SettingsError(
            f"candidate {name}: method={settings.method} has no {listing(sorted(unused))}; "
            "leave that out, or give another method"
        )
    return settings


def _add_table(
    plan: Plan, study: Study, title: str, shared: Values, candidates: dict[str, Values]
) -> None:
    if study.folds:
        if shared.get("split", "random") != "random":
            raise SettingsError("folds are drawn at random; leave out split or folds")
        shared = shared | {"split": "random", "folds": study.folds}
    if each := shared.get("holdout") == EACH:
        shared = shared | {"holdout": ()}
    # A worker may start in another folder.
    shared |= {k: absolute(shared[k]) for k in PATHS if shared.get(k)}
    leader = next(iter(candidates.values()))
    first, source = settle(applicable(shared | leader))
    rows = first.rows()
    if first.test_data and (unshared := _not_in_test_files(first, source)):
        rows["drop"] = (*first.drop, *unshared)
        plan.notes.append(
            f"{title}: left out, as the test files lack them: {listing(unshared, 99)}."
        )
        say(plan.notes[-1])
    stages = Stages.of(resolve(applicable(shared | leader | rows)), source).announce()
    for own in candidates.values():
        check_trainable(stages.prepared, resolve(applicable(shared | own | rows)))
    check_metric(stages, study.metric)
    if first.leaky or stages.kept_labels:
        plan.notes.append(f"{title} is leaky, so its scores are inflated.")
    plan.stages[title], plan.shared[title] = stages, shared | rows

    holdouts = dict(_attack_classes(stages)) if each else {"": first.holdout}
    if each and len(holdouts) < 2:
        raise DataError(
            f"holdout=each needs two attack classes to hide in turn, and {title} has "
            f"{listing(holdouts) or 'none'} to train and test on; name labels, or give task=fine"
        )
    folds = range(study.folds) if study.folds else [first.fold]
    for hidden, fold, seed, name in product(holdouts, folds, study.seeds, candidates):
        varied = {"holdout": holdouts[hidden], "fold": fold, "seed": seed}
        settings = resolve(applicable(shared | candidates[name] | rows | varied))
        turn = (hidden and f" without {hidden}") + f", fold {fold}" * bool(study.folds)
        run_name = f"{name} on {title}{turn}, seed {seed}"
        plan.cells.append(Cell(title, name, hidden, settings, source.digest, run_name))


def _not_in_test_files(settings: Settings, source: Source) -> list[str]:
    """The training files' columns that could be features, and that a test file lacks."""
    said = stated_in(settings).schema
    heads = [(first_chunk(file, said), role) for file, role in source.flow_files()]
    names = {k: name for head, role in heads if role == "train" for k, name in head.names.items()}
    tests = [head.names for head, role in heads if role == "test" and not head.sparse]
    layout = layout_for(said, names)
    labels = label_candidates(names, said, layout)
    columns = [
        known_field(key, name, said, layout)
        for key, name in names.items()
        if key not in labels and any(key not in test for test in tests)
    ]
    return [c.name for c in columns if c.is_feature or c.role is c.feature is None]


def _attack_classes(stages: Stages) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Those that can be hidden and then tested on, each with the `holdout` that hides it."""
    settings, prepared = stages.settings, stages.prepared
    by_name = settings.task in ("multiclass", "fine")
    if not by_name:  # its one attack class stands for all the families
        prepared = Stages.of(
            resolve(settings.rows() | {"task": "multiclass", "contamination": 0}), stages.source
        ).prepared
    table, parts = prepared.table, (prepared.train, prepared.val, prepared.test)
    for number, name in enumerate(prepared.trained_classes[1:], 1):
        if settings.split == "random" or (prepared.test.y == number).any():
            rows = np.concatenate([part.rows[part.y == number] for part in parts])
            labels = [table.labels[at] for at in np.unique(table.label[rows[rows < len(table)]])]
            # A name that is both a label and a class would hide only that label.
            is_clear = name.casefold() not in map(str.casefold, table.labels)
            yield name, (name,) if by_name and is_clear else (*labels,)
