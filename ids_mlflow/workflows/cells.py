"""Train a study's cells: in this process, or shared out to a sweep's workers."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from ids_mlflow._utils.console import say
from ids_mlflow._utils.plaintext import without_passwords
from ids_mlflow.datasets.source import Source
from ids_mlflow.tracking.runs import OUTAGES, tracked
from ids_mlflow.workflows.stages import Stages
from ids_mlflow.workflows.study_plan import Cell
from ids_mlflow.workflows.training_run import train_and_log
from ids_mlflow.workflows.worker import join_in

CELL_TAG = "ids.cell"


@dataclass
class Batch:
    """The cells that are left to do. What is done is known from the child runs alone."""

    cells: list[Cell]
    parent: str
    tracking_uri: str
    sources: dict[str, Source] = field(default_factory=dict)  # by table, on this machine

    def run(self) -> None:
        for at in range(len(self.cells)):
            self._train(at)

    def share_out(self, workers: int, executor: str, storage: str) -> None:
        """Through an Optuna study, which reruns a lost worker's cell and lasts for this call."""
        import optuna

        from ids_mlflow.search.study import open_storage
        from ids_mlflow.search.workers import run_workers

        name, opened = f"compare/{self.parent}/{secrets.token_hex(4)}", open_storage(storage)
        optuna.create_study(storage=opened, study_name=name)
        elsewhere = Batch(self.cells, self.parent, self.tracking_uri)
        run_workers(partial(elsewhere._work, storage, name), workers, executor)
        self._work(storage, name)  # only what lost workers have left
        optuna.delete_study(study_name=name, storage=opened)

    def _work(self, storage: str, name: str) -> None:
        import optuna

        from ids_mlflow.search.study import fill, open_storage

        for cell in self.cells:
            if cell.table not in self.sources:
                rows = cell.settings.rows()
                self.sources[cell.table] = join_in(self.tracking_uri, rows, cell.data_digest)

        def objective(trial: optuna.Trial, slot: int) -> float:
            self._train(slot, partial(trial.set_user_attr, "run_id"))
            return 0.0

        queue = optuna.load_study(study_name=name, storage=open_storage(storage))
        fill(queue, len(self.cells), objective)

    def _train(self, at: int, on_start: Callable[[str], object] = lambda _: None) -> None:
        cell = self.cells[at]
        try:
            with tracked("train", cell.name, self.parent) as run:
                on_start(run.id)
                run.tags({CELL_TAG: cell.key})
                run.params({"candidate": cell.candidate, "table": cell.table})
                stages = Stages.of(cell.settings, self.sources[cell.table]).with_imager()
                metrics = train_and_log(run, stages, quiet=True).metrics
            result = f"validation accuracy {metrics['val_accuracy']:.4f}"
        except OUTAGES:
            raise
        except Exception as error:  # the run holds it, and the study goes on
            result = without_passwords(f"failed ({error})")
        say(f"{at + 1}/{len(self.cells)} {cell.name}: {result}")
