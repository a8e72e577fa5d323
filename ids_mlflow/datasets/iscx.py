"""ISCX IDS 2012, whose labels say only Normal or Attack: the day tells which attack."""

from ids_mlflow.datasets.dataset import Dataset, Files

_SCENARIOS = {
    "jun13": "Infiltration",
    "jun14": "HTTP DoS",
    "jun15": "DDoS",
    "jun17": "Brute-force SSH",
}
_PAYLOAD = "payload, not a flow statistic"


def _attack_of_the_day(file: str, label: str) -> str:
    # By file name, because a file can begin with flows of the evening before.
    days = (attack for day, attack in _SCENARIOS.items() if day in file.lower())
    return next(days, label) if label.lower() == "attack" else label


ISCX_2012 = Dataset(
    name="iscx-2012",
    source="https://www.unb.ca/cic/datasets/ids.html",
    licence="public for research, with citation",
    citation="Shiravi, Shiravi, Tavallaee and Ghorbani, Toward developing a systematic approach "
    "to generate benchmark datasets for intrusion detection, Computers & Security 31(3), 2012",
    train=Files(("Testbed*.xml", "Testbed*.csv", "labeled_flows_xml.zip")),
    columns=tuple(
        """appName totalSourceBytes totalDestinationBytes totalDestinationPackets
        totalSourcePackets direction sourceTCPFlagsDescription destinationTCPFlagsDescription
        protocolName destinationPort""".split()
    ),
    ignored={
        "sourcePayloadAsBase64": _PAYLOAD,
        "sourcePayloadAsUTF": _PAYLOAD,
        "destinationPayloadAsBase64": _PAYLOAD,
        "destinationPayloadAsUTF": _PAYLOAD,
        "generated": "time of export",
        "startTime": "in one file only",
    },
    relabel=_attack_of_the_day,
    chronology=tuple(f"Jun{day}" for day in range(11, 18)),
    day_first=False,
)
