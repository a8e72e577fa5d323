"""Run an exported network with LiteRT."""

import threading
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from ids_mlflow._utils.console import muted

_PIXELS_PER_BATCH = 1 << 15  # small enough for the feature maps to stay in the processor's cache


class Runtime:
    """Images to logits. Any number of threads may call it; each gets interpreters of its own."""

    def __init__(self, flatbuffer: bytes) -> None:
        self.flatbuffer = flatbuffer
        self._per_thread = threading.local()
        with muted():  # the first interpreter announces itself
            interpreter = Interpreter(model_content=flatbuffer)
            interpreter.allocate_tensors()
        (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
        self._input, self._output = source["index"], result["index"]
        self._shape, self._classes = tuple(source["shape"][1:]), result["shape"][1]
        self._batch = max(1, _PIXELS_PER_BATCH // int(np.prod(self._shape)))

    def __call__(self, images: np.ndarray) -> np.ndarray:
        logits = np.empty((len(images), self._classes), np.float32)
        # Resizing an interpreter is slow, so a short batch is run at full size or row by row.
        size = self._batch if len(images) > self._batch // 4 else 1
        interpreter = self._interpreter(size)
        for start in range(0, len(images), size):
            batch = images[start : start + size]
            interpreter.tensor(self._input)()[: len(batch)] = batch
            interpreter.invoke()
            logits[start : start + size] = interpreter.get_tensor(self._output)[: len(batch)]
        return logits

    def _interpreter(self, size: int) -> Any:
        interpreters = vars(self._per_thread).setdefault("by_size", {})
        if size not in interpreters:
            interpreter = Interpreter(model_content=self.flatbuffer, num_threads=1)
            interpreter.resize_tensor_input(self._input, (size, *self._shape))
            interpreter.allocate_tensors()
            interpreter.tensor(self._input)().fill(0)
            interpreters[size] = interpreter
        return interpreters[size]
