"""ISCX IDS 2012."""

from ids_mlflow.datasets.dataset import Dataset, Files

ISCX_2012 = Dataset(
    name="iscx-2012",
    source="https://www.unb.ca/cic/datasets/ids.html",
    licence="public for research, with citation",
    citation="Shiravi, Shiravi, Tavallaee and Ghorbani, Toward developing a systematic approach "
    "to generate benchmark datasets for intrusion detection, Computers & Security 31(3), 2012",
    train=Files(("Testbed*.xml", "Testbed*.csv", "labeled_flows_xml.zip")),
    layout="iscx-2012",
)
