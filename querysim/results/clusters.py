"""A query log in groups of one intent, each with a topic and one of its queries as a label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim import tables
from querysim.errors import InputError, SettingsError
from querysim.results.encoder import Encoder
from querysim.results.linkage import link, smooth
from querysim.results.log import Log, Source, distinct, read_log
from querysim.results.page import find_column, list_members, render
from querysim.results.previous import Previous, read_previous
from querysim.results.themes import find_themes, without
from querysim.results.topics import name_topics
from querysim.score.vector_model import VectorModel
from querysim.sketches.arrays import Array, Floats, Ints, Mask, runs
from querysim.sketches.reduction import unit

_MAPPED = 200
# The default threshold, by how near a query's ten nearest are. The nearer, the finer the
# distinctions that a log can show, until they are all paraphrases: then each intent is wide.
_DENSITIES, _THRESHOLDS = (0.29, 0.43, 0.75, 0.85), (0.4, 0.6, 0.6, 0.55)
# A new topic may gather round one stray query of last week. So where newcomers outnumber a
# cluster's known queries this many times, they start a cluster of their own.
_SURGE = 5


@dataclass(frozen=True)
class Clusters:
    """The clusters of a log. `summary` has a row for each, the largest by `volume` first."""

    log: Log
    threshold: float
    summary: pa.Table
    volumes: dict[str, Array]  # Each log row's part in the summary's totals.
    volume: str
    places: Ints  # Each log row's row of the summary.
    order: Ints  # The log's rows by cluster, and within one by volume.
    centres: Floats  # The directions of the largest clusters.
    unscored: int  # Rows with no vector. Each such query is a cluster of its own.

    @property
    def numbers(self) -> Ints:
        """Each row's cluster."""
        return np.asarray(self.summary["cluster"].to_numpy()[self.places])

    def table(self) -> pa.Table:
        """The log's own columns, then those of each row's cluster."""
        names = [
            name if name in ("cluster", "label", "topic") else f"cluster_{name}"
            for name in self.summary.column_names
        ]
        rows = self.summary.take(self.places).rename_columns(names)
        return tables.with_columns(self.log.columns, rows)

    def html(
        self, title: str = "Query clusters", columns: Sequence[str] = (), summary: bool = False
    ) -> str:
        """A page with the queries, their counts and any of the log's `columns` that are named.

        With `summary`, it holds the summary and nothing else of the log.
        """
        if summary and columns:
            raise SettingsError("a summary has no rows of the log, so it cannot show columns.")
        shown = [find_column(self.log, name) for name in columns]
        rows = self.log, self.volumes, self.places, self.order
        members = None if summary else list_members(*rows, shown)
        return render(
            title, self.summary, [*self.volumes], self.volume, self.centres, shown, members
        )


def cluster(
    model: VectorModel,
    queries: Source,
    threshold: float | None = None,
    previous: "Clusters | Previous | tables.TableSource | None" = None,
) -> Clusters:
    """Group a file, frame or list of `queries`. A higher `threshold` gives smaller groups.

    `previous` is an earlier result, or its `table`, from this model or any other. Its queries keep
    their clusters, and the summary then tells how each cluster grew and which are new.
    """
    if threshold is not None and not 0 < threshold < 1:
        raise SettingsError(f"the threshold must lie between 0 and 1, not {threshold}.")
    encoder = Encoder(model, "cluster")
    log = read_log(queries, tables.QUERIES)
    before = _as_previous(previous, log)
    if not len(log.queries):
        raise InputError("there are no queries to cluster.")
    volumes = {"queries": np.ones(len(log.queries), np.int64), **log.volumes}
    volume = [name for name, values in volumes.items() if values.any()][-1]

    # Earlier queries are numbered first. Those that nobody searched again still shape a cluster.
    texts, text_of_row = distinct(pa.concat_arrays([before.queries, log.queries]))
    earlier_rows = np.unique(text_of_row[: len(before.queries)], return_index=True)[1]
    text_of_row = text_of_row[len(before.queries) :]
    groups = _group(encoder, texts, before.numbers[earlier_rows], threshold)

    weights = np.bincount(text_of_row, volumes[volume], len(texts))
    searched = np.bincount(text_of_row, minlength=len(texts)) > 0
    roots, place_of_text = _ranked(groups.roots, weights, searched)
    places = place_of_text[text_of_row]
    labels = texts.take(_labels(place_of_text, groups.typical, weights))
    # The earlier row that each cluster continues, or null.
    continued = roots < len(earlier_rows)
    rows = pa.array(np.append(earlier_rows, 0)[np.where(continued, roots, -1)], mask=~continued)
    labels = _unless_kept(labels, before.labels.take(rows))
    fresh_numbers = before.numbers.max(initial=0) + np.cumsum(~continued)
    summary = {
        "cluster": pc.coalesce(pa.array(before.numbers).take(rows), fresh_numbers),
        "label": labels,
        **{name: _whole(np.bincount(places, it, len(roots))) for name, it in volumes.items()},
        "topic": name_topics(
            model, texts.filter(searched), place_of_text[searched], weights[searched], labels
        ),
    }
    if previous is not None:
        summary["topic"] = _unless_kept(summary["topic"], before.topics.take(rows))
        summary |= _growth(summary, before, rows, list(volumes)) | {"new": ~continued}
    return Clusters(
        log,
        groups.threshold,
        pa.table(summary),
        volumes,
        volume,
        places,
        np.lexsort((-groups.typical[text_of_row], -volumes[volume], places)),
        unit(groups.means[roots[: min(_MAPPED, places.max() + 1)]]),
        int(np.count_nonzero(~groups.scored[text_of_row])),
    )


