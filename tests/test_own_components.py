"""Users' methods and networks: found, checked, bundled, trained and scored without their module."""

import re
import shutil
import sys
import threading
from functools import partial
from pathlib import Path
from textwrap import dedent

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
import yaml
from helpers import BIN, IDS, QUICK, ROOT, background, free_port, own_flows, run, saved, wait_for
from mlflow import MlflowClient
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import ids_mlflow
from ids_mlflow._utils.bundle import Bundle
from ids_mlflow.checks import check_method, check_network
from ids_mlflow.components import distinct, find
from ids_mlflow.datasets import demo
from ids_mlflow.detection.fit import fit_detector
from ids_mlflow.errors import SettingsError
from ids_mlflow.imaging import STFT
from ids_mlflow.search.space import fitted_to_components, read_space, references, suggest
from ids_mlflow.settings import STAGES, resolve
from ids_mlflow.tracking.lineage import write_settings
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.stages import first_stages

GAIN = np.float32(2)


class Line(TransformerMixin, BaseEstimator):
    def __init__(self, k=2, power=1.0, mode="auto", widths=(1,), flip=False, cap=3):
        self.k, self.power, self.mode, self.widths = k, power, mode, widths
        self.flip, self.cap = flip, cap

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return GAIN * X[:, None, :].repeat(self.k, axis=1)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a user's modules into the working folder, as a new process would find them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.startswith("lab")]:
            del sys.modules[name]

    def write(**modules):
        forget()
        for name, text in modules.items():
            path = Path(name.replace("_in_", "/") + ".py")
            path.parent.mkdir(exist_ok=True)
            path.write_text(dedent(text))

    yield write
    forget()


LAB = """
    import threading, unittest
    import lab_tools
    from sklearn.base import BaseEstimator

    class Scaled(BaseEstimator):
        def __init__(self, rows=2):
            self.rows = rows
        def fit(self, X, y=None):
            self.mean_ = X.mean(axis=0)
            return self
        def transform(self, X):
            return lab_tools.scale(X - self.mean_)[:, None].repeat(self.rows, axis=1)
"""
TOOLS = "def scale(X): return {} * X"


def test_only_what_the_object_uses_is_bundled(write):
    write(lab=LAB, lab_tools=TOOLS.format(3))
    code = find("method", "lab:Scaled").code
    (_, own), (tools, _) = code.sources
    assert tools == "lab_tools" and "unittest" not in own
    assert [pin.partition("==")[0] for pin in code.requirements()] == ["scikit-learn"]


def test_a_package_whose_globals_cannot_be_written_is_bundled_whole(write):
    write(
        lab_in___init__="from .nets import net",
        lab_in_sizes="SIZE = 7",
        lab_in_nets="""
            import re, dataclasses
            DIGITS = re.compile("[0-9]")

            @dataclasses.dataclass
            class Plan:
                size: "int"

            def net(shape, classes):
                from . import sizes
                import lab.sizes
                return DIGITS.findall("a1"), Plan(sizes.SIZE + lab.sizes.SIZE).size
        """,
    )
    code = find("network", "lab:net").code
    shutil.rmtree("lab")
    write()
    assert code.load()(0, 0) == (["1"], 14) and "lab" not in sys.modules


def test_closures_lambdas_and_partials_keep_their_values():
    step = 5

    def shifted(x, by):
        return x + by * step

    pair = [lambda x: x + 1, lambda x: shifted(x, GAIN) * 10]
    assert [Bundle.of(f).load()(1) for f in (*pair, partial(shifted, by=3))] == [2, 110, 16]


def test_an_edit_is_fitted_anew_and_both_versions_work_side_by_side(write):
    data, imagers = str(saved(own_flows(), "a.csv")), []
    for factor in (1, 30, 1):
        write(lab=LAB, lab_tools=TOOLS.format(factor))
        stages = first_stages({"data": data, "method": "lab:Scaled"}).with_imager()
        imagers.append((stages.folders["imager"], stages.imager))
    (one, old), (other, new), (again, _) = imagers
    assert one == again != other
    rows = stages.prepared.features(stages.prepared.val.rows)
    np.testing.assert_allclose(new.transform(rows), 30 * old.transform(rows), rtol=1e-6)


