"""The steps that every change of a model shares: take dumps in, add up, derive, publish."""

import dataclasses
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from querysim import tables
from querysim.dumps import arrivals
from querysim.dumps.diagnosis import why_no_targets, why_no_words
from querysim.dumps.glossaries import Glossary, find_glossaries
from querysim.dumps.ledger import Ledger, OnChange, identify
from querysim.errors import BusyError, InputError, ModelError
from querysim.pipelines.counting import count_dumps, shards_for
from querysim.pipelines.deriving import derive_vectors, sum_totals
from querysim.pipelines.launch.runner import Runner
from querysim.pipelines.recognising import hash_files
from querysim.pipelines.table_hashes import hash_tables
from querysim.score.lookup import Space
from querysim.settings import Config, RunSettings
from querysim.store.draft import Draft
from querysim.store.manifest import Folder, Manifest, digest
from querysim.tables.bigtable import is_table
from querysim.tables.dumps import beir_parts
from querysim.text.tokens import reading


@dataclass
class Summary:
    """What a command did. The lists hold names of dumps."""

    model: str
    changed: bool = False
    words: int = 0
    snippets: int = 0
    space: str = ""
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)  # Counted before, so passed over.
    forgotten: list[str] = field(default_factory=list)  # Forgotten before, so passed over.
    waiting: list[str] = field(default_factory=list)  # Still being written.
    counters: dict[str, int] = field(default_factory=dict)
    bad_rows_file: str | None = None
    quality: dict[str, float] | None = None
    seconds: float = 0.0


class Change:
    """One command's work on a draft. `old` is the model that it starts from, if any."""

    def __init__(
        self, model: str, draft: Draft, runner: Runner, config: Config, old: Manifest | None
    ) -> None:
        self._draft, self._runner, self._config, self._old = draft, runner, config, old
        self._started = time.monotonic()
        self.summary = Summary(model)
        self.ledger = Ledger(list(old.dumps), list(old.forgotten)) if old else Ledger()
        self._seen = dict(old.seen) if old else {}
        self._weight_column = old.weight_column if old else None

    def unseen(self, dumps: Sequence[tables.Dump]) -> list[tables.Dump]:
        """Those with a file that would have to be read to tell what it is."""
        return [
            dump
            for dump in dumps
            if is_table(dump.name) or any(arrivals.stamp(it) not in self._seen for it in dump.files)
        ]

    def glossaries(self, names: Sequence[str]) -> list[tables.Dump]:
        return find_glossaries(names, self._config, self._draft.at(self._draft.new("scratch")))

    def take_in(
        self,
        dumps: Sequence[tables.Dump],
        options: tables.ReadOptions,
        date: datetime,
        on_change: OnChange = "stop",
        restore: bool = False,
    ) -> None:
        """Count what is new among `dumps`."""
        read = self.unseen(dumps)
        on_disk = [dump for dump in read if not is_table(dump.name)]
        self._seen |= hash_files(on_disk, self._draft, self._runner)
        self._seen |= hash_tables(read, options, self._draft, self._runner)
        new: dict[str, tables.Dump] = {}
        for dump in dumps:
            hashes = {file.path: self._seen[arrivals.stamp(file)] for file in dump.files}
            if beir_parts(dump):  # Its three tables mean nothing apart.
                hashes = dict.fromkeys(hashes, digest(sorted(hashes.values())))
            if glossary := isinstance(dump, Glossary):  # The same file may be a dump as well.
                hashes = {path: digest(["glossary", it]) for path, it in hashes.items()}
            arrival = replace(identify(dump.name, hashes, date), glossary=glossary)
            verdict = self.ledger.admit(arrival, on_change, restore)
            getattr(self.summary, verdict).append(dump.name)
            if verdict == "added":
                entry = self.ledger.dumps[-1]
                unseen = tuple(file for file in dump.files if hashes[file.path] in entry.contents)
                new[entry.id] = dataclasses.replace(dump, files=unseen)
        earlier = sum(dump.size for dump in self.ledger.dumps)
        counted = count_dumps(
            list(new.values()), earlier, options, self._config, self._draft, self._runner
        )
        if moving := arrivals.restless(read):
            raise BusyError(f"{moving[0].name} is still being written. Try again when it is done.")
        found = dict(zip(new, counted, strict=True))
        self.ledger.dumps = [
            replace(dump, size=it.size, parts=it.parts, stats=it.stats)
            if (it := found.get(dump.id))
            else dump
            for dump in self.ledger.dumps
        ]
        self._weight_column = options.columns.get("weight")
        self.summary.counters = dict(sum((Counter(it.stats) for it in counted), Counter[str]()))
        if bad_rows := [row for it in counted for row in it.bad_rows]:
            self.summary.bad_rows_file = options.bad_rows or tables.BAD_ROWS_FILE
            tables.write_bad_rows(bad_rows, self.summary.bad_rows_file)

    def publish(
        self,
        *,
        force: bool = False,
        keep_basis: bool = False,
        approve: Callable[[Manifest], None] = lambda _: None,
    ) -> Summary:
        """Derive again if the dumps have changed, or if `force`d, and commit."""
        old, dumps = self._old, self.ledger.dumps
        before = {part.path: part for dump in (old.dumps if old else ()) for part in dump.parts}
        after = {part.path: part for dump in dumps for part in dump.parts}
        if old and before == after and not force:
            manifest = old
        else:
            added = [part for path, part in after.items() if path not in before]
            removed = [part for path, part in before.items() if path not in after]
            manifest = self._derive(added, removed, keep_basis)
            approve(manifest)
            self.summary.changed = True
        gone = tuple(self.ledger.forgotten)
        manifest = replace(manifest, dumps=tuple(dumps), forgotten=gone, seen=self._seen)
        if manifest != old:
            self._draft.commit(manifest)
        summary, ids = self.summary, {dump.id for dump in dumps}
        summary.removed = [dump.name for dump in (old.dumps if old else ()) if dump.id not in ids]
        summary.words, summary.snippets = manifest.words, manifest.snippets
        summary.space, summary.seconds = manifest.space, time.monotonic() - self._started
        return summary

    def _derive(self, added: list[Folder], removed: list[Folder], keep_basis: bool) -> Manifest:
        old, config, dumps = self._old, self._config, self.ledger.dumps
        stats = sum((Counter(dump.stats) for dump in dumps), Counter[str]())
        if not stats["targets_found"]:
            raise InputError(f"nothing to learn from: {why_no_targets(dumps, stats, config)}")
        shards = shards_for(sum(dump.size for dump in dumps), config)
        start = [old.total] if old and old.total else []
        total = sum_totals(start + added, removed, shards, self._draft, self._runner)
        kept = old.vectors if old and keep_basis and config.vectors.dimensions else None
        space = Space(config, stats["snippets_kept"] - stats["snippets_repeated"])
        vectors, words = derive_vectors(total, space, kept, self._draft, self._runner)
        if not words:
            raise InputError(f"nothing to learn from: {why_no_words(stats, config)}")
        stored = replace(config, run=RunSettings())
        return Manifest(
            space=old.space if old and keep_basis else digest([stored, vectors.others])[:16],
            words=words,
            snippets=space.snippets,
            reading=old.reading if old else reading(config.text),
            config=stored,
            weight_column=self._weight_column,
            total=total,
            vectors=vectors,
        )


def check_can_change(path: str, manifest: Manifest) -> None:
    if manifest.total is None:
        raise ModelError(f"{path} is a serving copy, without counts. Use the model it came from.")
