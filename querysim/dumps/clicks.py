"""Click logs, UBI and catalogues as rows with a hashed id, and the join between such rows.

A lookup, which is a catalogue or UBI's queries, has the columns `key`, `text` and `check`, a hash
of both. Clicks have the `key` of a product, a `query` and perhaps a weight. UBI's events have the
`key` of a query, and that of their `product`: joined with their queries, they become clicks.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.settings import TextSettings
from querysim.sketches.arrays import Ints, Keys, Mask
from querysim.sketches.hashing import fingerprint, fingerprints, scramble
from querysim.store.manifest import EntryKind
from querysim.text import private
from querysim.text.tokens import Lexicon
from querysim.text.words import GAP

# A page shows about ten results, so one click weighs as much as all that was shown beside it.
ACTION_WEIGHTS = {"impression": 1.0, "click": 10.0, "click_through": 10.0, "purchase": 20.0}
_NO_ID = fingerprint(b"")
# What databases and data frames write for a search that had no click.
_NULLS = ("null", "none", "nan", "n/a", "\\n")
_MAY_BE_PRIVATE = r"@|(\pN[^\pN]*){7}"


def keyed(kind: EntryKind, rows: pa.Table, text: TextSettings) -> tuple[pa.Table, Counter[str]]:
    """The `rows` that were read from a table of this `kind`, as they are kept, and their counts.

    Ids are kept as hashes only, and text without what `text` says is private.
    """
    if kind == "catalogue":
        texts = _scrubbed(rows["snippet"], text, _snippet_without_private)
        return _lookup(rows["catalogue_id"], texts), Counter(products=len(rows))
    if "query" in rows.column_names:
        queries = _scrubbed(rows["query"], text, Lexicon.plain)
    else:
        queries = pa.repeat("", len(rows))
    if kind == "ubi-queries":
        return _lookup(rows["query_id"], queries), Counter(ubi_queries=len(rows))
    is_null = pc.is_in(pc.ascii_lower(rows["id"]), pa.array(_NULLS))
    products = _keys(pc.if_else(is_null, "", rows["id"]))
    if kind == "clicks":
        weights = {name: rows[name] for name in ("weight", "counted") if name in rows.column_names}
        kept = pa.table({"key": products, "query": queries, **weights}).filter(products != _NO_ID)
        return kept, Counter(clicks_read=len(rows), clicks_without_id=len(rows) - len(kept))
    actions = pc.index_in(pc.utf8_lower(rows["action"]), pa.array(ACTION_WEIGHTS))
    weight = pa.array(ACTION_WEIGHTS.values()).take(actions)
    # One search can show, click and buy a product, so these weights do not count searches.
    events = pa.table(
        {"key": _keys(rows["query_id"]), "product": products, "query": queries}
        | {"weight": weight, "counted": pa.repeat(False, len(rows))}
    ).filter(np.asarray(weight.is_valid()) & (products != _NO_ID))
    return events, Counter(events_read=len(rows), events_ignored=len(rows) - len(events))


@dataclass(frozen=True)
class IdLookup:
    """Different texts in order of key. Of several under one key, the longest comes first."""

    keys: Keys
    checks: Keys
    texts: pa.ChunkedArray

    @staticmethod
    def of(parts: Sequence[pa.Table]) -> "IdLookup":
        """The lookup of the rows in `parts`, whatever their order."""
        rows = pa.concat_tables(parts or [_lookup(*[pa.array([], pa.string())] * 2)])
        keys, checks = rows["key"].to_numpy(), rows["check"].to_numpy()
        order = np.lexsort((checks, -pc.binary_length(rows["text"]).to_numpy(), keys))
        is_new = np.ones(len(order), np.bool_)
        is_new[1:] = np.diff(checks[order]) != 0
        order = order[is_new]
        return IdLookup(keys[order], checks[order], rows["text"].take(order))

    def find(self, rows: pa.Table) -> tuple[Mask, Ints]:
        """Which of `rows` have a key that is here, and for those, where its text is."""
        keys = rows["key"].to_numpy()
        at = self.keys.searchsorted(keys)
        found = (at < len(self.keys)) & (keys != _NO_ID)
        found[found] = self.keys[at[found]] == keys[found]
        return found, at[found]

    def as_clicks(self, events: pa.Table, found: Mask, at: Ints) -> pa.Table:
        """`events` with their queries, as `find` gave them. Any other needs a query of its own."""
        own = events.filter(~found & np.asarray(pc.not_equal(events["query"], "")))
        texts = self.texts.take(at).cast(pa.string())
        joined = events.filter(found).set_column(2, "query", texts)
        return pa.concat_tables([joined, own]).drop("key").rename_columns({"product": "key"})

    def as_dump(self, clicks: pa.Table, at: Ints) -> pa.Table:
        """`clicks`, with the texts `at` these places as their snippets."""
        return clicks.drop("key").add_column(1, "snippet", self.texts.take(at).cast(pa.string()))

    def lengths(self) -> Ints:
        """The bytes of each text."""
        return np.asarray(pc.binary_length(self.texts), np.int64)


def _lookup(ids: pa.Array, texts: pa.Array) -> pa.Table:
    keys = _keys(ids)
    checks = scramble(scramble(keys) + _keys(texts))
    return pa.table({"key": keys, "text": texts.cast(pa.large_string()), "check": checks})


def _keys(texts: pa.Array) -> Keys:
    distinct = pc.unique(texts)
    return fingerprints(distinct.to_pylist())[np.asarray(pc.index_in(texts, distinct), np.int64)]


def _scrubbed(
    texts: pa.ChunkedArray, settings: TextSettings, scrub: Callable[[Lexicon, str], str]
) -> pa.Array:
    """`texts`, with `scrub` applied to the few that hold something private."""
    texts = texts.cast(pa.string()).combine_chunks()
    if not settings.drop_private:
        return texts
    lexicon, distinct = Lexicon(settings), pc.unique(texts)
    suspects = distinct.filter(pc.match_substring_regex(distinct, _MAY_BE_PRIVATE)).to_pylist()
    found = [it for it in suspects if any(own for _, own in private.gather(lexicon.split(it)))]
    clean = pa.array([scrub(lexicon, it) for it in found], pa.string())
    return pc.coalesce(clean.take(pc.index_in(texts, pa.array(found, pa.string()))), texts)


def _snippet_without_private(lexicon: Lexicon, snippet: str) -> str:
    """A gap ends a context window, just as the private word that it replaces would have."""
    return " ".join(GAP if own else word for word, own in private.gather(lexicon.split(snippet)))
