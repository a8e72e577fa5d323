"""The MLflow UI in a real browser. Set IDS_MLFLOW_SCREENSHOTS to a folder to keep the pictures."""

import json
import os
import re
import shutil
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from helpers import IDS, QUICK, background, free_port, wait_for
from PIL import Image

import ids_mlflow
from ids_mlflow.tracking.store import children, client
from ids_mlflow.tracking.ui import link

pytestmark = pytest.mark.slow
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.set_default_timeout(40_000)
        yield page
        browser.close()


@pytest.fixture
def served(server, tmp_path, monkeypatch):
    """An experiment on a tracking server that also serves the artifacts."""
    monkeypatch.chdir(tmp_path)
    before = mlflow.get_tracking_uri()
    mlflow.set_tracking_uri(server)
    monkeypatch.setenv(
        "MLFLOW_EXPERIMENT_ID", number := client().create_experiment("Synthetic flows")
    )
    yield number
    mlflow.set_tracking_uri(before)


def test_the_ui_command_serves_the_local_store(experiment):
    port = free_port()
    with background(*IDS, "ui", "--port", port, MLFLOW_TRACKING_URI=mlflow.get_tracking_uri()):
        url = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get?experiment_id={experiment}"
        assert wait_for(lambda: requests.get(url)).json()["experiment"]["name"] == str(Path.cwd())


def test_from_the_printed_link_to_runs_figures_and_the_champion(
    page, served, server, flows, capsys
):
    def visible(text):
        return page.get_by_text(text).locator("visible=true").first

    def look(name, *texts):
        for text in texts:
            visible(text).wait_for()
        if folder := os.environ.get("IDS_MLFLOW_SCREENSHOTS"):
            page.wait_for_timeout(1500)
            page.screenshot(path=Path(folder, f"{name}.png"))

    def go(address):
        page.goto("about:blank")  # the UI does not fetch again when only the query changes
        page.goto(address if address.startswith("http") else f"{server}/#/{address}")

    def pictures(count):
        found = "[...document.images].filter(image => image.width > 200 && image.offsetParent)"
        page.wait_for_function(f"{found}.length >= {count}")
        page.evaluate(f"{found}[0].scrollIntoView({{block: 'nearest'}})" if count > 1 else "0")
        return page.evaluate(f"{found}.map(image => image.getBoundingClientRect().toJSON())")

    given = {"data": flows / "train.csv", "test_data": flows / "test.csv"}
    compared = ids_mlflow.compare(methods="gabor,fft,boosting", seeds=1, **given, **QUICK)
    swept = ids_mlflow.sweep(config="boosting", trials=2, method__n_estimators=10, **given)
    runs = {run.data.params["method"]: run for run in children(compared.run_id)}
    gabor, fft = (runs[method].info.run_id for method in ("gabor", "fft"))
    by_hand = mlflow.register_model(runs["gabor"].data.tags["model_uri"], "seen-in-ui")
    client().update_model_version("seen-in-ui", by_hand.version, "Ours, by hand.")
    for run_id in (gabor, swept.run_id):
        ids_mlflow.register(name="seen-in-ui", run=run_id, force=True)
    assert link(served) in capsys.readouterr().out
    assert len({model.name for model in client().search_logged_models([served])}) == 4

    go(link(served))
    look("arrival", "compare on train.csv", "sweep boosting on train.csv")
    method, score = (
        visible(text).bounding_box() for text in (re.compile("^method$"), "val_macro_f1")
    )
    assert method["x"] < score["x"] < 1000  # also beside the assistant's panel
    page.get_by_role("button", name="Close").last.click()  # that panel
    page.get_by_role("link", name="sweep boosting on").click()
    look(
        "sweep",
        re.compile("The (winner is|defaults stay)"),
        "ids.winner_settings",
        "method__max_depth=",
        "train.csv (",
    )
    go(f"experiments/{served}/runs?workflowType=machine_learning")
    page.get_by_role("button", name="Views").click()
    visible("Scores").click()
    look("view", "test_accuracy")
    page.get_by_role("button", name="Override saved view").click()
    page.locator(".ag-cell", has_text="compare on").locator("button").first.click()
    look("runs", "fft on train.csv, seed 0")
    page.get_by_role("link", name="gabor on train.csv, seed 0").click()
    look("run", "(val_macro_f1) on train.csv", "Limits")
    go(f"experiments/{served}/runs?workflowType=machine_learning")
    look("back", "test_accuracy")

    artifacts = f"experiments/{served}/runs/{gabor}/artifacts"
    for name, texts in (("errors", ["truth", "protocol_type"]), ("per_class", ["support", "DoS"])):
        go(f"{artifacts}/test/{name}.csv")
        look(name, *texts)
    for figure in ("test/confusion_counts", "imaging/samples", "explanation/importance"):
        go(f"{artifacts}/{figure}.png")
        box = pictures(1)[0]
        look(Path(figure).name)
        assert box["height"] > 300 and box["y"] + box["height"] < 868
    go(f'compare-runs?runs={json.dumps([gabor, fft])}&experiments=["{served}"]')
    visible("test_confusion.png").click()
    left, *_, right = pictures(2)
    look("side_by_side")
    assert left["y"] == right["y"] and left["x"] < right["x"]

    go("models/seen-in-ui/versions/2")
    look(
        "champion", "was made champion: force=true", "Input:", "src_bytes", "Outputs (1)", "Limits"
    )
    go("models/seen-in-ui/versions/1")
    look("by_hand", "replaced as champion", "Ours, by hand.", "Validation:")
    go("models/seen-in-ui")
    look("versions", re.compile(r"^gabor 0\.\d{4}"), re.compile(r"^boosting [01]\.\d{4}"))

    folder = Path(mlflow.artifacts.download_artifacts(run_id=fft, artifact_path=""))
    errors, flows = pd.read_csv(folder / "test/errors.csv"), pd.read_csv(flows / "test.csv")
    assert len(errors) == round(800 * (1 - runs["fft"].data.metrics["test_accuracy"])) > 0
    assert [*errors][:-2] == ["row", "truth", "prediction", *flows]
    assert errors["src_bytes"].tolist() == flows["src_bytes"][errors["row"] - 1].tolist()
    layout = np.asarray(Image.open(folder / "imaging/layout.png").convert("L"))
    assert layout[200:600, 200:600].std() > 20
