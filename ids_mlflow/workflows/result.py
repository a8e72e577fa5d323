"""What an entry point returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from ids_mlflow._utils.guest import visit

if TYPE_CHECKING:
    import pandas as pd

    from ids_mlflow.detection.detector import Detector


@dataclass
class Result:
    """What a run has logged.

    Attributes
    ----------
    run_id : in MLflow
    metrics : by name, such as `test_accuracy`
    model_uri : of the model that was logged, if any
    tables : by name, such as a run's `per_class` or a comparison's `comparison`

    Examples
    --------
    >>> result = ids_mlflow.train(data=flows, method="boosting")  # doctest: +SKIP
    >>> result.predictions.query("truth != prediction")  # doctest: +SKIP
    >>> result.detector.predict(new_flows)  # doctest: +SKIP
    """

    run_id: str
    metrics: dict[str, float] = field(default_factory=dict)
    model_uri: str | None = None
    tables: "dict[str, pd.DataFrame]" = field(default_factory=dict, repr=False)
    # Millions of rows need not be held for a caller that does not ask.
    read_predictions: "Callable[[], pd.DataFrame] | None" = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, object]:
        """A detector does not pickle, and is fetched again when it is wanted."""
        state = vars(self) | {"read_predictions": None, "predictions": self.predictions}
        return {name: value for name, value in state.items() if name != "detector"}

    @cached_property
    def detector(self) -> "Detector | None":
        """The model that was logged or used. Its `predict` takes a DataFrame of raw flows."""
        from ids_mlflow.tracking.models import fetch_detector

        with visit:
            return fetch_detector(self.model_uri) if self.model_uri else None

    @cached_property
    def predictions(self) -> "pd.DataFrame | None":
        """A row per flow that was tested or scored."""
        return self.read_predictions() if self.read_predictions else None
