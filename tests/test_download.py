"""Downloads, from a local server that fails as told."""

import hashlib
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tenacity
from helpers import background, free_port, own_flows, wait_for

from ids_mlflow.datasets import download, kdd
from ids_mlflow.datasets.dataset import Download, Files
from ids_mlflow.datasets.source import named_paths
from ids_mlflow.errors import DataError

PUBLISHED = own_flows().to_csv(index=False).encode()
PIECE = 500


class Mirror(BaseHTTPRequestHandler):
    """A path lists the answers to give, as in `/cut,503,good`; the last one is repeated."""

    def do_GET(self):
        server, script = self.server, self.path[1:].split(",")
        turn = server.paths.count(self.path)
        faults = script[min(turn, len(script) - 1)].split("+")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.paths.append(self.path)
        server.starts.append(start)
        content = PUBLISHED[::-1] if "other" in faults else PUBLISHED
        start = 0 if "norange" in faults else start
        if "mute" in faults:
            return
        if faults[0].isdigit() or start >= len(content):
            return self.send_error(int(faults[0]) if faults[0].isdigit() else 416)
        body = content[start : start + PIECE] if "short" in faults else content[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        if start:
            end = start + len(body) - 1
            self.send_header("Content-Range", f"bytes {start}-{end}/{len(content)}")
        self.end_headers()
        self.wfile.write(body[:PIECE] if {"cut", "stall"} & set(faults) else body)
        if "stall" in faults:
            server.over.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("IDS_MLFLOW_DATA", str(tmp_path))
    monkeypatch.setenv("IDS_MLFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(download, "_PAUSES", tenacity.wait_none())
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.paths, server.starts, server.over = [], [], threading.Event()
        server.folder = tmp_path / "cache/data/nsl-kdd"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.over.set()
        server.shutdown()


def published(port, *paths):
    urls = tuple(f"http://127.0.0.1:{port}/{path}" for path in paths)
    return Download("flows.csv", hashlib.sha256(PUBLISHED).hexdigest(), urls)


def fetched(port, *paths):
    files = Files(("flows.csv",), (published(port, *paths),))
    (path,) = named_paths(replace(kdd.NSL_KDD, train=files), "train")
    return path.read_bytes()


EVERY_PIECE = list(range(0, len(PUBLISHED), PIECE))


@pytest.mark.parametrize(
    ("mirrors", "starts"),
    [
        ("cut", EVERY_PIECE),  # more breaks than there are rounds
        ("cut,short", EVERY_PIECE),
        ("503,429,mute,good", [0, 0, 0, 0]),
        ("cut,503,good", [0, PIECE, PIECE]),
        ("cut,norange", [0, PIECE]),
        ("cut,cut,norange+cut,good", [0, PIECE, 2 * PIECE, 2 * PIECE]),
        ("cut,416,good", [0, PIECE, 0]),
        ("other+cut,good", [0, PIECE, 0]),
        ("404 other 503 good", [0, 0, 0, 0]),
        ("cut,404 good", [0, PIECE, PIECE]),
    ],
)
def test_a_download_gets_over_faults_and_happens_once(mirrors, starts, server):
    assert fetched(server.server_port, *mirrors.split()) == PUBLISHED
    assert fetched(server.server_port, "404") == PUBLISHED
    assert server.starts == starts


def test_a_stalled_download_goes_on(server, monkeypatch):
    monkeypatch.setattr(download, "_TIMEOUTS", (10, 0.3))
    assert fetched(server.server_port, "stall,good") == PUBLISHED
    assert server.starts[-1] == PIECE


@pytest.mark.parametrize(
    ("mirror", "cause", "requests"),
    [
        ("404", "HTTP 404", 1),
        ("other", "another checksum", 1),
        ("other+cut", "another checksum", 2 * len(EVERY_PIECE)),
        ("503", "HTTP 503", download._ROUNDS),
        ("norange+cut", "broke off", 1 + download._ROUNDS),
        ("offline", "no connection", 0),
    ],
)
def test_a_failed_download_says_how_to_go_on_with_ones_own_copy(
    mirror, cause, requests, server, capsys
):
    port = free_port() if mirror == "offline" else server.server_port
    remedy = r"get flows.csv, KDDTest\+.txt from .* put them in .*nsl-kdd.* your own copy"
    with pytest.raises(DataError, match=f"{cause}.*{remedy}"):
        fetched(port, mirror)
    assert len(server.starts) == requests and not list(server.folder.glob("[!.]*"))
    assert ("trying again" in capsys.readouterr().err) == (mirror in ("503", "norange+cut"))
    (server.folder / "flows.csv").write_bytes(b"mine")
    assert fetched(port, mirror) == b"mine"


@pytest.mark.parametrize(
    ("left", "then"), [(PUBLISHED, []), (PUBLISHED + b"x", [0]), (b"x", [0])], ids=range(3)
)
def test_what_an_earlier_call_left_is_used_if_it_is_right(left, then, server):
    server.folder.mkdir(parents=True)
    (server.folder / ".flows.csv.part").write_bytes(left)
    assert fetched(server.server_port, "good") == PUBLISHED
    assert server.starts == [len(left), *then]


def test_a_download_that_is_damaged_later_is_fetched_again(server):
    fetched(server.server_port, "good")
    (server.folder / "flows.csv").write_bytes(PUBLISHED[:PIECE])
    assert fetched(server.server_port, "good") == PUBLISHED
    assert (server.folder / "flows.csv.damaged").read_bytes() == PUBLISHED[:PIECE]


@pytest.mark.slow
def test_a_download_goes_on_after_kill_9(server):
    script = f"""
from pathlib import Path
from ids_mlflow.datasets.download import Download, download
download({published(server.server_port, "stall")!r}, Path({str(server.folder)!r}))
"""
    part = server.folder / ".flows.csv.part"
    with background(sys.executable, "-c", script):
        wait_for(lambda: part.exists() and part.stat().st_size == PIECE)
    assert fetched(server.server_port, "good") == PUBLISHED
    assert server.starts == [0, PIECE]
