"""Fetch a file from its mirrors. It takes its name only once its checksum is right."""

from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import requests
import tenacity
from urllib3.exceptions import HTTPError, MaxRetryError

from ids_mlflow._utils import cache
from ids_mlflow._utils.console import progress, say
from ids_mlflow._utils.digest import file_sha256
from ids_mlflow.datasets.dataset import Download
from ids_mlflow.errors import DataError
from ids_mlflow.readers.files import sha256

_TIMEOUTS = (10, 30)  # seconds to connect, and to wait for the next byte
_PAUSES = tenacity.wait_exponential(max=60)
_ROUNDS = 8  # in a row that bring no new byte; the pauses come to two minutes
_PASSING = {408, 429, 500, 502, 503, 504}


class DownloadError(DataError):
    """No mirror gave the file."""


def download(file: Download, folder: Path) -> Path:
    path, part = folder / file.name, folder / f".{file.name}.part"
    with cache.writing(part):
        if not path.exists():  # else another process has fetched it
            say(f"{'Resuming the download of' if part.exists() else 'Downloading'} {file.name}")
            _Transfer(file, part).finish()
            _mark(path).touch()
            part.rename(path)
    return path


def set_aside_if_damaged(file: Download, folder: Path) -> None:
    """Only a file that was downloaded is held to the checksum, not a copy that a user put there."""
    path = folder / file.name
    if _mark(path).exists() and path.exists() and sha256(path) != file.sha256:
        with cache.writing(folder / f".{file.name}.part"):
            if path.exists() and sha256(path) != file.sha256:
                say(f"{path} has changed since it was downloaded; it is now {file.name}.damaged")
                path.replace(folder / f"{file.name}.damaged")
                _mark(path).unlink()


def _mark(path: Path) -> Path:
    return path.with_name(f".{path.name}.downloaded")


class _Transfer:
    """Fills `part`, going on from the bytes that it has."""

    def __init__(self, file: Download, part: Path) -> None:
        self.file, self.part = file, part
        self.mirrors = list(file.urls)  # those not given up on
        self.reached: set[str] = set()
        self.resumed: set[str] = set()
        self.causes: dict[str, str] = {}

    def finish(self) -> None:
        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, DownloadError) and bool(self.mirrors)
            ),
            wait=_PAUSES,
            stop=tenacity.stop_after_attempt(_ROUNDS),
            before_sleep=lambda state: say(
                f"{self.file.name}: {self._why()}; trying again in {state.upcoming_sleep:.0f} s"
            ),
            reraise=True,
        )
        while not patiently(self._round):
            pass

    def _round(self) -> bool:
        """Ask each mirror in turn. True once the file is right, False if it only came nearer."""
        for url in list(self.mirrors):
            had = self._size()
            try:
                self._fetch(url, had)
            except (requests.RequestException, HTTPError) as error:
                self._note(url, error)
                if self._size() > had:
                    return False
                continue
            if file_sha256(self.part) == self.file.sha256:
                return True
            self.part.unlink()
            if had and url not in self.resumed:  # the earlier bytes may be the wrong ones
                self.resumed.add(url)
                return False
            self.causes[url] = "its copy has another checksum than ours"
            self.mirrors.remove(url)
        kept = f"; the next try goes on from {size:,} bytes" if (size := self._size()) else ""
        raise DownloadError(f"could not download {self.file.name} ({self._why()}{kept})")

    def _fetch(self, url: str, start: int) -> None:
        """Write from `start` to the end of the file, or from 0 if the server knows no ranges."""
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUTS) as response:
            if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # there is no more; the checksum tells whether it is all here
            response.raise_for_status()
            self.reached.add(url)
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                start = 0
            total = start + left if (left := response.raw.length_remaining) else None
            self.part.touch()
            # Written over in place, so that a fresh start that breaks early loses nothing.
            with (
                self.part.open("r+b") as stream,
                progress(
                    self.file.name, initial=start, total=total, unit="B", unit_scale=True
                ) as bar,
            ):
                stream.seek(start)
                while block := response.raw.read1(1 << 20):
                    bar.update(stream.write(block))
                    stream.flush()
                length = response.headers.get("Content-Range", "").rpartition("/")[2]
                if length.isdigit() and stream.tell() < int(length):
                    raise HTTPError("the server gave only some of the range")
                stream.truncate()

    def _note(self, url: str, error: Exception) -> None:
        """Keep the cause, and give up on a mirror that waiting would not mend."""
        if isinstance(error, requests.HTTPError) and error.response is not None:
            self.reached.add(url)
            status = error.response.status_code
            self.causes[url], passing = f"HTTP {status}", status in _PASSING
        elif error.args and isinstance(error.args[0], MaxRetryError):
            # If it never answered, there is most likely no network.
            self.causes[url], passing = (
                f"no connection: {type(error).__name__}",
                url in self.reached,
            )
        else:
            self.causes[url], passing = "the transfer stalled or broke off", True
        if not passing:
            self.mirrors.remove(url)

    def _why(self) -> str:
        causes = (f"{urlsplit(url).hostname}: {cause}" for url, cause in self.causes.items())
        return ", ".join(dict.fromkeys(causes))

    def _size(self) -> int:
        return self.part.stat().st_size if self.part.exists() else 0
