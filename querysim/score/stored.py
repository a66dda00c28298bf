"""A `Lookup` for a worker, which must not hold all of a model's word vectors."""

from dataclasses import replace

from querysim.score.lookup import Lookup, Space, wanted
from querysim.settings import Config
from querysim.store.blobs import Stored
from querysim.store.manifest import Teacher
from querysim.store.shards import Beside, read_vectors
from querysim.store.vectors import Vectors, by_shard
from querysim.text.queries import Queries
from querysim.text.tokens import Lexicon

# For the weights of words, a teacher counts as this many snippets of ordinary text.
TEACHER_SNIPPETS = 10_000


def space_of(config: Config, snippets: int, teacher: Teacher | None) -> Space:
    """The space of a model with this `config`, so many `snippets` and perhaps a `teacher`."""
    return Space(config, snippets + TEACHER_SNIPPETS * bool(teacher))


def fixed_parts(vectors: Stored, space: Space, threads: int = 1) -> Lookup:
    """What lies beside the stored `vectors` of this `space`, and has a fixed size, but no word."""
    beside = Beside(vectors)
    lexicon = Lexicon(space.config.text, beside.speller)
    return Lookup(
        space,
        lexicon,
        len(vectors),
        dict[int, Vectors]().__getitem__,
        beside.speller,
        threads,
        beside.fit,
    )


def with_words(lookup: Lookup, vectors: Stored, queries: Queries) -> Lookup:
    """`lookup` with the rows that these `queries` need, read from `vectors` a shard at a time."""
    targets, forms = wanted(
        queries.words, queries.keys, lookup.lexicon, lookup.speller(), queries.guesses
    )
    found = {
        shard: read_vectors(vectors, shard).select(targets[places], forms[places])
        for shard, places in by_shard(targets, len(vectors))
    }
    return replace(lookup, fetch=found.__getitem__)
