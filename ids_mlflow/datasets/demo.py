"""Synthetic flows in the shape of KDD's, for trying everything without a download."""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from ids_mlflow.datasets.dataset import Dataset
from ids_mlflow.schema.layout import layout_named

DEMO = Dataset(
    name="demo",
    source="synthetic, generated from a seed",
    licence="Apache-2.0",
    layout="kdd",
    synthetic=True,
)

TRAIN_SHARES = {
    "normal": 0.55,
    "neptune": 0.24,
    "smurf": 0.08,
    "satan": 0.05,
    "ipsweep": 0.04,
    "guess_passwd": 0.02,
    "warezclient": 0.015,
    "buffer_overflow": 0.005,
}
TEST_SHARES = {**TRAIN_SHARES, "mscan": 0.1}
_WORDS = {
    "protocol_type": ["tcp", "udp", "icmp"],
    "service": "http smtp ftp ftp_data telnet domain_u private ecr_i finger ssh other".split(),
    "flag": ["SF", "S0", "REJ", "RSTO", "SH"],
}
_YES_OR_NO = ("land", "logged_in", "root_shell", "is_host_login", "is_guest_login")
_LOOKALIKES = 0.01  # the share of attacks that are drawn like normal flows


def generate(rows: int, shares: dict[str, float] = TRAIN_SHARES, seed: int = 0) -> pd.DataFrame:
    """Imbalanced, heavy-tailed flows whose classes overlap.

    >>> generate(100).shape
    (100, 42)
    """
    rng = np.random.default_rng(seed)
    labels, weights = np.array(list(shares)), np.array(list(shares.values()))
    drawn = rng.choice(len(labels), rows, p=weights / weights.sum())
    centres = np.stack([_centre(label) for label in labels])[drawn]
    centres[rng.random(rows) < _LOOKALIKES] = _centre("normal")
    latent = centres + rng.normal(size=centres.shape)
    flows = {name: _observe(name, latent[:, at]) for at, name in enumerate(_columns())}
    return pd.DataFrame({**flows, "label": labels[drawn]})


def write(folder: Path) -> None:
    generate(20_000, TRAIN_SHARES, seed=0).to_csv(folder / "train.csv", index=False)
    generate(5_000, TEST_SHARES, seed=1).to_csv(folder / "test.csv", index=False)


def _columns() -> list[str]:
    return layout_named(DEMO.layout).features


def _centre(label: str) -> np.ndarray:
    """An attack differs from normal traffic in some features, the same ones for every seed."""
    rng = np.random.default_rng(zlib.crc32(label.encode()))
    shifts = rng.normal(0, 2.2, len(_columns())) * (rng.random(len(_columns())) < 0.3)
    return shifts * (label != "normal")


def _observe(name: str, latent: np.ndarray) -> np.ndarray:
    share = 1 / (1 + np.exp(-latent))
    if name in _WORDS:
        return np.array(_WORDS[name])[(share**2 * len(_WORDS[name])).astype(int)]
    if name.endswith("rate"):
        return share.round(2)
    if name.endswith("count"):
        return (share * 255).astype(int)
    if name in _YES_OR_NO:
        return (latent > 1.5).astype(int)
    return np.exp(6 + 1.5 * latent if name.endswith("bytes") else latent - 1).astype(np.int64)
