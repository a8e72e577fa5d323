"""Fetch a published file. It takes its name only once its checksum is right."""

import sys
from pathlib import Path

from filelock import FileLock

from ids_mlflow.console import say
from ids_mlflow.datasets.dataset import Download
from ids_mlflow.errors import DataError


def download(file: Download, folder: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=1 << 20)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f".{file.name}.lock"):
        say(f"Downloading {file.name}")
        for url in file.urls:
            try:
                pooch.retrieve(url, f"sha256:{file.sha256}", file.name, folder, None, downloader)
            except ValueError:
                cause = "its checksum is wrong"
            except OSError as error:  # requests' errors are among these
                cause = type(error).__name__
            else:
                return folder / file.name
    raise DataError(f"could not download {file.name} ({cause})")