@dataclass(frozen=True)
class _Grouping:
    """Each array has an item for each different query."""

    threshold: float
    roots: Ints  # The first query of its group.
    means: Floats  # For a root, the mean vector of its group.
    typical: Floats  # Its similarity to that mean.
    scored: Mask  # Whether it has a vector.


def _group(encoder: Encoder, texts: pa.Array, known: Ints, threshold: float | None) -> _Grouping:
    """Cluster `texts`, of which the first few have the `known` cluster numbers."""
    vectors = encoder.matrix(texts)
    scored = np.asarray(vectors.any(axis=1))
    themes = find_themes(vectors, int(scored.sum()))
    density = smooth(without(themes, vectors))
    threshold = threshold or round(float(np.interp(density, _DENSITIES, _THRESHOLDS)), 2)
    roots = link(vectors, threshold, known=known)
    if len(known):
        _secede(roots, vectors, len(known))
    # `link` left each group's mean in its root's row, so the members are encoded again.
    steps = range(0, len(texts), encoder.step)
    typical = [
        np.einsum("ij,ij->i", without(themes, block), vectors[roots[at : at + len(block)]])
        for at, block in zip(steps, encoder.blocks(texts), strict=True)
    ]
    return _Grouping(threshold, roots, vectors, np.concatenate(typical), scored)


def _secede(roots: Ints, means: Floats, known: int) -> None:
    """Give newcomers that swamp an earlier cluster a root of their own, in place.

    The first `known` queries are the earlier ones. If most clusters grew, it takes more.
    """
    earlier = np.bincount(roots[:known], minlength=len(roots))
    gain = np.bincount(roots[known:], minlength=len(roots)) / np.maximum(earlier, 1)
    joined, firsts = np.unique(roots[known:], return_index=True)
    leaving = (joined < known) & (gain[joined] >= _SURGE * max(1, np.median(gain[roots[:known]])))
    moved = np.arange(len(roots))
    moved[joined[leaving]] = known + firsts[leaving]
    means[known + firsts[leaving]] = means[joined[leaving]]
    roots[known:] = moved[roots[known:]]


def _as_previous(previous: "Clusters | Previous | tables.TableSource | None", log: Log) -> Previous:
    if isinstance(previous, Clusters):
        rows = previous.summary.take(previous.places)
        names = [rows[it].combine_chunks().cast(pa.large_string()) for it in ("label", "topic")]
        totals = {name: rows[name].to_numpy() for name in previous.volumes}
        return Previous(previous.log.queries, previous.numbers, names[0], names[1], totals)
    if previous is None or isinstance(previous, Previous):
        return previous or Previous()
    return read_previous(previous, log, tables.ReadOptions())


def _ranked(root_of_text: Ints, weights: Array, searched: Mask) -> tuple[Ints, Ints]:
    """The roots, those of the most searched groups first, and each text's place among them."""
    roots, group = np.unique(root_of_text, return_inverse=True)
    sizes = np.bincount(group, searched)
    order = np.lexsort((-sizes, -np.bincount(group, weights), sizes == 0))
    return roots[order], order.argsort()[group]


def _labels(groups: Ints, typical: Floats, weights: Array) -> Ints:
    """Each group's most searched member, of those at least as close to its centre as the mean."""
    mean = np.bincount(groups, typical) / np.bincount(groups)
    order = np.lexsort((-typical.round(5), -weights, typical < 0.95 * mean[groups], groups))
    return order[runs(groups[order])[:-1]]


def _unless_kept(fresh: pa.Array, kept: pa.Array) -> pa.Array:
    """The earlier name of each cluster that has one, and else the fresh name."""
    return pc.if_else(pc.equal(kept.fill_null(""), ""), fresh, kept).cast(pa.string())


def _growth(
    summary: dict[str, Array], before: Previous, rows: pa.Array, volumes: list[str]
) -> dict[str, Array]:
    """The earlier total, in the most telling volume that both logs have, and the change since."""
    shared = [it for it in volumes if summary[it].any() and np.any(before.totals.get(it, 0))]
    name = shared[-1] if shared else "queries"
    was = pa.array(before.totals[name]).take(rows).fill_null(0).to_numpy()
    growth = (summary[name] / np.where(was == 0, 1, was) - 1).round(4)
    return {f"previous_{name}": _whole(was), "growth": pa.array(growth, mask=was == 0)}


def _whole(totals: Array) -> Array:
    """As integers, if all of them are."""
    return totals.astype(np.int64) if (totals % 1 == 0).all() else totals
