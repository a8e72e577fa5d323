"""The real files, where IDS_MLFLOW_DATA has them."""

import mlflow
import pandas as pd
import pytest
from helpers import KDD_FAMILIES, prepared_from

import ids_mlflow
from ids_mlflow.datasets.kdd import NEAR_CONSTANT
from ids_mlflow.errors import DataError
from ids_mlflow.workflows.stages import first_stages

ORDER = ["Normal", "Probe", "DoS", "U2R", "R2L"]


@pytest.mark.parametrize(
    ("dataset", "counts"),
    [("nsl-kdd", [9711, 2421, 7458, 200, 2754]), ("kdd99", [60593, 4166, 229853, 228, 16189])],
)
def test_official_test_files_have_their_published_counts(dataset, counts, real_data):
    found = prepared_from(None, dataset=dataset).report["class_counts"]["test"]
    assert [found[name] for name in ORDER] == counts


def test_square_drops_the_papers_features(real_data):
    stages = first_stages(
        {"dataset": "nsl-kdd", "method": "square", "recipe": "paper"}
    ).with_imager()
    names = stages.prepared.encoder.features_
    assert (
        tuple(name for name, pixel in zip(names, stages.imager.pixel_, strict=True) if pixel < 0)
        == NEAR_CONSTANT
    )


@pytest.mark.parametrize(
    ("name", "rows", "columns", "classes"),
    [
        ("cic-ids-2017/cic_ids2017_multiclass.csv.gz", 9971, 77, 8),
        ("cic-ids-2017/cicids2017_sample.csv.gz", 12000, 52, 7),
        ("cic-ids-2017/ids2017_sample.csv", 1000, 77, 10),
        ("cic-ids-2017/raw-heads", 7000, 77, 2),
        ("cse-cic-ids2018/ids2018_sample.csv", 1000, 78, 10),
        ("cse-cic-ids2018/validation.csv", 180, 78, 11),
        ("iot-23/conn.log.labeled.gz", 23145, 13, 4),
        ("nsl-kdd/KDDTest+.arff.gz", 22544, 41, 2),
    ],
)
def test_samples_need_no_editing(name, rows, columns, classes, real_data):
    prepared = prepared_from(real_data / name)
    assert (len(prepared.table), len(prepared.columns), len(prepared.classes)) == (
        rows,
        columns,
        classes,
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [("cic-ids-2017/raw-heads/m1.csv", "every row has the label"), ("iscx-2012", "no flows")],
)
def test_unusable_samples_are_refused(name, message, real_data):
    with pytest.raises(DataError, match=message):
        prepared_from(real_data / name)


def test_raw_kddtest_rows_reproduce_the_run(real_data, experiment):
    result = ids_mlflow.train(dataset="nsl-kdd", epochs=1)
    assert result.metrics["val_accuracy"] > 0.98
    raw = pd.read_csv(real_data / "nsl-kdd/KDDTest+.txt.gz", header=None)
    right = mlflow.pyfunc.load_model(result.model_uri).predict(raw) == raw[41].map(KDD_FAMILIES)
    assert right.mean() == pytest.approx(result.metrics["test_accuracy"])
    assert (raw[42] < 21).sum() == 11850
    assert right[raw[42] < 21].mean() == pytest.approx(result.metrics["test21_accuracy"])
