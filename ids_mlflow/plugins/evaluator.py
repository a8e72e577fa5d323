"""`mlflow.models.evaluate(..., evaluators="ids")`: our metrics and figures for any classifier.

`evaluator_config` may give `benign` (the benign label, where it is not obvious) and `prefix`.
"""

import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlflow.models.evaluation import EvaluationResult, ModelEvaluator

if TYPE_CHECKING:
    from ids_mlflow.evaluation.outcome import Outcome
    from ids_mlflow.reporting.errors_table import OwnColumns
    from ids_mlflow.tracking.runs import Run


class IdsEvaluator(ModelEvaluator):
    @classmethod
    def can_evaluate(cls, *, model_type: str | None, evaluator_config: Any, **_: Any) -> bool:
        """Only when named, or we would take part in other projects' evaluations."""
        from ids_mlflow.tracking.internals import is_offered_to_all_evaluators

        return model_type == "classifier" and not is_offered_to_all_evaluators()

    def evaluate(
        self,
        *,
        dataset: Any,
        run_id: str,
        evaluator_config: dict[str, Any],
        model: Any = None,
        model_id: str | None = None,
        **_: Any,
    ) -> EvaluationResult:
        import numpy as np
        import pandas as pd
        from mlflow.models.evaluation.artifacts import ImageEvaluationArtifact

        from ids_mlflow.detection.batches import say_counts
        from ids_mlflow.evaluation.classifiers import outcome_of
        from ids_mlflow.tracking.runs import Run
        from ids_mlflow.tracking.store import client, get_run

        prefix = evaluator_config.get("prefix", "")
        outcome, dropped, unscored = outcome_of(
            dataset.labels_data,
            dataset.features_data,
            model,
            dataset.predictions_data,
            evaluator_config.get("benign"),
        )
        say_counts("Dropped rows", dropped)
        say_counts("Unscored, and left out", unscored)
        counts = {
            f"{prefix}rows/dropped": dropped.total(),
            f"{prefix}rows/unscored": unscored.total(),
        }

        def own_columns(positions: np.ndarray) -> pd.DataFrame:
            rows = np.asarray(outcome.details["row"])[positions] - 1
            return pd.DataFrame(dataset.features_data).iloc[rows]

        root = get_run(run_id).info.artifact_uri
        with tempfile.TemporaryDirectory() as folder:
            run = Run(run_id, Path(folder))
            run.metrics(counts)
            metrics = self.report(run, outcome, prefix, True, model_id, own_columns) | counts
            client().log_artifacts(run_id, folder)
            artifacts = {
                prefix + path.stem: ImageEvaluationArtifact(
                    f"{root}/{path.relative_to(folder).as_posix()}"
                )
                for path in Path(folder).rglob("*.png")
            }
        return EvaluationResult(metrics, artifacts, run_id)

    @staticmethod
    def report(
        run: "Run",
        outcome: "Outcome",
        prefix: str,
        rows: bool = False,
        model_id: str | None = None,
        own_columns: "OwnColumns | None" = None,
    ) -> dict[str, float]:
        """Log an outcome. This project's own runs come in here, since they have theirs already."""
        from ids_mlflow.evaluation.metrics import all_metrics
        from ids_mlflow.reporting.errors_table import write_errors
        from ids_mlflow.reporting.predictions import write_predictions
        from ids_mlflow.reporting.score_figures import draw_outcome

        metrics = all_metrics(outcome, prefix)
        run.metrics(metrics, model_id=model_id)
        folder = run.subfolder(prefix.strip("_./") or "ids")
        draw_outcome(folder, outcome)
        if rows:
            write_predictions(folder / "predictions", outcome)
            write_errors(folder / "errors.csv", outcome, own_columns)
            # The UI's Compare page lists no folders.
            shutil.copy(
                folder / "confusion_counts.png", run.folder / f"{folder.name}_confusion.png"
            )
        return metrics
