"""Alerts as the `alert` events of Suricata's EVE JSON. What EVE has no field for is under `ids`."""

import json
import uuid
import zlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import communityid
import numpy as np
import pyarrow as pa

from ids_mlflow.detection.episodes import SOURCE as BY_SOURCE
from ids_mlflow.detection.episodes import Episode
from ids_mlflow.errors import SettingsError
from ids_mlflow.readers.words import category_key
from ids_mlflow.schema.addresses import in_networks, parse_address, parse_network
from ids_mlflow.schema.cells import distinct
from ids_mlflow.schema.ends import Ends
from ids_mlflow.schema.schema import DESTINATION, DESTINATION_PORT, SOURCE, SOURCE_PORT

_PROTOCOLS = {"1": "ICMP", "6": "TCP", "17": "UDP", "58": "IPv6-ICMP", "132": "SCTP"}
_NUMBERS = {name.lower(): number for number, name in _PROTOCOLS.items()} | {"icmp6": "58"}
_PROTOCOL_KEYS = "proto protocol pr protocolname protocolidentifier".split()
_LOCAL_RULES = 1_000_000  # where the signature ids begin that are set aside for a site's own
_SURE = 0.99


class AllowList:
    """Of sources: addresses and networks, or files that have one per line."""

    def __init__(self, entries: Sequence[str] = ()) -> None:
        self._networks = []
        for entry in entries:
            path = Path(entry).expanduser()
            lines = (
                path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else [entry]
            )
            for text in filter(None, (line.partition("#")[0].strip() for line in lines)):
                try:
                    self._networks.append(parse_network(text))
                except ValueError:
                    raise SettingsError(
                        f"allow: {text[:100]!r} is no address, network or file; give them as in "
                        "192.0.2.7,198.51.100.0/24"
                    ) from None

    def holds(self, sources: pa.Array) -> np.ndarray:
        if not self._networks:
            return np.zeros(len(sources), bool)
        cells, which = distinct(sources)
        return in_networks(cells, self._networks)[which]


def flow_fields(ends: Ends, rows: list[int]) -> list[dict[str, Any]]:
    """For these rows, those of EVE's fields for a flow's ends that the table has."""

    def texts(*keys: str) -> list[str]:
        cells = next((ends.chunk.cells[key] for key in keys if key in ends.chunk.cells), None)
        words, which = distinct(pa.nulls(len(rows)) if cells is None else cells.take(rows))
        return [words[at].strip() for at in which]

    columns = [ends.addresses(role).take(rows).to_pylist() for role in (SOURCE, DESTINATION)]
    columns += [ends.ports(role)[rows].tolist() for role in (SOURCE_PORT, DESTINATION_PORT)]
    columns += [texts(*_PROTOCOL_KEYS), texts("icmptype"), texts("icmpcode"), texts("communityid")]
    return [_fields(*cells) for cells in zip(*columns, strict=True)]


def _fields(
    src: str | None,
    dst: str | None,
    sport: int,
    dport: int,
    proto: str,
    kind: str,
    code: str,
    id: str,
) -> dict[str, Any]:
    src, dst = (cell and str(parse_address(cell) or cell) for cell in (src, dst))
    proto = category_key(proto)
    number = _NUMBERS.get(proto, proto)
    number = "58" if number == "1" and ":" in (src or "") else number  # Zeek calls both icmp
    ports = {"src_port": sport, "dest_port": dport}
    if number in ("1", "58"):
        # Zeek has the type and code in place of ports. Zeros there are another exporter's blanks.
        sport, dport = (
            (int(kind), int(code))
            if (kind + code).isdecimal() and kind and code
            else (sport or -1, dport)
        )
        ports = {"icmp_type": sport}
    with suppress(communityid.Error, ValueError):
        pair = (sport, dport) if int(number) in communityid.PORT_PROTOS else ()
        id = id or communityid.CommunityID().calc(
            communityid.FlowTuple(int(number), src, dst, *pair)
        )
    found = {"src_ip": src, "dest_ip": dst, **ports, "proto": _PROTOCOLS.get(number, proto.upper())}
    return {k: v for k, v in (found | {"community_id": id}).items() if v not in (None, "", -1)}


def alert(episode: Episode, status: str) -> bytes:
    """The line that tells of the episode as it stands."""
    example, kind = episode.example, episode.kind
    example.setdefault("id", uuid.uuid4().hex[:16])
    episode.told, episode.alerts = episode.flows, episode.alerts + 1
    novel = example["ids"]["novelty_only"]
    about = {
        "episode": example["id"],
        "status": status,
        "grouped_by": episode.by,
        "class": kind,
        "flows": episode.flows,
        "first": _timestamp(episode.first),
        "last": _timestamp(episode.last),
        "attack_score": round(episode.score, 6),
    }
    if episode.by != BY_SOURCE and episode.sources:
        about["sources"] = [*islice(episode.sources, 10)]
    event = {
        "timestamp": about["first" if status == "new" else "last"],
        "event_type": "alert",
        **example["flow"],
        "alert": {
            "action": "allowed",  # EVE's word for a packet that was not blocked
            "gid": 1,
            "signature_id": _LOCAL_RULES + zlib.crc32(kind.encode()) % _LOCAL_RULES,
            "rev": 1,
            "signature": f"ids-mlflow {kind}",
            "category": kind,
            "severity": 3 if novel else 1 if episode.score >= _SURE else 2,
        },
        "ids": about | example["ids"],
    }
    return json.dumps(event, separators=(",", ":")).encode() + b"\n"


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f%z")
