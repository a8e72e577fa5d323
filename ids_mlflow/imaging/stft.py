"""The row's spectrogram as an image."""

from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ids_mlflow.imaging.base import Imager


class STFT(Imager):
    """The squared magnitude of the short-time Fourier transform: a row per frequency.

    As compared by Siddiqi and Pak, 2022. Windows are centred on every `hop`-th feature and the row
    is padded with zeros, as in `scipy.signal.stft`. Phase is lost, and with it each value's sign.

    Parameters
    ----------
    window : length of the periodic Hann window
    scale : "power", or "log" for its log1p

    >>> STFT(window=8, hop=2).fit_transform(np.ones((1, 40))).shape
    (1, 5, 21, 1)
    """

    def __init__(self, *, window: int = 8, hop: int = 2, scale: str = "log") -> None:
        self.window = window
        self.hop = hop
        self.scale = scale

    def _fit(self, X: np.ndarray) -> None:
        steps = np.arange(self.window)
        hann = 0.5 - 0.5 * np.cos(2 * np.pi * steps / self.window)
        waves = hann * np.exp(
            -2j * np.pi * np.outer(steps[: self.window // 2 + 1], steps) / self.window
        )
        self.waves_ = np.concatenate([waves.real, waves.imag]).astype(np.float32)
        self.shape_ = [len(waves), ceil((X.shape[1] - self.window % 2) / self.hop) + 1, 1]

    def _render(self, X: np.ndarray) -> np.ndarray:
        bins, frames, _ = self.shape_
        padded = np.pad(X, [(0, 0), (self.window // 2, self.window + self.hop)])
        windows = sliding_window_view(padded, self.window, axis=1)[:, :: self.hop][:, :frames]
        # Clipped, so that a value far out of range cannot overflow when squared.
        parts = np.square(
            np.clip(self.waves_ @ np.ascontiguousarray(windows.swapaxes(1, 2)), -1e18, 1e18)
        )
        power = parts[:, :bins] + parts[:, bins:]
        return np.log1p(power) if self.scale == "log" else power
