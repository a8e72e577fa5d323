"""KDD Cup 99 and its revision, NSL-KDD."""

from dataclasses import replace
from urllib.parse import quote

from ids_mlflow.datasets.dataset import Dataset, Download, Files

# The 6x6 paper leaves these out.
NEAR_CONSTANT = ("duration", "land", "urgent", "num_outbound_cmds", "is_host_login")


def _uci(name: str, sha256: str, *mirrors: str) -> Files:
    urls = (
        *mirrors,
        f"https://kdd.ics.uci.edu/databases/kddcup99/{name}",
        f"https://archive.ics.uci.edu/ml/machine-learning-databases/kddcup99-mld/{name}",
    )
    plain = name.removesuffix(".gz")
    return Files(
        (plain, f"{plain}_corrected", f"{plain}.corrected"), (Download(name, sha256, urls),)
    )


def _nsl(stem: str, sha256: str) -> Files:
    mirrors = (
        "defcom17/NSL_KDD/27bbbdf5c5cccf9970b8b6037a0f19dc09c5a0a9",
        "jmnwong/NSL-KDD-Dataset/9d544d0eb9b87d7e2f43ff65733bdb644631d12f",
    )
    name = f"{stem}.txt"
    urls = tuple(f"https://raw.githubusercontent.com/{at}/{quote(name)}" for at in mirrors)
    return Files((name, f"{stem}.arff"), (Download(name, sha256, urls),))


KDD99 = Dataset(
    name="kdd99",
    source="https://kdd.ics.uci.edu/databases/kddcup99/kddcup99.html",
    licence="CC BY 4.0",
    citation="Stolfo, Fan, Lee, Prodromidis and Chan, KDD Cup 1999 Data, "
    "UCI Machine Learning Repository",
    train=_uci(
        "kddcup.data_10_percent.gz",
        "8045aca0d84e70e622d1148d7df782496f6333bf6eb979a1b0837c42a9fd9561",
        "https://ndownloader.figshare.com/files/5976042",
    ),
    test=_uci("corrected.gz", "74f0daef49b242badc09f2adbd457dea6a45b4f77177efbd11216d333651044b"),
    layout="kdd",
)

KDD99_FULL = replace(
    KDD99,
    name="kdd99-full",
    train=_uci(
        "kddcup.data.gz",
        "3b6c942aa0356c0ca35b7b595a26c89d343652c9db428893e7494f837b274292",
        "https://ndownloader.figshare.com/files/5976045",
    ),
)

NSL_KDD = replace(
    KDD99,
    name="nsl-kdd",
    source="https://www.unb.ca/cic/datasets/nsl.html",
    licence="redistributable with citation",
    citation="Tavallaee, Bagheri, Lu and Ghorbani, A Detailed Analysis of the KDD CUP 99 Data "
    "Set, CISDA 2009",
    train=_nsl("KDDTrain+", "1b86d2f957b33082081bba410fe129b475efebcc13c9014c3f447c8271aadf95"),
    test=_nsl("KDDTest+", "fa46b0935342616aa83b7c2578db355b6a7aaabbc492248172c7a1e8b7ab8f84"),
)
