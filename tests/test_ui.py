"""The MLflow UI in a real browser. Set IDS_MLFLOW_SCREENSHOTS to a folder to keep the pictures."""

import json
import os
import re
import shutil
from pathlib import Path

import mlflow
import pytest
import requests
from helpers import IDS, QUICK, background, free_port, wait_for

import ids_mlflow
from ids_mlflow.tracking.store import children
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
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.set_default_timeout(60_000)
        yield page
        browser.close()


def test_from_the_printed_link_to_runs_figures_and_the_champion(
    page, experiment, store, flows, capsys
):
    store.rename_experiment(experiment, "Synthetic flows")

    def look(name, url, *texts):
        page.goto("about:blank")  # the UI does not fetch again when only the query changes
        page.goto(url)
        for text in texts:
            page.get_by_text(text).locator("visible=true").first.wait_for()
        if folder := os.environ.get("IDS_MLFLOW_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}.png"))

    given = {"data": flows / "train.csv", **QUICK}
    compared = ids_mlflow.compare(methods="gabor,pad", seeds=1, **given)
    swept = ids_mlflow.sweep(trials=2, register="seen-in-ui", **given)
    assert link(experiment) in capsys.readouterr().out

    port = free_port()
    with background(*IDS, "ui", "--port", port, MLFLOW_TRACKING_URI=mlflow.get_tracking_uri()):
        home = f"http://127.0.0.1:{port}"
        wait_for(lambda: requests.get(f"{home}/health").ok)
        look(
            "runs",
            link(experiment, port),
            "compare on kdd99",
            "sweep gabor on kdd99",
            "test_accuracy",
        )
        for name, parent, texts in (
            (
                "comparison",
                compared,
                ["pad on kdd99, seed 0", "gabor on kdd99, seed 0", "best_epoch"],
            ),
            ("sweep", swept, ["trial 1 (paper)", "batch_size"]),
        ):
            runs = json.dumps([run.info.run_id for run in children(parent.run_id)])
            look(name, f'{home}/#/compare-runs?runs={runs}&experiments=["{experiment}"]', *texts)
        trained = children(compared.run_id)[0].info.run_id
        figure = (
            f"{home}/#/experiments/{experiment}/runs/{trained}/artifacts/test/confusion_counts.png"
        )
        with page.expect_response(re.compile("get-artifact.*confusion_counts")) as fetched:
            look("figure", figure, "confusion_counts.png")
        assert fetched.value.body().startswith(b"\x89PNG")
        look("champion", f"{home}/#/models/seen-in-ui/versions/1", "champion", "Limits")
