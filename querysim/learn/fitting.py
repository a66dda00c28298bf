"""Learn what queries mean from the results that they returned.

A query's target is the direction of its results' words (Sahami and Heilman 2006; Mandal, Tunkelang
and Wu 2023). A ridge regression carries that to queries never seen: see `score.fitted`.
With a teacher, the target is partly its vector of the query, or wholly if there are no results.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.learn.logged import Logged
from querysim.learn.targets import Ranking
from querysim.score.composer import Composer
from querysim.score.fitted import WORDS_SHARE, Wording
from querysim.score.lookup import Lookup
from querysim.settings import Config
from querysim.sketches.arrays import Array, Cells, Floats, Ints, find, runs
from querysim.sketches.reduction import Basis, multiply, places_in, unit
from querysim.sketches.ridge import ridge
from querysim.sketches.threads import slices
from querysim.store.keyed import Fit, KeyedRows
from querysim.text.queries import Queries

_PENALTY = 3.0
# Pairs are many and each is rare, so they are held back more than words are.
_PAIR_SCALE = 0.7
# A word that few of a query's results hold says nothing of it, and there are many such words.
_LEAST_SHARE = 0.05
# Directions that all results share are damped, by their variance to this power.
_WHITENING = -0.15
# With endless evidence, a query's own results weigh this much beside its words. They reach half of
# that at so many results beyond the first.
_MOST_MEMORY, _HALF_MEMORY = 3.0, 3.0
# With this many results, they and a teacher have an equal say in a query's target.
_HALF_RESULTS = 0.5
# What a remembered query takes from a teacher, beside its words.
_TAUGHT_MEMORY = 0.6
_CODE_ROWS = 1024
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Examples:
    """Queries to learn from, each with the sum of its results' words. See `Logged`."""

    texts: pa.Array
    searches: Ints
    results: Ints
    weights: Array
    directions: Floats
    taught: Floats  # A teacher's unit vector of each query, or zeros. With no teacher, no columns.

    def to_arrays(self) -> dict[str, Array]:
        return vars(self) | {"directions": self.directions.ravel(), "taught": self.taught.ravel()}

    @staticmethod
    def stack(parts: Sequence[dict[str, Array]], dimensions: int) -> "Examples":
        """The examples of all the `parts`, in an order that does not depend on theirs."""
        texts = pa.concat_arrays([part["texts"] for part in parts])
        order = np.asarray(pc.sort_indices(texts))

        def rows(name: str) -> Floats:
            width = dimensions * (name == "directions" or any(len(part[name]) for part in parts))
            stacked, places = np.empty((len(order), width), np.float32), order.argsort()
            for part in parts:
                own, places = np.split(places, [len(part["texts"])])
                stacked[own] = part[name].reshape(len(own), width)
            return stacked

        searches, results, weights = (
            np.concatenate([part[name] for part in parts])[order]
            for name in ("searches", "results", "weights")
        )
        return Examples(
            texts.take(order), searches, results, weights, rows("directions"), rows("taught")
        )


def examples(logged: Logged, words: Basis) -> Examples:
    """Sum the results of the `logged` queries, through the vectors of the common `words`.

    Any other word stands for itself alone, by a random direction. In a log of web clicks, such
    words are most of what tells one page from another.
    """
    cells = logged.words
    peaks = np.zeros(len(cells), np.float32)
    np.maximum.at(peaks, np.arange(len(cells)).repeat(cells.lengths), cells.values)
    cells = cells.where(cells.values >= _LEAST_SHARE * peaks.repeat(cells.lengths))
    places = places_in(words.columns)(cells.columns)
    sums = multiply(replace(cells, columns=places).where(places >= 0), words.directions)
    rare = cells.where(places < 0)
    # Two rows of a small table make a direction for each of a million columns.
    rarest = max(np.linalg.norm(words.directions, axis=1).max(initial=0), 1)
    codes = np.random.default_rng(0).standard_normal((2, _CODE_ROWS, sums.shape[1]), np.float32)
    for table, digits in zip(codes, np.divmod(rare.columns, _CODE_ROWS), strict=True):
        sums += multiply(replace(rare, columns=digits), unit(table) * np.float32(rarest / 2**0.5))
    sums *= logged.weights[:, None]
    return Examples(
        logged.texts, logged.searches, logged.results, logged.weights, sums, sums[:, :0]
    )


