"""What a stored model's vectors do in this process: score, encode and explain."""

from collections.abc import Iterable, Iterator
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa

from querysim.errors import InputError, ModelError
from querysim.score.composer import Composer, score_pairs
from querysim.score.explain import Explanation, explain
from querysim.score.lookup import Lookup
from querysim.score.stored import space_of
from querysim.settings import Config
from querysim.sketches.arrays import Floats, Ints
from querysim.sketches.reduction import unit
from querysim.sketches.threads import cores, each, slices
from querysim.store import vectors
from querysim.store.manifest import Manifest
from querysim.store.serving import PublicShards
from querysim.store.shards import VectorShards
from querysim.text.queries import Queries, read_queries
from querysim.text.tokens import Lexicon

Texts: TypeAlias = Iterable[str | None] | pa.Array | pa.ChunkedArray

_PAIRS_AT_ONCE = 1 << 20
_WIDEST_ENCODING = 1 << 16


class VectorModel:
    """The part of `querysim.Model` that results, evaluation and blending are built on."""

    def __init__(self, path: str, manifest: Manifest, shards: VectorShards) -> None:
        self.path = path
        self.manifest = manifest
        self._shards = shards
        config = manifest.config
        space = space_of(config, manifest.snippets, manifest.teacher)
        lexicon = Lexicon(config.text, shards.speller)
        parts = len(shards), shards.arrays, shards.speller
        self.lookup = Lookup(space, lexicon, *parts, cores(), shards.fit)

    @property
    def config(self) -> Config:
        return self.manifest.config

    @property
    def space(self) -> str:
        """Vectors from `encode` can be compared only if their models have the same space."""
        return self.manifest.space

    @property
    def is_public(self) -> bool:
        """Whether this came from `public`."""
        return isinstance(self._shards, PublicShards)

    def public(self) -> Self:
        """This model as its serving copy would answer, without what rests on one search alone."""
        public = object.__new__(type(self))
        vars(public).update(vars(self))
        VectorModel.__init__(
            public, self.path, self.manifest, PublicShards(self._shards, self.config)
        )
        return public

    def similarity(self, left: str, right: str) -> float | None:
        """How alike two queries are, or None if one of them has no vector."""
        return self.score([left], [right])[0]

    def score(self, lefts: Texts, rights: Texts) -> list[float | None]:
        """`similarity` for many pairs."""
        return list(self.score_table(lefts, rights)["similarity"].to_pylist())

    def score_table(self, lefts: Texts, rights: Texts) -> pa.Table:
        """Columns `similarity` and `coverage`, the share of the pair's words that are known."""
        sides = strings(lefts), strings(rights)
        if len(sides[0]) != len(sides[1]):
            raise InputError(
                f"{len(sides[0])} left queries cannot pair with {len(sides[1])} right."
            )
        return pa.concat_tables(score_pairs(pairs, self.lookup) for pairs in self._blocks(*sides))

    def encode(self, queries: Texts) -> Floats:
        """A unit vector for each query, or zeros for one that has none."""
        texts = strings(queries)
        composer = Composer(self._read(texts), self.lookup)
        columns, width = composer.columns, composer.layout.width
        if columns is not None and (width := self.config.vector_sketch().size) > _WIDEST_ENCODING:
            raise ModelError(
                f"this model's vectors are over {_WIDEST_ENCODING} wide, too wide to write out. "
                "Derive it with --set vectors.dimensions=300."
            )
        encoded = np.zeros((len(texts), width), np.float32)

        def fill(rows: Ints) -> None:
            composed = composer.compose(rows)
            if columns is None:
                encoded[rows] = unit(composed)
            else:
                encoded[np.ix_(rows, columns)] = unit(composed.toarray()[:, : len(columns)])

        each(fill, composer.steps(slice(None)), self.lookup.threads)
        return encoded

    def explain(self, left: str, right: str) -> Explanation:
        """How each word was read, and what each pair of words adds to the similarity."""
        return explain(left, right, self.lookup)

    def words(self) -> pa.Table:
        """The published words, commonest first: columns `word` and `snippets`."""
        return vectors.listed(self._tables())

    def rules(self) -> pa.Table:
        """The mined rules that rewrite queries: `word`, `synonym`, `kind`, `confidence`, `kept`."""
        return self._shards.rules()

    def word_vectors(self) -> Floats:
        """A unit vector for each of `words`."""
        if not self.config.vectors.dimensions or self._shards.fit():
            return self.encode(self.words()["word"])
        stored = vectors.listed(self._tables(), "vector")["vector"].combine_chunks()
        shape = len(stored), stored.type.list_size
        return vectors.as_numpy(stored.flatten()).reshape(shape) * vectors.STEP

    def _tables(self) -> list[pa.Table]:
        return [self._shards.table(shard) for shard in range(len(self._shards))]

    def _read(self, texts: pa.Array) -> Queries:
        return read_queries(texts, self.lookup.lexicon, self.config.by_form, self.lookup.threads)

    def _blocks(self, lefts: pa.Array, rights: pa.Array) -> Iterator[Queries]:
        for part in slices(len(lefts), _PAIRS_AT_ONCE):
            yield self._read(pa.concat_arrays([lefts[part], rights[part]]))


def strings(texts: Texts) -> pa.Array:
    """Any column of `texts` as one Arrow array, with "" for a missing one."""
    if hasattr(type(texts), "columns"):
        raise InputError("expected a column of queries, such as frame['query'], not a whole table.")
    if isinstance(texts, str):
        raise InputError(f"expected a list of queries, not the single string {texts!r}.")
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.cast(pa.large_string()).combine_chunks()
    elif isinstance(texts, pa.Array):
        texts = texts.cast(pa.large_string())
    else:
        texts = pa.array(texts, pa.large_string(), from_pandas=True)
    return texts.fill_null("") if texts.null_count else texts
