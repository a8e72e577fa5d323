"""Columns that restate the label, such as a 0/1 flag or an attack's sub-category."""

import re

import numpy as np
import pandas as pd

from ids_mlflow.preprocessing.table import Column
from ids_mlflow.readers.limits import MAX_CLASSES
from ids_mlflow.schema.labels import LABEL_NAMES

_ALWAYS = re.compile(
    r".*label.*|(sub|attempted|attacksub)(category|cat|class|type)|attack(tool|code|id|num)"
)
_STRONG_HINT = re.compile(
    "attack|malicious|malware|intrusion|anomal|threat|benign|verdict|truth|class$"
)
_HINT = re.compile("normal|class|categor|famil|target|type|alert|binary|outcome|result|^y$")
# However well these predict, they describe the traffic. Short ones count only as whole words.
_TRAFFIC = re.compile(
    r"tcp|udp|icmp|proto|service|state|pkt|packet|byte|byts|log(ged )?in|ttl|dns|http|ssl|tls|frag"
    r"|history|direction|\b(syn|ack|fin|rst|psh|urg|app)(flags?|count|cnt|name)?\b|\b(d|dst|dest)?port\b"
)
# Fields of protocols that are called labels.
_FIELDS = re.compile("flow|mpls|vlan|dns|domain")
_ENOUGH_ROWS = 20


def second_label(
    column: Column, values: np.ndarray, attack: np.ndarray, labels: np.ndarray, kept: bool = False
) -> str | None:
    """Why this column is a label in disguise, if it is one. `kept`: the user says it is not."""
    if column.key == "difficulty":
        return "NSL-KDD's difficulty, worked out from the label"
    named = column.key in LABEL_NAMES or _ALWAYS.fullmatch(column.key)
    if named and not (kept and _FIELDS.search(column.key)):
        return "a second label column"
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", column.name).lower()
    tcp_flags = "flag" in words and column.vocabulary is not None
    if (tcp_flags or _TRAFFIC.search(words)) and not _STRONG_HINT.search(column.key):
        return None
    codes, seen = pd.factorize(values, use_na_sentinel=False)
    if not 2 <= len(seen) <= min(MAX_CLASSES, len(values) // 4):
        return None
    counts = np.bincount(2 * codes + attack, minlength=2 * len(seen)).reshape(-1, 2)
    rarer = counts.sum(axis=0).min()
    mixed = counts.min(axis=1).sum()  # rows that the column puts on the wrong side
    if (_STRONG_HINT.search(column.key) or _HINT.search(column.key)) and mixed <= 0.02 * rarer:
        return "a second label column: it tells attack from benign"
    pairs = len(np.unique(codes.astype(np.int64) << 16 | labels))
    is_code = (
        column.vocabulary is not None
        or len(seen) == 2
        or pairs == len(seen) == len(np.unique(labels))
    )
    if is_code and rarer >= _ENOUGH_ROWS and not mixed and np.count_nonzero(counts[:, 0]) == 1:
        return "restates the label: one value for all benign rows and for no attack"
    return None
