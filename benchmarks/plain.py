"""The default build's kernels in a plain loop, without Beam: the floor for Beam's overhead.

python -m benchmarks.plain FOLDER PARQUET...
"""

import sys
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from querysim.learn import fitting, spellers
from querysim.learn import targets as deriving
from querysim.learn.counter import BlockCounter
from querysim.learn.logged import Logged, heaviness, without_titles
from querysim.learn.spellings import pool_spellings
from querysim.learn.targets import Ranking, Targets
from querysim.learn.views import QUERY_VIEWS, WINDOW, WORD_VIEWS
from querysim.presets import resolve
from querysim.results.mining.mined import stored_rules
from querysim.score.lookup import Space
from querysim.score.stored import fixed_parts, with_words
from querysim.sketches.reduction import Bases
from querysim.sketches.weighting import Marginals
from querysim.store import shards, vectors
from querysim.store.blobs import Stored
from querysim.store.count_files import read_counts, write_counts
from querysim.store.counts import Counts, merge
from querysim.store.manifest import Folder
from querysim.text.queries import read_queries
from querysim.text.speller import Speller

SHARDS = 16
CONFIG = resolve("default")


def count(folder: str, paths: list[str]) -> tuple[Stored, int]:
    """The stored total of the files at `paths`, and its number of different snippets."""
    dumps, events = [], Counter[str]()
    for at, path in enumerate(paths):
        counts, stats = BlockCounter(CONFIG).count(pq.read_table(path, use_threads=False))
        dumps.append(list(counts.shards(SHARDS)))
        events += stats
        for shard, part in enumerate(dumps[-1]):
            write_counts(f"{folder}/{at}", shard, part)
    summed = enumerate(map(merge, zip(*dumps, strict=True)))
    blobs = tuple(write_counts(f"{folder}/total", shard, part) for shard, part in summed)
    snippets = events["snippets_kept"] - events["snippets_repeated"]
    return Stored(folder, Folder("total", blobs)), snippets


def read(total: Stored, *views: str) -> list[Counts]:
    return [read_counts(total, shard, SHARDS, views) for shard in range(SHARDS)]


def derive(total: Stored) -> tuple[list[pa.Table], Bases]:
    parts = [Targets(pool_spellings(it, CONFIG.text), CONFIG) for it in read(total, *WORD_VIEWS)]
    marginals = Marginals.merge([part.marginals() for part in parts])
    targets = sum(len(part.with_contexts) for part in parts)
    background = deriving.background(marginals, deriving.masses(marginals, CONFIG), targets, CONFIG)
    chosen = Ranking.top([part.ranking() for part in parts], CONFIG.vectors.sample).keys
    bases = deriving.fit_bases([part.sample(chosen, background) for part in parts], CONFIG, 1)
    return [part.dense_vectors(background, bases) for part in parts], bases


def spell(total: Stored, tables: list[pa.Table], asked: list[Counts]) -> Speller:
    words = spellers.commonest(tables)
    speller, stems = spellers.list_words(words, CONFIG), spellers.Stems.of(words, CONFIG)
    pairs = [spellers.find_pairs(it, stems, CONFIG) for it in read(total, WINDOW.name)]
    votes = [spellers.count_votes(Logged.of(it, CONFIG), speller, CONFIG) for it in asked if it]
    return spellers.complete(speller, pairs, spellers.most_voted([spellers.sum_votes(votes)]), [])


def to_fit(asked: list[Counts]) -> list[Logged]:
    heaviest = Ranking.top([Ranking(*heaviness(it, CONFIG)) for it in asked], CONFIG.fit.queries)
    chosen = without_titles(heaviest.keys, heaviest.counts)
    return [Logged.of(it.take(np.flatnonzero(np.isin(it.targets, chosen))), CONFIG) for it in asked]


def build(folder: str, paths: list[str]) -> None:
    total, snippets = count(folder, paths)
    (tables, bases), asked = derive(total), read(total, *QUERY_VIEWS)
    shards.write_bases(out := f"{folder}/vectors", bases)
    blobs = tuple(shards.write_vectors(out, shard, table) for shard, table in enumerate(tables))
    speller = shards.write_speller(out, spell(total, tables, asked))

    stored, logged = Stored(folder, Folder("vectors", blobs, (speller,))), to_fit(asked)
    examples = [fitting.examples(it, bases.words).to_arrays() for it in logged]
    given = fitting.Examples.stack(examples, CONFIG.vectors.dimensions)
    lookup = fixed_parts(stored, Space(CONFIG, snippets))
    queries = read_queries(given.texts, lookup.lexicon, as_written=True)
    shards.write_fit(out, fitting.fit(given, queries, with_words(lookup, stored, queries)))
    shards.write_rules(out, stored_rules(logged, vectors.listed(tables), CONFIG))


if __name__ == "__main__":
    build(sys.argv[1], sys.argv[2:])
