"""A multi-layer perceptron."""

import warnings
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from ids_mlflow.classifiers.tabular import Tabular
from ids_mlflow.settings.parameter import Parameter


class MLP(Tabular):
    """scikit-learn's, with ReLU, kept as its weights.

    Attributes
    ----------
    widths_ : of each layer, from the features to the logits
    weights_ : layer after layer, a matrix whose last row is the bias, flattened
    """

    PARAMETERS: ClassVar = {
        "hidden_layer_sizes": Parameter(
            "Units per hidden layer.", int, (128, 64), limits=(1, 8192), many=True
        ),
        "max_iter": Parameter("Epochs at most.", int, 40, limits=(1, 10_000)),
        "learning_rate_init": Parameter("Adam's.", float, 0.001, limits=(1e-7, 1)),
        "alpha": Parameter("The L2 penalty.", float, 0.0001, limits=(0, 100)),
    }

    def _fit(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int, **parameters: Any
    ) -> None:
        from sklearn.neural_network import MLPClassifier

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Stochastic Optimizer|Got `batch_size`")
            # It takes Ctrl-C for a request to stop early and carry on.
            warnings.filterwarnings("error", "Training interrupted by user")
            # Repeats suit small batches better than heavy weights do.
            model = MLPClassifier(random_state=seed, **parameters).fit(
                X.repeat(weights, axis=0), y.repeat(weights)
            )
        layers = [np.vstack(pair) for pair in zip(model.coefs_, model.intercepts_, strict=True)]
        if layers[-1].shape[1] == 1:  # of two classes, it has only the second's log odds
            layers[-1] = np.pad(layers[-1], [(0, 0), (1, 0)])
        self.widths_ = [X.shape[1], *(layer.shape[1] for layer in layers)]
        self.weights_ = np.concatenate([layer.ravel() for layer in layers])

    def _logits(self, X: np.ndarray) -> np.ndarray:
        start = 0
        for inputs, outputs in pairwise(self.widths_):
            layer = self.weights_[start:][: (inputs + 1) * outputs].reshape(-1, outputs)
            X = (np.maximum(X, 0) if start else X) @ layer[:-1] + layer[-1]
            start += layer.size
        return X