def test_a_logged_model_scores_without_the_module(write, experiment, store):
    write(lab="import keras" + dedent(LAB), lab_tools=TOOLS.format(3))
    frame = own_flows()
    given = {"data": saved(frame, "a.csv"), "method": "lab:Scaled", "method__rows": "3"}
    earlier = ids_mlflow.imaging(**given)
    result = ids_mlflow.train(from_run=earlier.run_id, **QUICK)
    logged = store.get_run(result.run_id).data
    assert (logged.params["method__rows"], logged.params["image_shape"]) == ("3", "3x5x1")
    assert logged.tags["ids.code.method"] == find("method", "lab:Scaled").code.digest
    folder = Path(mlflow.artifacts.download_artifacts(result.model_uri))
    kinds = {path.suffix for path in (folder / "data/detector").iterdir()}
    assert kinds == {".json", ".npz", ".py", ".skops", ".tflite", ".keras"}
    needs = (folder / "requirements.txt").read_text()
    assert "skops==" in needs and "keras" not in needs

    for path in Path().glob("lab*.py"):
        path.unlink()
    script = f"""
import sys, mlflow, pandas as pd
print(*mlflow.pyfunc.load_model({str(folder)!r}).predict(pd.read_csv("a.csv")), sep=",")
assert not {{"lab", "lab_tools", "keras"}} & set(sys.modules)
"""
    said = np.array(run(sys.executable, "-c", script).stdout.strip().split(","))
    rows = mlflow.artifacts.download_artifacts(
        run_id=result.run_id, artifact_path="test/predictions.csv"
    )
    rows = pd.read_csv(rows)
    assert said[rows["row"] - 1].tolist() == rows["prediction"].tolist()
    assert rows["prediction"].nunique() > 1


def test_parameters_are_typed_by_their_defaults_and_survive_a_settings_file(tmp_path):
    typed = {"k": 3, "power": 2.0, "mode": "none", "widths": (8,), "flip": True, "cap": None}
    text = {"k": "3", "power": "2", "mode": "none", "widths": "8", "flip": "true", "cap": "none"}
    settings = resolve({"method": Line} | {f"method__{k}": v for k, v in text.items()})
    assert repr(settings.parameters_of("method")) == repr(dict(sorted(typed.items())))
    write_settings(tmp_path / "s.yaml", settings.of(*STAGES))
    assert resolve(yaml.safe_load((tmp_path / "s.yaml").read_text())) == settings
    assert resolve({"method": Line(k=5)}).of("imaging")["method__k"] == 5
    built_in = resolve({"method__sigma": "2", "network__filters": "4,4,4"})
    assert built_in == resolve({"gabor_sigma": 2, "filters": [4, 4, 4]})


def test_explicit_values_win_over_a_files_component(tmp_path):
    @entry_point
    def train(from_run, register, **given):
        return resolve(given)

    path = tmp_path / "s.yaml"
    path.write_text("method: absent:Method\nmethod__k: 3\nnetwork__dropout: 0.5\n")
    assert train(settings=path, method="pad").dropout == 0.5
    assert train(settings=path, method="pad", dropout=0.1).dropout == 0.1


def test_several_objects_of_one_class_are_told_apart():
    names = distinct(find("method", each) for each in (Line(), "pad", Line(k=4), Line(), "pad"))
    assert names == [f"{__name__}:Line", "pad", f"{__name__}:Line-2"]