def fit(given: Examples, queries: Queries, lookup: Lookup) -> Fit:
    """Fit the features of the `given` examples, and remember the heaviest.

    `queries` are their texts as read, and `lookup` has their words. `given` is overwritten.
    """
    config, composer = lookup.space.config, Composer(queries, lookup)
    wording = Wording.of(queries, composer.found.guesses, lookup.lexicon)
    pooled, chosen = _pool(given, wording)
    targets = _whiten(unit(given.directions))
    remembered = _remember(pooled, chosen, wording, config)
    say = (pooled.results / (pooled.results + _HALF_RESULTS)).astype(np.float32)[:, None]
    is_taught = given.taught.size > 0
    for step in composer.steps(slice(None)):
        if is_taught:
            targets[step] = unit(say[step] * targets[step] + (1 - say[step]) * given.taught[step])
        targets[step] -= WORDS_SHARE * unit(composer.compose(step))
    keys, design = _design(wording, chosen, config.fit.features, is_taught)
    rows = ridge(design, len(keys), targets, _PENALTY, lookup.threads)
    scales = np.zeros(len(keys), np.float32)
    scales[design.columns] = design.values
    rows *= scales[:, None]
    # A feature is private if its only query is.
    public = (pooled.searches >= config.vectors.min_count).repeat(design.lengths)
    private = np.bincount(design.columns, 1 + public, len(keys)) < 2
    return Fit(KeyedRows.of(keys, rows, private), remembered)


def _pool(given: Examples, wording: Wording) -> tuple[Examples, Ints]:
    """Queries that are read as the same words are one. The first of each takes the others' sums.

    Gives those first ones too, in order of key, unless they have nothing to learn from.
    """
    keys = wording.keys()
    order = np.lexsort((-given.searches, -given.weights, keys))
    useful = (wording.words.lengths > 0) & ((given.weights > 0) | given.taught.any(axis=1))
    order = order[useful[order]]
    starts = runs(keys[order])
    firsts = order[starts[:-1]]
    owners = firsts.repeat(np.diff(starts))
    owners, others = owners[owners != order], order[owners != order]
    searches, results, weights = given.searches.copy(), given.results.copy(), given.weights.copy()
    for summed in searches, weights, given.directions:
        np.add.at(summed, owners, summed[others])
    np.maximum.at(results, owners, results[others])
    return replace(given, searches=searches, results=results, weights=weights), firsts


def _whiten(vectors: Floats) -> Floats:
    """Damp the main directions of some unit `vectors`, in place."""
    variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    if variances.any():
        variances = np.maximum(variances / variances.mean(), 0.05)
        turn = ((axes * variances**_WHITENING) @ axes.T).astype(np.float32)
        for part in slices(len(vectors), _ROWS_AT_ONCE):
            vectors[part] = unit(vectors[part] @ turn)
    return vectors


def _remember(pooled: Examples, chosen: Ints, wording: Wording, config: Config) -> KeyedRows:
    """The results of the heaviest `chosen` queries, each as long as its evidence allows.

    Evidence is the number of different results. A single one counts for little however often it
    was chosen, since one odd click, or a bot, must not redefine a query.
    """
    heaviest = np.argsort(-(pooled.searches + pooled.weights)[chosen], kind="stable")
    kept = chosen[np.sort(heaviest[: config.fit.remembered])]
    weights = pooled.weights[kept]
    evidence = np.maximum(pooled.results[kept] - 1, 0) + 0.1 * weights / (weights + 2)
    rows = pooled.directions[kept]
    rows *= (_MOST_MEMORY * evidence / (evidence + _HALF_MEMORY))[:, None]
    if pooled.taught.size:
        rows += _TAUGHT_MEMORY * pooled.taught[kept]
    private = pooled.searches[kept] < config.vectors.min_count
    return KeyedRows.of(wording.keys()[kept], rows, private)


def _design(wording: Wording, chosen: Ints, most: int, lone: bool) -> tuple[Array, Cells]:
    """The keys of the `most` features that are in the most `chosen` queries, and who has which.

    A feature must be in two different queries. With `lone`, a single word may be in just one:
    that query's vector from a teacher may be all that is known of the word.
    """
    features = wording.features()
    keys, places = np.unique_inverse(features)
    places = places.reshape(features.shape)
    scales = np.ones(len(keys), np.float32)
    scales[places[:, 1]] = _PAIR_SCALE
    places[~np.isin(wording.words.owners(), chosen)] = -1
    counts = np.bincount(wording.design(places).items, minlength=len(keys))
    enough = counts >= np.where(lone & (scales == 1), 1, 2)
    kept = np.sort(Ranking.top([Ranking(keys[enough], counts[enough])], most).keys)
    design = wording.design(np.where(places >= 0, find(kept, features), -1))
    return kept, Cells(design.starts, design.items, scales[find(keys, kept)][design.items])
