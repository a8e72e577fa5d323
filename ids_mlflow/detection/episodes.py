"""Group flagged flows into episodes, each of which gives at most three alerts.

An episode is one source's flows of one class. When further sources join in on a target before
the first has shown itself to be busy, they may be spoofed, and the episode becomes the target's.
A source that then stands out among them gets an episode of its own again.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ids_mlflow.schema.clock import SECOND

SOURCE, TARGET, CLASS = "source", "target", "class"
MAX_OPEN = 1000  # past which new sources share an episode per class
_BUSY_FLOWS, _BUSY_SHARE = 10, 0.1
_COUNTED_SOURCES = 1000


class Flagged(NamedTuple):
    row: int
    kind: str  # its class
    source: str | None
    target: str | None
    elapsed: int  # on the log's clock
    seconds: float
    score: float


@dataclass
class Episode:
    kind: str
    by: str
    source: str | None  # None if there are several
    target: str | None
    first: float
    last: float = 0.0
    elapsed: int = 0
    score: float = 0.0
    flows: int = 0
    told: int = 0  # flows, by its last alert
    alerts: int = 0
    example: dict[str, Any] = field(default_factory=dict)  # a flow, as its alerts show it
    # Of several sources, the recent ones: each one's flows and first time, and the flows of all.
    sources: dict[str, list[Any]] = field(default_factory=dict)
    recent: int = 0


class Episodes:
    """An episode ends after `window` seconds without a flow."""

    def __init__(self, window: float, ongoing: Iterable[Episode] = ()) -> None:
        self._window, self._swept = int(window * SECOND), -SECOND
        self._of_source: dict[tuple[str, str | None], Episode] = {}
        self._on_target: dict[tuple[str, str | None], Episode] = {}
        self._ended: list[Episode] = []
        self._begun: dict[int, tuple[Episode, int]] = {}
        self._index(ongoing)

    @property
    def ongoing(self) -> list[Episode]:
        shared = (episode for episode in self._on_target.values() if episode.by != SOURCE)
        return [*self._of_source.values(), *shared]

    def add(self, flows: Iterable[Flagged]) -> list[tuple[Episode, int]]:
        """The episodes that are due an alert at once, each with the row to show."""
        for flow in flows:
            if flow.elapsed >= self._swept + SECOND:
                self._sweep(flow.elapsed)
            episode = self._of_source.get((flow.kind, flow.source)) or self._for_new_source(flow)
            if episode.by == SOURCE and episode.target != flow.target:
                self._leave_target(episode)
            episode.flows += 1
            episode.elapsed, episode.score = flow.elapsed, max(episode.score, flow.score)
            episode.first = min(episode.first, flow.seconds)
            episode.last = max(episode.last, flow.seconds)
        begun, self._begun = self._begun, {}
        return [(episode, row) for episode, row in begun.values() if episode.flows]

    def ended(self, elapsed: int) -> list[Episode]:
        """Those that have ended by then, with flows that no alert has told of."""
        self._sweep(elapsed)
        self._swept = -SECOND  # an idle log's clock has not come so far
        ended, self._ended = self._ended, []
        return [episode for episode in ended if episode.flows > episode.told]

    def interim(self) -> list[Episode]:
        """Those that can tell of further flows now, and still have an alert left for their end."""
        return [e for e in self.ongoing if e.flows > e.told and e.alerts < 2]

    def _for_new_source(self, flow: Flagged) -> Episode:
        kind, source, target = flow.kind, flow.source, flow.target
        episode = self._on_target.get((kind, target))
        if episode and episode.by == SOURCE:
            if episode.flows >= _BUSY_FLOWS or source is None:
                episode = None
            else:
                del self._of_source[kind, episode.source]
                episode.sources = {str(episode.source): [episode.flows, episode.first]}
                episode.by, episode.source, episode.recent = TARGET, None, episode.flows
                if episode.alerts < 2:  # the third is for its end
                    self._begun[id(episode)] = episode, flow.row
        if episode is None:
            if source is not None and max(len(self._of_source), len(self._on_target)) < MAX_OPEN:
                return self._begin(Episode(kind, SOURCE, source, target, flow.seconds), flow)
            episode = self._on_target.get((kind, None)) or self._begin(
                Episode(kind, CLASS, None, None, flow.seconds), flow
            )
        return episode if source is None else self._among(episode, source, flow)

    def _among(self, shared: Episode, source: str, flow: Flagged) -> Episode:
        if (own := shared.sources.get(source)) is None:
            if len(shared.sources) == _COUNTED_SOURCES:
                shared.sources, shared.recent = {}, 0
            own = shared.sources[source] = [0, flow.seconds]
        own[0] += 1
        shared.recent += 1
        if own[0] < _BUSY_FLOWS or own[0] < _BUSY_SHARE * shared.recent:
            return shared
        flows, first = shared.sources.pop(source)
        shared.flows -= flows - 1
        if not shared.flows:
            del self._on_target[shared.kind, shared.target]
        alerts = min(shared.alerts, 1)  # which may have named this source
        busy = Episode(flow.kind, SOURCE, source, None, first, flows=flows - 1, alerts=alerts)
        return self._begin(busy, flow)

    def _begin(self, episode: Episode, flow: Flagged) -> Episode:
        self._index([episode])
        self._begun[id(episode)] = episode, flow.row
        return episode

    def _index(self, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            if episode.by == SOURCE:
                self._of_source[episode.kind, episode.source] = episode
            if episode.by != SOURCE or episode.target is not None:
                self._on_target[episode.kind, episode.target] = episode

    def _leave_target(self, episode: Episode) -> None:
        if self._on_target.get((episode.kind, episode.target)) is episode:
            del self._on_target[episode.kind, episode.target]
        episode.target = None

    def _sweep(self, elapsed: int) -> None:
        self._swept = elapsed
        for episode in self.ongoing:
            if elapsed - episode.elapsed > self._window:
                self._ended.append(episode)
                self._of_source.pop((episode.kind, episode.source), None)
                if self._on_target.get((episode.kind, episode.target)) is episode:
                    del self._on_target[episode.kind, episode.target]
