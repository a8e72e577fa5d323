"""What MLflow loads: the detector behind the pyfunc interface."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.storage import load_detector
from ids_mlflow.errors import DataError


class DetectorModel:
    def __init__(self, detector: Detector) -> None:
        self.detector = detector

    def get_raw_model(self) -> Detector:
        return self.detector

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> np.ndarray | pd.DataFrame:
        """Class names; with the parameter `details` or `explain`, a table with scores."""
        options = params or {}
        if isinstance(data, dict):  # columns, or the cells of one flow
            data = {name: np.atleast_1d(cells) for name, cells in data.items()} or [{}]
        try:
            frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)
            if not any(options.values()):
                return self.detector.predict_columns(frame)["prediction"]
            answers = self.detector.predict(frame, options.get("explain", False))
        except DataError as error:  # which a server turns into status 400 and this message
            raise MlflowException.invalid_parameter_value(str(error)) from error
        # A server writes a missing value of this type as null, but NaN as NaN, which is no JSON.
        scores = answers["attack_score"].to_numpy()
        answers["attack_score"] = pd.arrays.FloatingArray(scores, np.isnan(scores))
        return answers


def _load_pyfunc(path: str) -> DetectorModel:
    return DetectorModel(load_detector(Path(path)))
