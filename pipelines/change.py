"""One command's work on a model, which the steps in `intake.py` and `publishing.py` share."""

import time
from dataclasses import dataclass, field

from querysim.dumps.ledger import Ledger
from querysim.pipelines.launch.runner import Runner
from querysim.pipelines.teaching import Teaching
from querysim.settings import Config
from querysim.store.draft import Draft
from querysim.store.manifest import Manifest


@dataclass
class Summary:
    """What a command did. The lists hold names of dumps, but `notes` holds sentences."""

    model: str
    changed: bool = False
    words: int = 0
    snippets: int = 0
    space: str = ""
    teacher: str | None = None
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)  # Counted before, so passed over.
    forgotten: list[str] = field(default_factory=list)  # Forgotten before, so passed over.
    waiting: list[str] = field(default_factory=list)  # Still being written.
    counters: dict[str, int] = field(default_factory=dict)
    bad_rows_file: str | None = None
    quality: dict[str, float] | None = None
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0

    def count(self, stats: dict[str, int]) -> None:
        """Add `stats` to the counters."""
        for name, value in stats.items():
            self.counters[name] = self.counters.get(name, 0) + value


class Change:
    """The next state of the model at `model`, being made in `draft`. `old` is its last, if any."""

    def __init__(
        self, model: str, draft: Draft, runner: Runner, config: Config, old: Manifest | None
    ) -> None:
        self.draft, self.runner, self.config, self.old = draft, runner, config, old
        self.started = time.monotonic()
        self.summary = Summary(model)
        self.ledger = Ledger(old)
        self.teaching: Teaching | None = None
        self.seen = dict(old.seen) if old else {}

    def scratch(self) -> str:
        """A new folder that workers can reach, and that goes when the command ends."""
        return self.draft.at(self.draft.new("scratch"))
