"""What the benchmarks share: scratch folders, timed processes, and tables written into the docs."""

import argparse
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import requests
from filelock import FileLock

ROOT = Path(__file__).resolve().parent.parent
IDS = [sys.executable, "-m", "ids_mlflow"]
CIC_SAMPLE = "cic-ids-2017/cic_ids2017_multiclass.csv.gz"


class Timed(NamedTuple):
    seconds: float
    gigabytes: float  # peak resident memory of the largest process, mapped files included
    output: str


def data(name):
    return Path(os.environ["IDS_MLFLOW_DATA"], name)


@contextmanager
def scratch():
    """An empty working folder, with a tracking store and a cache of its own."""
    import mlflow

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["IDS_MLFLOW_CACHE"] = f"{folder}/cache"
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        mlflow.set_tracking_uri(os.environ["MLFLOW_TRACKING_URI"])
        yield Path(folder)


def timed(*command):
    """Run a whole process. GNU time reports its memory, which would else include this one's."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", "-o", report.name, *map(str, command)],
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr[-3000:]}")
        return Timed(seconds, int(report.read()) * 1024 / 1e9, done.stdout)


def launch(entry_point, **parameters):
    """Through `mlflow run`: the timing, and the run."""
    options = [part for name, value in parameters.items() for part in ("-P", f"{name}={value}")]
    launcher = [sys.executable, "-m", "mlflow", "run", ROOT, "--env-manager", "local"]
    timing = timed(*launcher, "-e", entry_point, *options)
    return timing, run_in(timing)


def command(entry_point, **parameters):
    """Through `ids-mlflow`: the timing, and the run."""
    timing = timed(*IDS, entry_point, *(f"--{name}={value}" for name, value in parameters.items()))
    return timing, run_in(timing)


def run_in(timing):
    import mlflow

    found = re.search(r"^Run: +(\w+)", timing.output, re.MULTILINE)
    return found and mlflow.get_run(found[1])


@contextmanager
def served(uri):
    """A function that posts JSON to `mlflow models serve`, which runs on loopback meanwhile."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"models serve --env-manager local --host 127.0.0.1 --port {port} -m {uri}"
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", *options.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    session = requests.Session()

    def post(body):
        url = f"http://127.0.0.1:{port}/invocations"
        session.post(url, body, headers={"Content-Type": "application/json"}).raise_for_status()

    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.5)
        yield post
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def best_of(repeats, function):
    return min(timeit.repeat(function, "gc.enable()", number=1, repeat=repeats))


def duration(seconds):
    if seconds < 0.1:
        return f"{1000 * seconds:.1f} ms"
    return f"{seconds:,.{2 if seconds < 1 else 1 if seconds < 100 else 0}f} s"


def table(rows):
    header, *body = ("| " + " | ".join(map(str, row)) + " |" for row in rows)
    return "\n".join([header, "|" + "---|" * len(rows[0]), *body])


def main(page, parts, **counts):
    """Run the parts named on the command line, or all. Each fills its marked place in the page.

    `counts` are further options with their defaults, which every part takes.
    """
    parser = argparse.ArgumentParser(description=f"Measure, and write the tables of docs/{page}.")
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(p.__name__ for p in parts)}")
    for name, default in counts.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = vars(parser.parse_args())
    wanted = options.pop("parts")
    if unknown := set(wanted) - {part.__name__ for part in parts}:
        parser.error(f"unknown part: {', '.join(unknown)}")
    if "IDS_MLFLOW_DATA" not in os.environ:
        parser.error("set IDS_MLFLOW_DATA to the folder with the data sets")
    os.environ["IDS_MLFLOW_DATA"] = str(Path(os.environ["IDS_MLFLOW_DATA"]).resolve())
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["PYTHONPATH"] = str(ROOT)
    path = ROOT / "docs" / page
    for part in parts:
        if not wanted or part.__name__ in wanted:
            with scratch():
                text = part(**options)
            print(f"\n{part.__name__}\n{text}", flush=True)
            start, end = f"<!-- {part.__name__} -->", "<!-- end -->"
            with FileLock(Path(tempfile.gettempdir(), "ids_mlflow_docs.lock")):
                before, found, rest = path.read_text().partition(start)
                after = rest.partition(end)[2] if found else "\n"
                path.write_text(f"{before}{start}\n{text}\n{end}{after}")