def test_a_sweep_searches_a_parameter_for_the_methods_that_have_it():
    import optuna

    search = {
        "method": [f"{__name__}:Line", "boosting"],
        "method__power": {"low": 0, "high": 1},
        "method__max_depth": {"low": 2, "high": 4},
    }
    space = fitted_to_components(read_space(search), {}, resolve({}))
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    trials = [suggest(study.ask(), space, {}) for _ in range(12)]
    assert {tuple(trial)[1:] for trial in trials} == {("method__power",), ("method__max_depth",)}
    assert all(0 < trial.get("method__power", 0.5) < 1 for trial in trials)
    assert references(space, {"method": "boosting"}, {})["defaults"]["method__max_depth"] == 7
    with pytest.raises(SettingsError, match="did you mean 'method__power'"):
        fitted_to_components(read_space(search | {"method__powr": [1]}), {}, resolve({}))


class Flat(Line):
    def transform(self, X):
        return X


class ByBatch(Line):
    def transform(self, X):
        return (X - X.mean(axis=0))[:, None]


class Dividing(Line):
    def fit(self, X, y=None):
        self.spread_ = X.std(axis=0)
        return self

    def transform(self, X):
        with np.errstate(invalid="ignore"):
            return (X / self.spread_)[:, None]


class Unseeded(Line):
    def fit(self, X, y=None):
        self.shift_ = np.random.default_rng().random()
        return self

    def transform(self, X):
        return X[:, None] + self.shift_


class Locked(Line):
    def fit(self, X, y=None):
        self.lock_ = threading.Lock()
        return self


def test_a_method_that_was_put_into_a_class_afterwards_is_not_lost():
    class Patched(Line):
        def fit(self, X, y=None):
            return self

    Patched.transform = lambda self, X: X[:, None]
    with pytest.raises(SettingsError, match="transform is set outside the class"):
        check_method(Patched)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (Flat, r"return \(rows, height, width\)"),
        (ByBatch, "another image alone than in a batch"),
        (Dividing, "not finite"),
        (Unseeded, "differs between fits"),
        (Locked, "cannot be saved"),
        (FunctionTransformer(eval("lambda X: X[:, None]")), "source code .* cannot be found"),
        (FunctionTransformer(kw_args={"frame": pd.DataFrame()}), "uses a DataFrame"),
        (len, "no scikit-learn transformer"),
        ("absent:Method", "cannot be imported"),
    ],
)
def test_a_faulty_method_is_refused_with_its_fault(method, message):
    with pytest.raises(SettingsError, match=message):
        check_method(method)


def test_a_pipeline_of_library_parts_is_a_method():
    method = make_pipeline(PCA(), FunctionTransformer(lambda X: X.reshape(-1, 2, 2)))
    check_method(method, (9,), pca__n_components=4)


def test_a_built_in_imager_checks_its_parameters():
    with pytest.raises(SettingsError, match="did you mean 'log'"):
        STFT(scale="lgo").fit(np.eye(9))


def dense(shape, classes, l2=0.0, last=None, extra=0):
    import keras

    penalty = keras.regularizers.L2(l2)
    output = keras.layers.Dense(classes + extra, last, kernel_regularizer=penalty)
    return keras.Sequential([keras.Input(shape), keras.layers.Flatten(), output])


def test_a_networks_losses_count_and_a_softmax_is_understood(tmp_path):
    data, sizes, scores = str(saved(own_flows(), tmp_path / "a.csv")), [], []
    for own in ({}, {"network__last": "softmax"}, {"network__l2": 5}):
        stages = first_stages({"data": data, "network": dense, "epochs": 1, **own})
        detector = fit_detector(stages.prepared, stages.settings)
        body = next(
            each for each in detector.classifier.keras_model.layers if hasattr(each, "layers")
        )
        sizes.append(np.abs(body.get_weights()[0]).mean())
        scores.append(detector.predict(own_flows(50))["attack_score"])
    np.testing.assert_allclose(scores[0], scores[1], atol=1e-3)
    assert sizes[2] < sizes[0] / 3
    with pytest.raises(SettingsError, match=r"end it with Dense\(3\)"):
        check_network(dense, extra=1)


