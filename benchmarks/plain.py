"""The default build's kernels in a plain loop, without Beam: the floor for Beam's overhead.

python -m benchmarks.plain FOLDER PARQUET...
"""

import sys

import pyarrow.parquet as pq

from querysim.learn import targets as deriving
from querysim.learn.counter import BlockCounter
from querysim.learn.targets import Ranking, Targets
from querysim.presets import resolve
from querysim.sketches.weighting import Marginals
from querysim.store import vectors
from querysim.store.count_files import write_counts
from querysim.store.counts import merge
from querysim.store.shards import write_bases, write_speller, write_vectors
from querysim.text.speller import MOST_WORDS, Speller

SHARDS = 16


def build(folder: str, paths: list[str]) -> None:
    config, dumps = resolve("default"), []
    for at, path in enumerate(paths):
        counts, _ = BlockCounter(config).count(pq.read_table(path, use_threads=False))
        dumps.append(list(counts.shards(SHARDS)))
        for shard, part in enumerate(dumps[-1]):
            write_counts(f"{folder}/{at}", shard, part)
    shards = []
    for shard, parts in enumerate(zip(*dumps, strict=True)):
        write_counts(f"{folder}/total", shard, total := merge(parts))
        shards.append(Targets(total, config))

    marginals = Marginals.merge([shard.marginals() for shard in shards])
    targets = sum(len(shard.with_contexts) for shard in shards)
    background = deriving.background(marginals, deriving.masses(marginals, config), targets, config)
    chosen = Ranking.top([shard.ranking() for shard in shards], config.vectors.sample).keys
    bases = deriving.fit_bases([shard.sample(chosen, background) for shard in shards], config, 1)
    write_bases(folder, bases)
    tables = [shard.dense_vectors(background, bases) for shard in shards]
    for shard, table in enumerate(tables):
        write_vectors(folder, shard, table)
    words = vectors.listed(tables)[:MOST_WORDS]
    spelt = words["word"].to_pylist(), words["snippets"].to_numpy().clip(1)
    write_speller(folder, Speller.of(*spelt, config.text.stop_words))


if __name__ == "__main__":
    build(sys.argv[1], sys.argv[2:])
