"""The named data sets, and which of them a header shows."""

from collections.abc import Iterable

from ids_mlflow.datasets import cic, demo, iscx, kdd
from ids_mlflow.datasets.dataset import Dataset
from ids_mlflow.schema.columns import column_key, plain_key

DATASETS = {
    dataset.name: dataset
    for dataset in (
        demo.DEMO,
        kdd.NSL_KDD,
        kdd.KDD99,
        kdd.KDD99_FULL,
        cic.CIC_IDS_2017,
        cic.CSE_CIC_IDS2018,
        iscx.ISCX_2012,
        Dataset(name="custom"),
    )
}


def recognise(header: Iterable[str]) -> Dataset:
    """The data set with these columns, or most of them; else `custom`."""
    spelt = {plain_key(name) for name in header}
    keys = {column_key(name) for name in spelt}

    def shows(dataset: Dataset) -> bool:
        return sum(column_key(name) in keys for name in dataset.columns) > 0.6 * len(
            dataset.columns
        )

    if shows(kdd.KDD99):
        return kdd.NSL_KDD if keys & {"difficulty", "class"} else kdd.KDD99
    if shows(cic.CIC_IDS_2017):
        return cic.CSE_CIC_IDS2018 if "totfwdpkts" in spelt else cic.CIC_IDS_2017
    return iscx.ISCX_2012 if shows(iscx.ISCX_2012) else DATASETS["custom"]
