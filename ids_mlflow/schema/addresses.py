"""IP addresses in cells, and the networks that they lie in."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import numpy as np

Network = IPv4Network | IPv6Network


@lru_cache(maxsize=1 << 16)
def parse_address(cell: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(int(cell) if cell.isdigit() else cell.strip())
        return getattr(address, "ipv4_mapped", None) or address
    return None


def parse_network(text: str) -> Network:
    return ip_network(text.strip(), strict=False)


def in_networks(cells: Sequence[str], networks: Sequence[Network]) -> np.ndarray:
    addresses = map(parse_address, cells)
    return np.array([a is not None and any(a in net for net in networks) for a in addresses], bool)
