"""Have a release write a small store, and pack it for test_frozen.py.

    PYTHONPATH=<a checkout of the release> python tests/frozen/freeze.py format1.tar.xz

Run it once for each released format. An archive is never made again: it stands for users' files.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

SMALL = {"epochs": 2, "min_steps": 40, "dense_widths": "16,8", "learning_rate": 0.01}
OWN = {"data": "own.csv", **SMALL}
KDD = {"data": "kdd.csv", **SMALL}
MODELS = {
    **{m: {"method": m, **OWN} for m in "deepinsight pad square gray rgb fft stft igtd".split()},
    "gabor": KDD,
    "paper gabor": {"recipe": "paper", **OWN},
    "paper pad": {"recipe": "paper", "method": "pad", **KDD},
    "paper square": {"recipe": "paper", "method": "square", **KDD},
    "costs": {"decision": "cost", "method": "gray", **KDD},
    "rate": {"false_alarm_rate": 0.05, **OWN},
}
SWEEP = {"search": {"gabor_sigma": {"low": 0.3, "high": 2}}, "finalists": 1, "seeds": 1}


def write_flows():
    import numpy as np
    import pandas as pd

    from ids_mlflow.datasets import demo

    def own(rows, seed):
        rng = np.random.default_rng(seed)
        label = rng.choice(["Benign", "DoS", "Scan"], rows, p=[0.6, 0.3, 0.1])
        shift = 600 * (label == "DoS") + 9000 * (label == "Scan")
        columns = {
            "duration": np.where(rng.random(rows) < 0.1, np.nan, rng.exponential(3, rows).round(3)),
            "bytes": rng.integers(100, 999, rows) + shift,
            "jitter": rng.normal(0, 5, rows).round(2),
            # Two spellings of one number, which this format may hold as two categories.
            "proto": rng.choice(["tcp", "udp", "icmp", "sctp", "gre", "esp", "01", "1.0"], rows),
        }
        return pd.DataFrame(columns | {"label": label})

    own(900, 0).to_csv("own.csv", index=False)
    own(120, 1).to_csv("own_new.csv", index=False)
    demo.generate(900).to_csv("kdd.csv", index=False)
    demo.generate(120, demo.TEST_SHARES, seed=1).to_csv("kdd_new.csv", index=False)


def write_store():
    import optuna
    import pandas as pd

    import ids_mlflow

    runs = {name: ids_mlflow.train(**given) for name, given in MODELS.items()}
    runs["calibrated"] = ids_mlflow.calibrate(model=runs["pad"].model_uri, data="own.csv")
    ids_mlflow.register(name="ids", run=runs["rate"].run_id)
    models = {}
    for name, result in runs.items():
        data = MODELS.get(name, OWN)["data"].replace(".csv", "_new.csv")
        ids_mlflow.predict(model=result.model_uri, data=data, output="said.csv")
        answers = pd.read_csv("said.csv").to_dict("list")
        models[name] = {"run": result.run_id, "uri": result.model_uri, "data": data, **answers}
    imaging = ids_mlflow.imaging(data="own.csv", method="gabor").run_id
    Path("index.json").write_text(json.dumps({"models": models, "imaging": imaging}))

    Path("sweep.yaml").write_text(json.dumps(SWEEP | {"fixed": SMALL}))
    command = "-m ids_mlflow sweep --config sweep.yaml --data own.csv --study half --trials 99"
    sweep = subprocess.Popen([sys.executable, *command.split()])
    done = 0
    while done < 3:
        time.sleep(0.3)
        if Path("optuna.db").exists() and time.time() > Path("sweep.yaml").stat().st_mtime + 15:
            trials = optuna.load_study(study_name="half", storage="sqlite:///optuna.db").trials
            done = sum(trial.state.is_finished() for trial in trials)
    sweep.terminate()
    sweep.wait()


def pack(root, archive):
    """Less the figures, the models' copies of the code, and all that tells of this machine."""
    for name in ("mlflow", "optuna"):
        with sqlite3.connect(f"{name}.db") as database:
            if name == "mlflow":
                for table in ("tags", "logged_model_tags"):
                    key = "key" if table == "tags" else "tag_key"
                    for start in ("mlflow.source", "mlflow.user", "ids.hardware", "ids.worker"):
                        database.execute(f"DELETE FROM {table} WHERE {key} LIKE '{start}%'")
                database.execute("UPDATE runs SET user_id = ''")
            Path(f"{name}.sql").write_text("\n".join(database.iterdump()))
    for path in [*root.glob("*.db*"), *root.rglob("*.png"), root / "said.csv"]:
        path.unlink()
    for path in [*root.rglob("code/ids_mlflow"), root / "cache"]:
        shutil.rmtree(path)
    for path in root.rglob("*"):
        if re.search(r"MLmodel$|\.(sql|yaml)$|stages\.json$", path.name):
            path.write_text(path.read_text().replace(str(root), "{root}"))

    def anonymous(entry):
        return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(archive, "w:xz") as packed:
        packed.add(root, ".", filter=anonymous)


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(IDS_MLFLOW_CACHE=f"{folder}/cache", MLFLOW_DISABLE_TELEMETRY="true")
        write_flows()
        write_store()
        pack(Path(folder), target)
