"""A query log in groups of one intent, each named by one of its queries."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from querysim import tables
from querysim.errors import InputError, SettingsError
from querysim.results.encoder import Encoder
from querysim.results.linkage import link, smooth
from querysim.results.log import Log, Source, distinct, read_log
from querysim.score.vector_model import VectorModel
from querysim.sketches.arrays import Array, Floats, Ints, runs
from querysim.sketches.reduction import unit

_MAPPED = 200
# The mean of a few queries is just those queries: a log this long has half its theme taken out.
_DOUBT = 30


@dataclass(frozen=True)
class Clusters:
    """Clusters are numbered from 1, the largest by `volume` first."""

    log: Log
    threshold: float
    numbers: Ints  # Each row's cluster.
    summary: pa.Table  # A row per cluster: cluster, label, queries, and any clicks and impressions.
    volume: str
    order: Ints  # The rows by cluster, and within one by volume.
    centres: Floats  # The directions of the largest clusters.
    unscored: int  # Rows with no vector. Each such query is a cluster of its own.

    def table(self) -> pa.Table:
        """The log's own columns, then cluster, label and the cluster's totals."""
        names = self.summary.column_names
        totals = [f"cluster_{name}" for name in names[2:]]
        rows = self.summary.take(self.numbers - 1).rename_columns(names[:2] + totals)
        return tables.with_columns(self.log.columns, rows)

    def html(self, title: str = "Query clusters") -> str:
        from querysim.results.page import render

        return render(self, title)


def cluster(model: VectorModel, queries: Source, threshold: float | None = None) -> Clusters:
    """Group a file or list of queries. A higher `threshold` gives smaller groups."""
    if threshold is not None and not 0 < threshold < 1:
        raise SettingsError(f"the threshold must lie between 0 and 1, not {threshold}.")
    encoder = Encoder(model, "cluster")
    log = read_log(queries, tables.QUERIES)
    if not len(log.queries):
        raise InputError("there are no queries to cluster.")
    texts, text_of_row = distinct(log.queries)
    volumes = {"queries": np.ones(len(log.queries), np.int64), **log.volumes}
    volume = [name for name, values in volumes.items() if values.any()][-1]

    vectors = encoder.matrix(texts)
    scored = np.asarray(vectors.any(axis=1))
    share = 0.9 * scored.sum() / (scored.sum() + _DOUBT)
    theme = unit(vectors.sum(axis=0, keepdims=True))[0] * np.float32(share**0.5)
    density = smooth(_without(theme, vectors))
    # The more close neighbours a log's queries have, the finer the distinctions that it can show.
    threshold = threshold or round(min(max(1.4 * density, 0.4), 0.6), 2)
    roots = link(vectors, threshold)
    # `link` left each group's mean in its root's row, so the members are encoded again.
    steps = range(0, len(texts), encoder.step)
    typical = np.concatenate(
        [
            np.einsum("ij,ij->i", _without(theme, block), vectors[roots[at : at + len(block)]])
            for at, block in zip(steps, encoder.blocks(texts), strict=True)
        ]
    )

    weights = np.bincount(text_of_row, volumes[volume])
    groups = np.unique(roots)
    ranks = np.lexsort((-np.bincount(roots)[groups], -np.bincount(roots, weights)[groups]))
    groups = groups[ranks]
    number_of_root = np.zeros(len(texts), np.int64)
    number_of_root[groups] = np.arange(len(groups))
    of_text = number_of_root[roots]
    of_row = of_text[text_of_row]
    summary = {
        "cluster": np.arange(len(groups)) + 1,
        "label": texts.take(_labels(of_text, typical, weights)).cast(pa.string()),
        **{name: _totals(of_row, values) for name, values in volumes.items()},
    }
    return Clusters(
        log,
        threshold,
        of_row + 1,
        pa.table(summary),
        volume,
        np.lexsort((-typical[text_of_row], -volumes[volume], of_row)),
        unit(vectors[groups[:_MAPPED]]),
        int(np.count_nonzero(~scored[text_of_row])),
    )


def _without(theme: Floats, vectors: Floats) -> Floats:
    """Take out, in place, what the whole log is about: on a site of JSON tools, "json"."""
    for rows in np.array_split(vectors, len(vectors) // 1024 + 1):
        rows -= np.outer(rows @ theme, theme)
    return unit(vectors)


def _labels(groups: Ints, typical: Floats, weights: Array) -> Ints:
    """Each group's most searched member, of those at least as close to its centre as the mean."""
    mean = np.bincount(groups, typical) / np.bincount(groups)
    order = np.lexsort((-typical.round(5), -weights, typical < 0.95 * mean[groups], groups))
    return order[runs(groups[order])[:-1]]


def _totals(groups: Ints, values: Array) -> Array:
    sums = np.bincount(groups, values)
    return sums.astype(np.int64) if (sums % 1 == 0).all() else sums
