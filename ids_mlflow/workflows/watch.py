"""The `watch` entry point."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, redirect_stdout, suppress
from pathlib import Path

from ids_mlflow._utils import cache
from ids_mlflow._utils.console import say, show
from ids_mlflow._utils.journal import is_stream, open_journal
from ids_mlflow._utils.output import is_standard_output
from ids_mlflow._utils.places import absolute, places, short_name
from ids_mlflow.detection.alerts import AllowList
from ids_mlflow.detection.batches import say_skipped
from ids_mlflow.detection.watcher import Watcher
from ids_mlflow.errors import DataError, SettingsError
from ids_mlflow.readers.chunk import Dialect
from ids_mlflow.readers.files import files_under
from ids_mlflow.readers.following import Follower, is_one_file
from ids_mlflow.readers.pipes import is_pipe, read_pipe
from ids_mlflow.schema.reading import as_usual, is_unusual
from ids_mlflow.schema.stated import Stated
from ids_mlflow.tracking.champion import Champion
from ids_mlflow.tracking.runs import Run, tracked
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.predict import metrics_of, summary_of
from ids_mlflow.workflows.result import Result

PAUSE = 0.2  # seconds between two looks at the files
INTERVAL = 30.0  # between two points of the curves, which at first come sooner


@entry_point
def watch(
    *,
    model: str,
    data: str,
    output: str = "alerts.jsonl",
    schema: str | None = None,
    allow: Sequence[str] = (),
    window: int = 300,
    follow: bool = True,
) -> Result:
    """Append alerts to `output` until interrupted, or until a pipe ends. The run has the curves."""
    stated, allowed = Stated.read(schema).schema, AllowList(allow)
    target = Path(output).expanduser()
    state = _state_for(data, target, follow)
    with ExitStack() as stack:
        if is_standard_output(target):  # MLflow prints too
            stack.enter_context(redirect_stdout(sys.stderr))
        champion = stack.enter_context(closing(Champion(model)))
        journal = stack.enter_context(open_journal(state, target))
        watcher = Watcher(champion.first, journal, stated, allowed, window)
        run = stack.enter_context(tracked("watch", f"watch {short_name(data)}"))
        given = {"model": model, "data": data, "output": output, "schema": schema, "allow": allow}
        run.params(given | {"window": window, "follow": follow})
        said = watcher.schema
        dialect = (said if is_unusual(said) else stated.over(as_usual(said))).dialect
        follower = None
        if state:
            if marks := watcher.marks:
                say(f"Going on from where the last watch stopped; remove {state} to start over")
            follower = Follower(data, marks, dialect, target, follow)
            stack.callback(follower.close)
        steps = (
            _from_files(watcher, follower, follow)
            if follower
            else _from_pipe(watcher, data, dialect)
        )
        curves = _Curves(run, watcher)
        say(f"Watching {data} with {watcher.model.uri}; alerts go to {output}")
        with suppress(KeyboardInterrupt):
            for _ in steps:
                if _take_successor(champion, watcher, curves) and follower:
                    follower.retry()
                curves.log(INTERVAL)
        watcher.stop(for_good=not state)
        curves.log()
        # The shares stay as they were in the curves.
        metrics = metrics_of(watcher.tally) | watcher.counts
        run.metrics({name: value for name, value in metrics.items() if "/" in name})
        show(*summary_of(watcher.tally))
        show(f"Alerts: {watcher.counts['alerts']:,} in {output}")
        if allow:
            show(f"Flagged flows of allowed sources: {watcher.counts['allowed']:,}")
        say_skipped(follower.skipped if follower else {})
    return Result(run.id, metrics)


def _state_for(data: str, output: Path, follow: bool) -> Path | None:
    """Where the watch keeps its place. A pipe has none."""
    if is_pipe(data):
        return None
    for place in places(data):
        path = Path(place).expanduser()
        if path.is_file() and output.exists() and output.samefile(path):
            raise SettingsError(f"output: {output} is the input; give another name")
        if not (path.exists() or files_under(place)[1]):
            # A log that is not there yet is waited for, if its folder is.
            if not (
                follow and (path.parent if is_one_file(place) else files_under(place)[0]).is_dir()
            ):
                raise DataError(f"{place}: no such file or folder; give a file, folder, glob or -")
            say(f"Waiting for {place}, which does not exist yet")
    if not is_stream(output):
        return output.with_name(f"{output.name}.state")
    (cache.root() / "watch").mkdir(parents=True, exist_ok=True)
    return cache.root() / "watch" / f"{cache.digest(absolute(data))}.state"


def _from_pipe(watcher: Watcher, data: str, dialect: Dialect) -> Iterator[None]:
    for chunks in read_pipe(data, dialect, PAUSE):
        if chunks:
            watcher.add(chunks)
        else:
            watcher.idle()
        yield


def _from_files(watcher: Watcher, follower: Follower, follow: bool) -> Iterator[None]:
    """A step for each block or pause. One bad file among several does not stop the others."""
    errors: dict[str, DataError] = {}
    while True:
        for log in follower.changed():
            try:
                for chunks, mark, first in follower.read(log):
                    watcher.add(chunks, mark, first, doubtful=first and not follower.has_one_file)
                    yield
            except DataError as error:
                if follower.has_one_file and not (watcher.tally.rows or log.only_if_known):
                    raise
                follower.refuse(log, "cannot be read for this model")
                if errors.setdefault(str(error), error) is error:
                    say(f"Passing over a file: {error}")
        if not follow:
            if errors and not (watcher.tally.rows or watcher.marks):
                raise next(iter(errors.values()))
            return
        time.sleep(PAUSE)
        watcher.idle()
        yield


class _Curves:
    def __init__(self, run: Run, watcher: Watcher) -> None:
        self._run, self._watcher = run, watcher
        self._step, self._last, self._warning = 0, time.monotonic(), watcher.warning
        self.note_model()

    def note_model(self) -> None:
        model = self._noted = self._watcher.model
        self._run.tags({"ids.model": model.uri, "ids.model_version": model.version})

    def log(self, interval: float = 0) -> None:
        watcher = self._watcher
        if watcher.model is not self._noted:
            self.note_model()
        if time.monotonic() - self._last >= min(interval, 1 + self._step):
            version = {"model_version": int(watcher.model.version)} if watcher.model.version else {}
            self._run.metrics({**watcher.drift.metrics(), **watcher.counts, **version}, self._step)
            self._step, self._last = self._step + 1, time.monotonic()
        if watcher.warning != self._warning:
            self._warning = watcher.warning
            self._run.tags({"ids.warning": watcher.warning})


def _take_successor(champion: Champion, watcher: Watcher, curves: _Curves) -> bool:
    if (model := champion.successor()) is None:
        return False
    curves.log()
    try:
        watcher.take(model)
    except DataError as error:
        say(f"Keeping the model, as {model.uri} cannot read these flows: {error}")
        return False
    say(f"Now watching with {model.uri}")
    return True
