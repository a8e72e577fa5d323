"""What an entry point returns."""

from dataclasses import dataclass, field


@dataclass
class Result:
    run_id: str
    metrics: dict[str, float] = field(default_factory=dict)
    model_uri: str | None = None
