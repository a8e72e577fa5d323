"""The named data sets."""

from ids_mlflow.datasets import cic, demo, iscx, kdd
from ids_mlflow.datasets.dataset import CUSTOM, Dataset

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
        Dataset(name=CUSTOM),
    )
}
