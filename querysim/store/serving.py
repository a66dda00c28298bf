"""A model as others may see it: it scores, and holds nothing that rests on one search alone."""

import os
from functools import cache

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from querysim import files
from querysim.errors import ModelError
from querysim.settings import Config
from querysim.store import vectors
from querysim.store.blobs import write_blob
from querysim.store.draft import create
from querysim.store.keyed import Fit
from querysim.store.manifest import Folder
from querysim.store.shards import (
    FEATURES,
    REMEMBERED,
    SPELLER,
    VectorShards,
    open_vectors,
    write_fit,
    write_speller,
    write_vectors,
)
from querysim.text.private import is_private
from querysim.text.speller import MOST_WORDS, Speller


class PublicShards(VectorShards):
    """The `whole` shards of a model with this `config`, less what a serving copy leaves out."""

    def __init__(self, whole: VectorShards, config: Config) -> None:
        vars(self).update(vars(whole))
        self._whole, self._config = whole, config
        self.fit = cache(lambda: (fit := whole.fit()) and fit._replace(private=False))
        # The prose rule lets private words into the counts, so they are taken out here.
        self._unguarded = config.text.rule == "prose"
        self.table = cache(self._public_table)
        self.arrays = cache(lambda shard: vectors.Vectors.of(self.table(shard)))
        self.speller = cache(self._public_speller)

    def _public_table(self, shard: int) -> pa.Table:
        table, least = self._whole.table(shard), self._config.vectors.min_count
        if "private" in table.column_names:
            hidden = np.array(table["private"])
        else:
            # Nothing tells how many people searched for a word that only queries hold.
            hidden = (table["snippets"].to_numpy() < least) & np.asarray(table["word"].is_null())
        if self._unguarded:
            hidden |= np.array([is_private(it or "") for it in table["word"].to_pylist()], np.bool_)
        return table.filter(~hidden) if hidden.any() else table

    def _public_speller(self) -> Speller | None:
        speller = self._whole.speller()
        if not (speller and self._unguarded and any(map(is_private, speller.words))):
            return speller
        words = vectors.listed([self.table(shard) for shard in range(len(self))])[:MOST_WORDS]
        snippets = np.maximum(words["snippets"].to_numpy(), 1)
        return Speller.of(words["word"].to_pylist(), snippets, self._config.text.stop_words)


def export_serving(
    model: str | os.PathLike[str], output: str | os.PathLike[str], overwrite: bool = False
) -> dict[str, int]:
    """Write a copy of `model` at `output` that has no counts, no names of dumps and no private row.

    With `overwrite` it may replace an older one. Gives how many words, features and
    remembered queries it leaves out.
    """
    source, target = files.absolute(model), files.absolute(output)
    if os.path.realpath(source) == os.path.realpath(target):
        raise ModelError(
            f"a serving copy cannot replace {source} itself: its counts would be lost."
        )
    manifest, whole = open_vectors(source)
    shards = PublicShards(whole, manifest.config)
    tables = [shards.table(shard) for shard in range(len(shards))]
    left_out = {"words": sum(len(whole.table(at)) - len(it) for at, it in enumerate(tables))}
    with create(target, overwrite) as draft:
        folder = draft.at(name := draft.new("vectors"))
        blobs = tuple(write_vectors(folder, shard, table) for shard, table in enumerate(tables))
        copied = sorted(set(shards.files) - {SPELLER, FEATURES, REMEMBERED})
        others = [write_blob(folder, it, shards.read(it)) for it in copied]
        if speller := shards.speller():
            others.append(write_speller(folder, speller))
        if fit := shards.fit():
            others += write_fit(folder, Fit(fit.features.public(), fit.remembered.public()))
            left_out["features"] = int(fit.features.private.sum())
            left_out["remembered queries"] = int(fit.remembered.private.sum())
        config = replace(manifest.config, context=replace(manifest.config.context, vocabulary=()))
        draft.commit(
            replace(
                manifest,
                config=config,
                words=sum(len(table) - table["word"].null_count for table in tables),
                vectors=draft.keep(Folder(name, blobs, tuple(others))),
                dumps=(),
                forgotten=(),
                seen={},
                total=None,
            )
        )
    return left_out
