"""CIC-IDS-2017 and CSE-CIC-IDS2018."""

from ids_mlflow.datasets.dataset import Dataset, Download, Files

_CITATION = (
    "Sharafaldin, Lashkari and Ghorbani, Toward Generating a New Intrusion Detection Dataset "
    "and Intrusion Traffic Characterization, ICISSP 2018"
)
_BUCKET = (
    "https://cse-cic-ids2018.s3.ca-central-1.amazonaws.com/"
    "Processed%20Traffic%20Data%20for%20ML%20Algorithms"
)
_ENDING = "_TrafficForML_CICFlowMeter.csv"
_DAYS = {
    "Wednesday-14-02-2018": "acff8bc61376ee031d80878ee6099e0b1a87a1bd711d8068298421418c9f8147",
    "Thursday-15-02-2018": "fa2947a8256d81ee9103ae16139d62d0e17aa23e696ee80d9e76fb51c01c9c4b",
    "Friday-16-02-2018": "1a4919faa0c49c7af97230b0c2d076eba23ee6dd81103a3801d51ac316355d8b",
    "Thuesday-20-02-2018": "7287a4d7740a1dddbf330ceb2beb6a4889d33ba63674558a68b5eb50d16711df",
    "Wednesday-21-02-2018": "a5f4a1c2689e0aa6566c03a58466de9c407c0be0cbd3cc69306544026611be04",
    "Thursday-22-02-2018": "da33c927018274f9d49b145baa00e4ce0526c25b3b890b34c489e247b5e24544",
    "Friday-23-02-2018": "d0a7f5059d9823b6e9b392b759e306481a3502d190dea7a1b5502ae079ea069b",
    "Wednesday-28-02-2018": "f15e2a12304446058a0186c8ad67de2bd15735a9ba5c70c9a1f4c4242ab06771",
    "Thursday-01-03-2018": "b0534c5d7d8b41e03df71c6966c995d116a8ed28e61f377c8b14cdf5d28f4edf",
    "Friday-02-03-2018": "d96f38e7496aba83475031e6fb8c6fdf1abf6aa1b71325a917798f3c7de93de1",
}

CIC_IDS_2017 = Dataset(
    name="cic-ids-2017",
    source="https://www.unb.ca/cic/datasets/ids-2017.html",
    licence="public for research, with citation",
    citation=_CITATION,
    train=Files(("*.pcap_ISCX.csv", "GeneratedLabelledFlows.zip", "MachineLearningCSV.zip")),
    layout="cic-ids-2017",
)

CSE_CIC_IDS2018 = Dataset(
    name="cse-cic-ids2018",
    source="https://registry.opendata.aws/cse-cic-ids2018/",
    licence="redistributable with citation and a link to the source",
    citation=_CITATION,
    train=Files(
        (f"*{_ENDING}", "0[23]-[0-3][0-9]-2018.csv"),
        tuple(
            Download(day + _ENDING, sha256, (f"{_BUCKET}/{day}{_ENDING}",))
            for day, sha256 in _DAYS.items()
        ),
    ),
    layout="cse-cic-ids2018",
)