def test_the_example_methods_keep_the_contract(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    from ids_example.methods import BinaryEncoding, DistanceMatrix

    check_method(BinaryEncoding, bits=12)
    check_method(DistanceMatrix)
    rows = np.array([[0, 0], [5, 2], [7, 7]])
    assert BinaryEncoding(3).fit_transform(rows)[1].tolist() == [[1, 0, 1], [0, 1, 0]]
    assert DistanceMatrix().fit_transform(rows)[1, 1] == pytest.approx([3 / 7, 0])


@pytest.mark.slow
def test_the_installed_example_through_the_launcher(experiment, store, tmp_path):
    source, site = (
        shutil.copytree(ROOT / "examples", tmp_path / "source"),
        tmp_path / "site-packages",
    )
    run(
        BIN / "uv",
        "pip",
        "install",
        "--python",
        sys.executable,
        "--no-deps",
        "--target",
        site,
        source,
    )
    data, launch = saved(own_flows(600), tmp_path / "a.csv"), [BIN / "mlflow", "run", ROOT]
    for parameters in (
        "method=binary method__bits=6 network=resnet network__blocks=1 epochs=2",
        "method=distance method__signed=true network=backbone epochs=1 min_steps=60 batch_size=16",
    ):
        options = [part for word in (*parameters.split(), f"data={data}") for part in ("-P", word)]
        run(*launch, "-e", "train", "--env-manager", "local", *options, PYTHONPATH=site)
    backbone, resnet = (found.data for found in store.search_runs([experiment]))
    assert resnet.params["image_shape"] == "5x6x1" and resnet.metrics["test_accuracy"] > 0.9
    assert backbone.params["network__size"] == "32" and backbone.metrics["weights"] > 3e6
    shutil.rmtree(site)
    for logged in (resnet, backbone):
        run(*IDS, "predict", "--model", logged.tags["model_uri"], "--data", data)
        assert pd.read_csv("predictions.csv")["attack_score"].nunique() > 1


# As IPython does: each cell runs in a `__main__` without a file, and only linecache has its text.
NOTEBOOK = """
import linecache, sys, types
main = sys.modules["__main__"] = types.ModuleType("__main__")
for number, cell in enumerate(sys.argv[1:]):
    name = f"<cell {number}>"
    linecache.cache[name] = len(cell), None, cell.splitlines(True), name
    exec(compile(cell, name, "exec"), vars(main))
"""


@pytest.mark.slow
def test_the_manual_from_a_notebook_to_a_served_champion(tmp_path):
    page = (ROOT / "docs/own-method.md").read_text()
    here = {"cwd": tmp_path, "MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db"}
    run(sys.executable, "-c", NOTEBOOK, *re.findall(r"```python\n(.*?)```", page, re.S), **here)
    runs = MlflowClient(here["MLFLOW_TRACKING_URI"]).search_runs(["0"])
    assert {found.info.status for found in runs} == {"FINISHED"}
    trials = [found.data for found in runs if "ids.worker" in found.data.tags]
    assert len({trial.tags["ids.worker"] for trial in trials}) == 2
    assert len({trial.params["method__k"] for trial in trials}) > 1

    port, frame = free_port(), demo.generate(300, seed=3)
    serve = re.search(r"mlflow (models serve .*) 5001", page)[1].split()
    with background(BIN / "mlflow", *serve, port, **here):
        wait_for(lambda: requests.get(f"http://127.0.0.1:{port}/ping").ok)
        said = requests.post(
            f"http://127.0.0.1:{port}/invocations",
            frame.to_csv(index=False),
            headers={"Content-Type": "text/csv"},
        ).json()["predictions"]
    predict = ["predict", "--model", "models:/outer@champion", "--data", "a.csv"]
    saved(frame, tmp_path / "a.csv")
    run(*IDS, *predict, **here)
    assert said == pd.read_csv(tmp_path / "predictions.csv")["prediction"].tolist()
    assert len(set(said)) > 1
