"""From chunks to alerts. Alerts, position, context and episodes are saved as one."""

import json
import sys
import time
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ids_mlflow._utils.console import say
from ids_mlflow._utils.journal import Journal
from ids_mlflow._utils.parallel import cores
from ids_mlflow.detection.alerts import AllowList, alert, flow_fields
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.drift import Drift
from ids_mlflow.detection.episodes import Episode, Episodes, Flagged
from ids_mlflow.detection.streaming import Tally, tally_of
from ids_mlflow.errors import DataError, listing
from ids_mlflow.preprocessing.table import Flows
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.following import Mark
from ids_mlflow.schema.clock import SECOND, Clock
from ids_mlflow.schema.context import FLOW, Context, as_scored, context_names
from ids_mlflow.schema.ends import Ends
from ids_mlflow.schema.reading import named
from ids_mlflow.schema.schema import DESTINATION, SOURCE, Schema

_BYTES = ("head", "tail", "header")  # of a mark


class Model(NamedTuple):
    detector: Detector
    uri: str
    version: str | None = None  # in the registry


class Watcher:
    def __init__(
        self, model: Model, journal: Journal, stated: Schema, allow: AllowList, window: float
    ) -> None:
        self.tally, self.counts = Tally(), Counter(alerts=0, allowed=0)
        self.warning: str | None = None
        self._journal, self._stated, self._allow, self._window = journal, stated, allow, window
        self._lines: list[bytes] = []
        self._last: Chunk | None = None
        self._last_flow = time.monotonic()
        self._context = Context(Schema())
        self._first_model = model
        self.take(model)
        saved = self._restore_episodes()
        flows = np.frombuffer(b"".join(journal.read("context/")), FLOW)
        self._context.count(flows[len(flows) - saved.get("in_context", 0) :])
        self._context.clock = Clock(**saved.get("context_clock", {}))
        self._context.counted = self._saved = saved.get("counted", 0)
        self._last_time: float = saved.get("last_time", 0.0)

    @property
    def marks(self) -> list[Mark]:
        found = map(json.loads, self._journal.read("mark/"))
        return [Mark(**m | {key: m[key].encode("latin-1") for key in _BYTES}) for m in found]

    def take(self, model: Model) -> None:
        """Go on with this model, unless it cannot read the flows that came last."""
        schema, old = as_scored(model.detector.origin.schema, self._stated), self._context
        if self._last:
            _check(model.detector, schema, self._last, strict=True)
        self.model, self.schema, self.drift = model, schema, Drift(model.detector)
        if schema.context != old.schema.context:
            self._context = Context(schema)
            self._context.count(old.flows)
            self._context.clock, self._context.counted = old.clock, old.counted
        self._context.schema = schema

    def add(
        self,
        chunks: list[Chunk],
        mark: Mark | None = None,
        first: bool = False,
        doubtful: bool = False,
    ) -> None:
        """Score a block. If it is `doubtful`, it may be a log of another kind, and is refused."""
        try:
            chunks = self._readable(self.model, chunks, doubtful)
        except DataError as error:
            if self._last or self.model is self._first_model:
                raise
            # It was taken before there was a flow to try it on.
            chunks = self._readable(self._first_model, chunks, doubtful)
            say(f"Back to the first model, as {self.model.uri} cannot read these flows: {error}")
            self.take(self._first_model)
        if first:
            self._context.clock.at_new_file = self._clock.at_new_file = True
        for chunk in chunks:
            self.tally.skipped += chunk.skipped
            if len(chunk):
                self._score(chunk)
                self._last_flow = time.monotonic()
        self._end_episodes()
        self._commit(mark)

    def idle(self) -> None:
        self._end_episodes()
        if self._lines:
            self._commit()

    def stop(self, for_good: bool) -> None:
        """Tell how far the open episodes have come. Unless `for_good`, they go on at a restart."""
        # An interrupt may have come in the middle of a block, which then is read again.
        self._journal.deliver()
        saved = self._restore_episodes()
        due = self._episodes.ended(sys.maxsize) if for_good else self._episodes.interim()
        lines = [alert(episode, "end" if for_good else "update") for episode in due]
        saved["episodes"] = [*map(vars, self._episodes.ongoing)]
        self._journal.commit({"watcher": json.dumps(saved).encode()}, b"".join(lines))
        self.counts["alerts"] += len(lines)

    def _readable(self, model: Model, chunks: list[Chunk], strict: bool) -> list[Chunk]:
        schema = as_scored(model.detector.origin.schema, self._stated)
        chunks = [*named(chunks, schema)]
        for chunk in filter(len, chunks):
            _check(model.detector, schema, chunk, strict)
        return chunks

    def _score(self, chunk: Chunk) -> None:
        detector, ends = self.model.detector, Ends(chunk, self.schema)
        flows = detector.read(self._context.add(chunk, ends))
        notes = detector.unscorable(chunk, flows)
        answer = detector.answer(flows, notes, threads=cores())
        tally = tally_of(detector, chunk, flows, notes, answer["prediction"])
        for reason in tally.examples.keys() - self.tally.examples.keys():
            say(f"Unscored, and counted from here on: {tally.examples[reason]}")
        self.tally.add(tally)
        scored = answer["prediction"] < len(detector.classes)
        if scored.any():
            self._last = chunk
        flagged = np.flatnonzero(scored & (answer["prediction"] > 0))
        sources = ends.addresses(SOURCE).take(flagged)
        allowed = self._allow.holds(sources)
        self.counts["allowed"] += int(allowed.sum())
        rows = flagged[~allowed]
        self.drift.add(flows.take(scored), tally)
        alerting = np.isin(np.flatnonzero(scored), rows)
        if warning := self.drift.warning(alerting):
            self.warning = warning
            say(warning)
        seconds = self._seconds(ends)
        columns = [
            rows,
            np.array(detector.classes, object)[answer["prediction"][rows]],
            sources.filter(~allowed).to_numpy(zero_copy_only=False),
            ends.addresses(DESTINATION).take(rows).to_numpy(zero_copy_only=False),
            self._clock.advance(seconds[scored])[alerting],  # a broken line has no time to go by
            seconds[rows],
            answer["attack_score"][rows],
        ]
        if begun := self._episodes.add(map(Flagged, *(column.tolist() for column in columns))):
            self._announce(begun, ends, flows)

    def _seconds(self, ends: Ends) -> np.ndarray:
        """A flow without a time has that of the log; in a log without any, the present."""
        try:
            seconds = ends.seconds
        except DataError:  # dates that can be read in two ways
            seconds = np.full(len(ends.chunk), np.nan)
        blank = np.isnan(seconds)
        if not blank.all():
            self._last_time = seconds[~blank][0]
        return np.where(blank, self._last_time or time.time(), seconds)

    def _announce(self, begun: list[tuple[Episode, int]], ends: Ends, flows: Flows) -> None:
        model, rows = self.model, [row for _, row in begun]
        answer = model.detector.answer(flows.take(rows), (), explain=True)
        novel = answer.get("novelty_only", np.zeros(len(rows), bool)).tolist()
        for at, ((episode, _), flow) in enumerate(zip(begun, flow_fields(ends, rows), strict=True)):
            about = {
                "columns": [*filter(None, answer["explanation"][at].split("; "))],
                "novelty_only": novel[at],
                "model": model.uri,
                "model_version": model.version,
            }
            status = "update" if episode.example else "new"
            episode.example |= {"flow": flow, "ids": about}
            self._lines.append(alert(episode, status))

    def _end_episodes(self) -> None:
        idle = int((time.monotonic() - self._last_flow) * SECOND)
        self._lines += [alert(e, "end") for e in self._episodes.ended(self._clock.elapsed + idle)]

    def _commit(self, mark: Mark | None = None) -> None:
        context = self._context
        state: dict[str, Any] = {
            "watcher": {
                "episodes": [*map(vars, self._episodes.ongoing)],
                "clock": vars(self._clock),
                "last_time": self._last_time,
                "context_clock": vars(context.clock),
                "counted": context.counted,
                "in_context": len(context.flows),
            }
        }
        if mark:
            texts = {key: getattr(mark, key).decode("latin-1") for key in _BYTES}
            state[f"mark/{mark.id}"] = vars(mark) | texts
        state = {key: json.dumps(value).encode() for key, value in state.items()}
        if new := context.counted - self._saved:
            state[f"context/{context.counted:020}"] = context.flows[-new:].tobytes()
        obsolete = "context/", f"context/{context.counted - len(context.flows):020}"
        self._journal.commit(state, b"".join(self._lines), obsolete)
        self.counts["alerts"] += len(self._lines)
        self._lines, self._saved = [], context.counted

    def _restore_episodes(self) -> dict[str, Any]:
        saved = json.loads(b"".join(self._journal.read("watcher")) or b"{}")
        self._episodes = Episodes(self._window, (Episode(**e) for e in saved.get("episodes", ())))
        self._clock = Clock(**saved.get("clock", {}))
        return saved


def _check(detector: Detector, schema: Schema, chunk: Chunk, strict: bool) -> None:
    """Raise before anything is counted. If `strict`, also for records of quite other fields."""
    empty = replace(chunk, cells={k: c[:0] for k, c in chunk.cells.items()}, rows=chunk.rows[:0])
    detector.read(Context(schema).add(empty))
    encoder, added = detector.encoder, context_names(schema.context)
    columns = zip(encoder.keys_, encoder.always_filled_, strict=True)
    usual = [
        key for key, filled in columns if filled and key in detector.needed and key not in added
    ]
    lacking = [detector.needed[key] for key in usual if key not in chunk.cells]
    if strict and 2 * len(lacking) > len(usual):
        raise DataError(
            f"{chunk.source} lacks the columns {listing(lacking)}, which the model needs"
        )
