"""The entry points and their own parameters, for the CLI, the Python functions and the docs."""

from dataclasses import dataclass, field, replace
from math import inf

from ids_mlflow.settings import PARAMETERS, STAGE_OF, STAGES
from ids_mlflow.settings.metrics import METRICS
from ids_mlflow.settings.parameter import Parameter
from ids_mlflow.settings.watch import WATCH


@dataclass(frozen=True)
class EntryPoint:
    help: str
    own: dict[str, Parameter] = field(default_factory=dict)
    stages: tuple[str, ...] = ()

    @property
    def parameters(self) -> dict[str, Parameter]:
        """Its own, then the settings of its stages."""
        shared = {name: PARAMETERS[name] for name in PARAMETERS if STAGE_OF[name] in self.stages}
        file = {"settings": _SETTINGS_FILE} if shared else {}
        return self.own | file | {name: p for name, p in shared.items() if name not in self.own}


_SETTINGS_FILE = Parameter("A run's id, or a YAML file of settings. Explicit ones win.")
_FROM_RUN = Parameter("The id of a preprocess or imaging run to go on from.")
_REGISTER = Parameter("Register the model under this name.")
_MODEL = Parameter("A model URI, such as models:/NAME@champion, or a run id.", required=True)
_METRIC = Parameter(
    "The validation metric to choose by.", default="macro_f1", choices=tuple(METRICS)
)
_WORKERS = {
    "workers": Parameter("Processes that share the cores.", int, 1, limits=(1, 1024)),
    "executor": Parameter("Where the workers run.", default="local", choices=("local", "ray")),
}
_LABELS = {
    name: replace(PARAMETERS[name], help=help)
    for name, help in {
        "schema": "What columns and labels mean, over the model's own schema.",
        "label_rules": PARAMETERS["label_rules"].help,
        "label": "The label column. Unset: the model's, else the obvious one.",
        "benign": "All the benign labels. Unset: the model's, and the usual words.",
        "label_map": "A YAML or CSV file that renames or drops labels, over the model's own.",
    }.items()
}

ENTRY_POINTS = {
    "preprocess": EntryPoint(
        "Read, clean, split, encode and balance; log a data report.",
        {"method": replace(PARAMETERS["method"], help="With recipe=paper, whose paper.")},
        STAGES[:1],
    ),
    "imaging": EntryPoint(
        "Fit a method; log sample images and the feature layout.",
        {
            "from_run": _FROM_RUN,
            "export": Parameter("Also write all images.", choices=("npz", "png")),
            "output": Parameter("The new or empty folder to export to.", default="images"),
        },
        STAGES[:2],
    ),
    "train": EntryPoint(
        "Run all stages; log metrics, figures and the model.",
        {"from_run": _FROM_RUN, "register": _REGISTER},
        STAGES,
    ),
    "compare": EntryPoint(
        "Train several methods, or a study's candidates, on the same rows and seeds.",
        {
            "config": Parameter("A study file, or the name of a shipped one."),
            "methods": replace(
                PARAMETERS["method"],
                help="Unset: the study's candidates, else all the built-in ones.",
                default=None,
                many=True,
            ),
            "reference": Parameter("What the others are tested against. Unset: the best."),
            "seeds": Parameter(
                "How many seeds, or a list of them: `7,` is seed 7. Unset: 3, or 1 with folds.",
                int,
                limits=(0, 2**32 - 1),
                many=True,
                counted=True,
            ),
            "folds": Parameter("Cross-validate over this many folds.", int, limits=(2, 100)),
            "metric": replace(
                _METRIC, help=f"{_METRIC.help} Unset: the study's, else macro_f1.", default=None
            ),
            **_WORKERS,
            "storage": Parameter(
                "The workers' database URL. Unset: $IDS_MLFLOW_STORAGE, else a temporary file."
            ),
        },
        STAGES,
    ),
    "sweep": EntryPoint(
        "Search settings with Optuna; log the winner as a model.",
        {
            "config": Parameter("A sweep file, or the name of a shipped one.", default="gabor"),
            "trials": Parameter(
                "In all, counting earlier ones. Unset: the file's.", int, limits=(1, inf)
            ),
            "minutes": Parameter("Start no new trial after this long.", float, limits=(0, inf)),
            **_WORKERS,
            "storage": Parameter(
                "Optuna's database URL. Unset: $IDS_MLFLOW_STORAGE, else sqlite:///optuna.db."
            ),
            "study": Parameter("The study's name. Unset: from the file and the data set."),
            "register": _REGISTER,
        },
        STAGES,
    ),
    "evaluate": EntryPoint(
        "Score a logged model on a labelled file.",
        {
            "model": _MODEL,
            "data": Parameter("Labelled flows: a file, folder or glob.", required=True),
            **_LABELS,
        },
    ),
    "predict": EntryPoint(
        "Score a file of flows.",
        {
            "model": _MODEL,
            "data": Parameter("Flows: a file, folder or glob, or `-`.", required=True),
            "schema": _LABELS["schema"],
            "output": Parameter(
                "The file to write. Its suffix chooses .csv, .jsonl (each also as .gz) "
                "or .parquet. `-` is standard output.",
                default="predictions.csv",
            ),
            "explain": Parameter(
                "Name the columns that weighed most for each flagged flow.", bool, False
            ),
        },
    ),
    "watch": EntryPoint("Follow a growing log, and write alerts.", {"model": _MODEL, **WATCH}),
    "calibrate": EntryPoint(
        "Reset a model's thresholds on a site's own benign flows.",
        {
            "model": _MODEL,
            "data": Parameter(
                "The site's flows. If they have labels, the benign ones are used.", required=True
            ),
            "false_alarm_rate": Parameter(
                "Unset: the model's, else 0.02.",
                float,
                limits=PARAMETERS["false_alarm_rate"].limits,
            ),
            **_LABELS,
            "register": _REGISTER,
        },
    ),
    "register": EntryPoint(
        "Register the best model of an experiment, sweep, comparison or run.",
        {
            "name": Parameter("The registered model's name.", required=True),
            "run": Parameter("The id of a run, sweep or comparison. Unset: the whole experiment."),
            "experiment": Parameter("The experiment's name. Unset: the current one."),
            "metric": _METRIC,
            "data": Parameter(
                "A labelled file on which to compare the newcomer with the champion."
            ),
            **_LABELS,
            "force": Parameter("Make the newcomer champion without a contest.", bool, False),
            "undo": Parameter("Give the alias back to the champion before this one.", bool, False),
        },
    ),
}
