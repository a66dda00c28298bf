"""The table of word vectors.

Rows are in order of `key`, a target's. A target has one row, or one for each written form with the
commonest first. The other columns are `form` (the word's own key), `word`, `snippets` (how many
hold the word), `support` (how many speak for its target), and either `vector` (dense) or `columns`
and `values` (sparse). A row that may be used but not listed has no word, and a form of 0.
It is `private` if it rests on fewer than `vectors.min_count` searches and nothing else. Under
`query.chi_squared` a sparse row also has its contexts' `shares` of the corpus.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from querysim.sketches.arrays import Array, Cells, Floats, Ints, Keys, ranges, runs

# A dense vector is stored in 16-bit steps. That moves a score by about 1e-5, halves the model, and
# unlike half precision is quick to convert.
STEP = np.float32(1 / 32767)


def table(labels: pa.Table, vectors: Floats | Cells) -> pa.Table:
    """`labels` has all columns but those of the vectors. Rows whose vector is zero are left out."""
    if isinstance(vectors, Cells):
        filled = vectors.lengths > 0
        lists = vectors.columns, *np.atleast_2d(vectors.values.T)
        columns = {
            name: pa.LargeListArray.from_arrays(vectors.starts, cells)
            for name, cells in zip(("columns", "values", "shares"), lists, strict=False)
        }
    else:
        filled = np.asarray(vectors.any(axis=1))
        # Arrow needs a width.
        steps = vectors / STEP if vectors.size else np.zeros(len(labels))
        flat = np.rint(steps, out=steps).astype(np.int16).ravel()
        columns = {"vector": pa.FixedSizeListArray.from_arrays(flat, max(vectors.shape[1], 1))}
    rows = pa.table({**dict(zip(labels.column_names, labels.columns, strict=True)), **columns})
    return rows if filled.all() else rows.filter(filled)


def listed(tables: Sequence[pa.Table], *more: str) -> pa.Table:
    """The published words, commonest first: columns `word`, `snippets` and any `more`."""
    rows = pa.concat_tables(table.select(["word", "snippets", *more]) for table in tables)
    return rows.drop_null().sort_by([("snippets", "descending"), ("word", "ascending")])


@dataclass(frozen=True)
class Vectors:
    """Rows of the table as arrays, without the words."""

    keys: Keys
    forms: Keys
    support: Ints
    matrix: Array | Cells

    @staticmethod
    def of(rows: pa.Table) -> "Vectors":
        """Copies nothing from a stored table, unless to put shares beside their values."""
        columns = {name: as_array(rows[name]) for name in rows.column_names}
        matrix: Array | Cells
        if (vector := columns.get("vector")) is not None:
            matrix = as_numpy(vector.values).reshape(len(rows), vector.type.list_size)
        else:
            places, values = columns["columns"], columns["values"]
            starts = as_numpy(places.offsets) if len(rows) else np.zeros(1, np.int64)
            cells = as_numpy(values.values)
            if "shares" in columns:
                cells = np.column_stack([cells, as_numpy(columns["shares"].values)])
            matrix = Cells(starts, as_numpy(places.values), cells)
        keys, forms, support = (as_numpy(columns[name]) for name in ("key", "form", "support"))
        return Vectors(keys, forms, support, matrix)

    def match(self, targets: Keys, forms: Keys) -> Ints:
        """Each word's own row, or else its target's first, or else -1."""
        firsts = self.keys.searchsorted(targets)
        lengths = self.keys.searchsorted(targets, "right") - firsts
        rows = np.where(lengths, firsts, -1)
        words, candidates = np.arange(len(targets)).repeat(lengths), ranges(firsts, lengths)
        own = self.forms[candidates] == forms[words]
        rows[words[own]] = candidates[own]
        return rows

    def select(self, targets: Keys, forms: Keys) -> "Vectors":
        """The rows that these words match, in which they match the same."""
        wanted = np.zeros(len(self.keys) + 1, np.bool_)
        wanted[self.match(targets, forms)] = True
        rows = np.flatnonzero(wanted[:-1])
        matrix = self.matrix.take(rows) if isinstance(self.matrix, Cells) else self.matrix[rows]
        return Vectors(self.keys[rows], self.forms[rows], self.support[rows], matrix)


def by_shard(targets: Keys, shards: int) -> list[tuple[int, Ints]]:
    """The places of the targets that each shard would hold. No targets are an ask of shard 0."""
    order = targets.argsort()
    numbers = (targets[order] >> 32) * shards >> 32
    spans = pairwise(runs(numbers).tolist())
    return [(numbers.item(first), order[first:last]) for first, last in spans] or [(0, order)]


def as_numpy(numbers: pa.Array) -> Array:
    """Like `to_numpy`, which imports pandas if it is installed, and so triples a cold start."""
    return np.asarray(np.from_dlpack(numbers))


def as_array(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
