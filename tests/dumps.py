"""Small made-up dumps, and ways to look into the models built from them."""

import random

import pyarrow as pa
import pyarrow.parquet as pq

from querysim.store.blobs import Stored
from querysim.store.count_files import read_counts
from querysim.store.manifest import read_manifest

TOPICS = {
    "pets": "cat cats dog dogs kitten puppy fur paws collar vet leash barking purring",
    "cars": "car cars truck engine engines wheel wheels brakes garage diesel driving road",
    "food": "bread cheese soup oven baking baked recipe recipes butter flour dinner kitchen",
    "code": "python java compiler parser parsing function functions debugger syntax library",
}
WORDS = " ".join(TOPICS.values()).split()
FILLERS = ["the", "of", "and", "a", "in", "new", "good", "best", "small"]


def make_rows(count, seed=0):
    """(query, snippet) rows, each about one topic."""
    chance = random.Random(seed)
    rows = []
    for _ in range(count):
        topic = chance.choice(list(TOPICS.values())).split()
        words = chance.choices(topic * 2 + FILLERS, k=chance.randint(3, 14))
        rows.append((" ".join(chance.sample(topic, 2)), " ".join(words)))
    return rows


def make_pairs(count, seed=0):
    """Left and right queries, some with stop words, repeats and unknown words."""
    chance = random.Random(seed)
    words = [*WORDS, *FILLERS, "zzyzx", "qwfp"]
    queries = [" ".join(chance.choices(words, k=chance.randint(1, 4))) for _ in range(2 * count)]
    return queries[:count], queries[count:]


def write_dump(path, rows):
    """Save rows of (query, snippet) or (query, snippet, clicks) as Parquet."""
    path.parent.mkdir(parents=True, exist_ok=True)
    names = ["query", "snippet", "clicks"][: len(rows[0])]
    pq.write_table(pa.table(list(map(list, zip(*rows, strict=True))), names), path)
    return path


def total_counts(model):
    return as_dict(read_counts(Stored(str(model), read_manifest(str(model)).total), 0, 1))


def as_dict(counts):
    """Every count, as {(view, word): packed row}. Equal counts pack equally."""
    return {
        (view, word): rows.slice(at, at + 1).data.tobytes()
        for view, rows in counts.views.items()
        for at, word in enumerate(counts.words.to_pylist())
    }
