"""What the shape of a search report shows, whatever its language: its columns and its totals."""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.tables.batches import Column
from querysim.tables.fields import Field, Path, is_bookkeeping
from querysim.tables.numbers import Numbers
from querysim.tables.roles import QUERIES

_WHOLE = re.compile(r"[+-]?(\d+(\.0)?|\d{1,3}([.,'’\s]\d{3})+)|--?")
_FRACTION = re.compile(r".*%.*|-?[01]([.,]\d+)?(e-\d+)?|--?")
# The "Total:" of "Total: Account", in any language.
_CAPTION = re.compile(r"\w+\s?(: |：)")
_LAST_ROWS = 30


def query_column(fields: Sequence[Field]) -> Field | None:
    """The only column of words beside counts or, beside clicks, the one that repeats far least."""
    if not any(map(holds_counts, fields)):
        return None
    words = [f for f in fields if f.values and not (f.holds_numbers or f.holds_ids)]
    words = [f for f in words if len(f.path) == 1 and not is_bookkeeping(f.label)]
    variety = [len(set(map(str, field.values))) for field in words]
    best = [f for f, n in zip(words, variety, strict=True) if 2 * n > max(variety)]
    return best[0] if len(best) == 1 and (len(words) == 1 or count_columns(fields)) else None


def count_columns(fields: Sequence[Field]) -> dict[str, Path]:
    """Clicks and impressions, as the two counts that go with a rate. Impressions are the larger.

    A report that compares periods has each of the three several times, the latest first.
    """
    periods = sum(map(_holds_rates, fields))
    counts = [field for field in fields if holds_counts(field)]
    if len(counts) != 2 * periods:
        # Among further numbers, such as costs and conversions, only their place shows them.
        later = list(dropwhile(lambda field: not _holds_rates(field), fields))
        periods = len(list(takewhile(_holds_rates, later)))
        counts = list(fields[: len(fields) - len(later)][-2 * periods :])
    if not periods or len(counts) != 2 * periods or not all(map(holds_counts, counts)):
        return {}
    pair = sorted(counts[::periods], key=lambda field: _numbers(list(field.values)).sum())
    return {"clicks": pair[0].path, "impressions": pair[1].path}


def holds_counts(field: Field) -> bool:
    """Whether the sample of `field` is all whole numbers."""
    return bool(field.values) and all(
        _WHOLE.fullmatch(str(value).strip()) for value in field.values
    )


def total_rows(queries: pa.Array, counts: Sequence[Column]) -> list[int]:
    """Which rows are totals, given each row's query and its columns of `counts`.

    Totals stand first or last, and are at least the sum of the other rows: reports leave rare
    queries out of their rows, but not out of their totals.
    """
    found = pc.indices_nonzero(pc.match_substring_regex(queries, r"^Total\s?: ")).to_pylist()
    size = len(queries)
    if not counts or size < 3:
        return list(found)

    def is_total(text: str) -> bool:
        return bool(re.fullmatch(r"(?i)\s*(--|(grand )?totals?(\s?: .*)?)?\s*", text))

    first = list(takewhile(is_total, queries[:_LAST_ROWS].to_pylist()))
    ending = queries[-_LAST_ROWS:].to_pylist()[::-1]
    caption = _CAPTION.match(ending[0])
    last = list(
        takewhile(lambda text: is_total(text) or (caption and text.startswith(caption[0])), ending)
    )
    # A bare word in another language shows itself only by exact sums, in two columns.
    exact = not last and len(counts) > 1 and size > 3
    if not (first or last or exact):
        return list(found)
    numbers = np.stack([_numbers(column) for column in counts], axis=1)
    body = numbers[len(first) : size - (len(last) or exact)]
    sums = body.sum(axis=0)
    for rows in (range(len(first)), range(len(first) + len(body), size)):
        fits = (np.equal if exact and rows.start else np.greater_equal)(numbers[rows], sums)
        if len(body) > 1 and (sums.all() if exact else sums.any()) and fits.all(axis=1).any():
            found += rows
    return sorted(set(found))


def _holds_rates(field: Field) -> bool:
    cells = [str(value).strip() for value in field.values]
    return all(map(_FRACTION.fullmatch, cells)) and not all(map(_WHOLE.fullmatch, cells))


def _numbers(column: Column) -> np.ndarray:
    """Counts have no decimals, so either mark is read as a thousands separator."""
    readings = (Numbers(QUERIES.roles[1], mark).read(column)[0].to_numpy() for mark in ".,")
    return np.asarray(np.maximum(*readings))
