"""What the count job shuffles, against one record per (target, context) pair, and what follows
for a cluster.

python -m benchmarks.shuffle SHARED [--shards N]
"""

import dataclasses
import pickle
import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam import coders
from msgspec.structs import replace

from benchmarks.measure import command, corpus, parser, print_table
from querysim import tables
from querysim.learn.blocks import read_block
from querysim.learn.counter import BlockCounter
from querysim.pipelines import method
from querysim.pipelines.counting import block_bytes, shards_for
from querysim.presets import resolve
from querysim.settings import Config
from querysim.sketches.streams import BREAK
from querysim.store.counts import Counts
from querysim.store.shards import Scratch
from querysim.tables.splits import FileSplit
from querysim.transforms.merge import MergeCounts, pack, unpack
from querysim.transforms.prepare import PrepareBlocks
from querysim.transforms.read import Task

SCALES = (1, 100, 10_000)
# The coder that Beam picks for the elements of the shuffle.
CODER = coders.FastPrimitivesCoder()
FOLDER = "counts/0123456789ab-0"
MB, GB = 1e6, 1e9


def blocks(files: Sequence[Path], config: Config) -> Iterator[tuple[tables.Split, pa.Table]]:
    for file in files:
        for split in tables.plan(str(file), tables.DUMP, tables.ReadOptions(), block_bytes(config)):
            yield split, pa.concat_tables(batch.roles for batch in split.read())


def pair_bytes(rows: pa.Table, config: Config) -> tuple[int, int]:
    """The pairs of a block, and their size as records of two strings and a one-byte weight."""
    block = read_block(rows, config, Counter())
    lengths = np.array([len(word.encode()) + 1 for word in block.words.to_pylist()])
    ids = block.snippets.ids
    sentences = np.cumsum(ids == BREAK)
    pairs = size = 0
    for distance in range(1, config.context.window + 1):
        left, right = ids[:-distance], ids[distance:]
        near = (left != BREAK) & (sentences[:-distance] == sentences[distance:])
        pairs += 2 * int(near.sum())
        size += 2 * int(lengths[left[near]].sum() + lengths[right[near]].sum())
    return pairs, size + pairs


def shuffled(counts: Counts, shards: int) -> list[bytes]:
    parts = enumerate(counts.shards(shards))
    return [CODER.encode(record) for at, part in parts for record in pack((FOLDER, at), part)]


def job_bytes(split: FileSplit, count: int) -> int:
    """The size of a count job's graph, for as many files like this one, each with a random name."""
    chance, tasks = random.Random(0), []
    for number in range(count):
        name = f"s3://logs/dumps/part-{chance.getrandbits(128):032x}.parquet"
        source = dataclasses.replace(split.reader.source, path=name, name=name)
        own = dataclasses.replace(split, reader=replace(split.reader, source=source))
        tasks.append(Task(number, FOLDER, 1, pickle.loads(pickle.dumps(own))))  # It shares nothing.
    pipeline, config = beam.Pipeline(), resolve("default", {})
    prepare = PrepareBlocks(config, Scratch("s3://models/search", "scratch/0123456789ab-1"))
    method.count(pipeline, tasks, block_bytes(config), prepare, on_cluster=True)
    return pipeline.to_runner_api().ByteSize()


def memory(field: str) -> int:
    """This process's resident bytes now (VmRSS), or at most since the last call (VmHWM)."""
    [kilobytes] = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    Path("/proc/self/clear_refs").write_text("5")
    return int(kilobytes) * 1024


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--shards", type=int, default=2, help="how many corpus files to read")
    given = arguments.parse_args()
    files, config = corpus(given.shared), resolve("default", {})
    read = files[: given.shards]
    share = len(read) / len(files)
    plans = (tables.plan(str(it), tables.DUMP, tables.ReadOptions(), 1 << 60) for it in files)
    text = sum(split.size for splits in plans for split in splits)
    shards = {scale: shards_for(text * scale, config) for scale in SCALES}

    words = pairs = naive = largest = 0
    splits: list[FileSplit] = []
    sizes: Counter[int] = Counter()
    seconds: defaultdict[int, float] = defaultdict(float)
    received: list[bytes] = []
    counting_peak = 0
    for split, rows in blocks(read, config):
        BlockCounter(config).count(rows[:100])  # Compiles the kernels.
        started = time.process_time()
        counts, stats = BlockCounter(config).count(rows)
        counting = time.process_time() - started
        counting_peak = counting_peak or memory("VmHWM")
        for scale in SCALES:
            started = time.process_time()
            records = shuffled(counts, shards[scale])
            for record in records:
                unpack(CODER.decode(record)[1])
            seconds[scale] += counting + time.process_time() - started
            sizes[scale] += sum(map(len, records))
            largest = max(largest, *map(len, records))
        own_pairs, own_size = pair_bytes(rows, config)
        words, pairs, naive = words + stats["words_read"], pairs + own_pairs, naive + own_size
        splits.append(split)
        received += [record for _, record in pack(FOLDER, counts)]

    # All that was read goes to one shard here, to learn what a merge takes for each byte it gets.
    before = memory("VmRSS")
    MergeCounts().apply(map(unpack, received))
    per_byte = 1 + (memory("VmHWM") - before) / sum(map(len, received))
    with tempfile.TemporaryDirectory() as folder:
        build = command("build", *read, "-o", f"{folder}/model", cores=1)

    print_table(
        ("Shuffle", "Records", "MB", "Bytes per word", "Times querysim's"),
        [
            (name, f"{n:,}", f"{size / MB:,.0f}", f"{size / words:.1f}", f"{size / sizes[1]:.1f}")
            for name, n, size in (
                ("a record per pair", pairs, naive),
                ("querysim", len(splits) * shards[1], sizes[1]),
            )
        ],
    )
    print(
        f"\n{words:,} words, built in {build.cpu:.0f} s of CPU. The largest record has "
        f"{largest / MB:.1f} MB. Counting a block peaks at {counting_peak / GB:.1f} GB, and a "
        f"merge takes {per_byte:.1f} times the bytes that it gets.\n"
    )

    def capacity(scale: int) -> Sequence[str]:
        times = scale / share
        to_one = sizes[scale] * times / shards[scale]
        # More shards cut each block into more records, which takes longer.
        cpu = build.cpu + seconds[scale] - seconds[1]
        return (
            f"{scale:,}",
            f"{shards[scale]:,}",
            f"{sizes[scale] * times / GB:,.1f}",
            f"{to_one / MB:,.0f}",
            f"{(counting_peak + per_byte * to_one) / GB:.1f}",
            f"{cpu * times / 3600:,.2f}",
            f"{job_bytes(splits[0], round(len(splits) * times)) / MB:,.2f}",
        )

    header = ("Corpus times", "Shards", "Shuffle GB", "MB to one shard", "Worker GB", "CPU hours")
    print_table((*header, "MB of the job's graph"), map(capacity, SCALES))


if __name__ == "__main__":
    main()
