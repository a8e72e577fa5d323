"""The example notebook, in a real kernel."""

import sys

import nbformat
import pytest
from helpers import ROOT, environment, run
from mlflow import MlflowClient
from nbclient import NotebookClient

TOUR = ROOT / "examples/tour.ipynb"
# In a process that has never seen the notebook's class.
ACCURACY = """
import sys, mlflow
flows = mlflow.data.from_flows(dataset="demo").df.tail(500)
said = mlflow.pyfunc.load_model(sys.argv[1]).predict(flows.drop(columns="label"))
print(((said == "Normal") == (flows["label"] == "normal")).mean())
"""


def test_the_tour_is_stored_without_outputs():
    notebook = nbformat.read(TOUR, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.slow
def test_the_tour_runs_and_its_model_outlives_the_kernel(tmp_path):
    notebook = nbformat.read(TOUR, as_version=4)
    here = {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db"}
    client = NotebookClient(notebook, timeout=600)
    kernel = client.create_kernel_manager()
    kernel.ip = "127.0.0.1"
    kernel.kernel_spec.argv[0] = sys.executable  # whatever kernels the user has installed
    client.execute(cwd=tmp_path, env=environment(**here, IPYTHONDIR=tmp_path / "ipython"))
    (scored,) = (out for out in notebook.cells[-1].outputs if out.output_type == "execute_result")
    assert "attack_score" in scored.data["text/html"]

    store = MlflowClient(here["MLFLOW_TRACKING_URI"])
    runs = store.search_runs(["0"])
    assert [found.info.status for found in runs] == ["FINISHED"] * 3
    assert store.get_model_version_by_alias("tour", "champion")
    (own,) = (found.data for found in runs if "ids.code.method" in found.data.tags)
    assert own.params["method__k"] == "40"
    accuracy = run(sys.executable, "-c", ACCURACY, own.tags["model_uri"], cwd=tmp_path, **here)
    assert float(accuracy.stdout) > 0.9
