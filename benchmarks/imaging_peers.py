"""Runs in the peers' own environment: `python imaging_peers.py rows.npy` prints their seconds."""

import json
import sys
import tempfile
import timeit
from contextlib import chdir

import numpy as np
import pandas as pd
from pyDeepInsight import ImageTransformer
from TINTOlib.deepInsight import DeepInsight
from TINTOlib.igtd import IGTD

X = np.load(sys.argv[1])
few = pd.DataFrame(X[:2000]).add_prefix("f").assign(label=np.arange(2000) % 2)
WORK = {
    "pyDeepInsight": lambda: (
        ImageTransformer("kpca", "lsa", 12).fit(X).transform(X, img_format="scalar")
    ),
    "TINTOlib DeepInsight": lambda: DeepInsight(12, problem="classification").fit_transform(
        few, "a"
    ),
    "TINTOlib IGTD": lambda: IGTD(problem="classification", scale=[12, 12]).fit_transform(few, "b"),
}
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    seconds = {name: min(timeit.repeat(work, number=1, repeat=3)) for name, work in WORK.items()}
print("\n" + json.dumps(seconds))
