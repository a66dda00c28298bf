"""Vectors, and what lies beside them, as Arrow files, used straight from a memory map."""

from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import pyarrow as pa

from querysim.sketches.arrays import Array
from querysim.sketches.reduction import Bases, Basis
from querysim.store.blobs import Stored, write_blob
from querysim.store.keyed import Fit, KeyedRows
from querysim.store.manifest import Blob, Folder, Manifest, checksum, read_latest
from querysim.store.vectors import Vectors, as_numpy
from querysim.text.speller import Speller

BASIS = "basis.arrow"
SPELLER = "speller.arrow"
RULES = "rules.arrow"
FEATURES, REMEMBERED = "features.arrow", "remembered.arrow"


class Beside:
    """The files of fixed size beside the `stored` vectors.

    All are opened at once, so that an update cannot take one away. Each is checked when it is
    first used, so that opening a model takes no longer for a large one.
    """

    def __init__(self, stored: Stored) -> None:
        self._stored = stored
        self.files = {
            it.name: (it, stored.open(it)) for it in stored.folder.others if it.name != BASIS
        }
        self.speller = cache(self._speller)
        self.fit = cache(self._fit)

    def read(self, name: str) -> pa.Buffer | None:
        """The checked bytes of the file with this `name`, if there is one."""
        return self._stored.check(*self.files[name]) if name in self.files else None

    def rules(self) -> pa.Table:
        """The mined rules. A model that does not keep its queries has none."""
        return _decode(data) if (data := self.read(RULES)) else pa.table({})

    def _speller(self) -> Speller | None:
        return _to_speller(data) if (data := self.read(SPELLER)) else None

    def _fit(self) -> Fit | None:
        if FEATURES not in self.files:
            return None
        tables = (KeyedRows.from_arrays(_to_arrays(self.read(it))) for it in (FEATURES, REMEMBERED))
        return Fit(next(tables), next(tables))


class VectorShards(Beside):
    """Those, and the shards of the word vectors, which are opened and checked in the same way."""

    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._data = [stored.open(blob) for blob in stored.folder.shards]
        self.table = cache(self._table)
        self.arrays = cache(lambda shard: Vectors.of(self.table(shard)))

    def __len__(self) -> int:
        return len(self._data)

    def _table(self, shard: int) -> pa.Table:
        return _decode(self._stored.check(self._stored.folder.shards[shard], self._data[shard]))


def open_vectors(path: str) -> tuple[Manifest, VectorShards]:
    """The model at `path`, as it is at one moment."""
    return read_latest(path, lambda it: (it, VectorShards(Stored(path, it.vectors))))


def write_vectors(folder: str, shard: int, table: pa.Table) -> Blob:
    return write_blob(folder, f"{shard:05}.arrow", _encode(table))


def read_table(stored: Stored, shard: int) -> pa.Table:
    """One `shard` of the `stored` vectors, with its words."""
    return _decode(stored.read(stored.folder.shards[shard]))


def read_vectors(stored: Stored, shard: int) -> Vectors:
    return Vectors.of(read_table(stored, shard))


def write_arrays(folder: str, name: str, arrays: dict[str, Array]) -> Blob:
    """Arrays of any lengths, as one row."""
    return write_blob(folder, name, _encode_arrays(arrays))


def read_arrays(stored: Stored, blob: Blob) -> dict[str, Array]:
    """What `write_arrays` stored as this `blob`."""
    return _to_arrays(stored.read(blob))


@dataclass(frozen=True)
class Scratch:
    """A `folder` in the `model`, through which the steps of one command pass large arrays."""

    model: str
    folder: str

    def write(self, arrays: dict[str, Array]) -> Blob:
        """Store the `arrays` under a name of their own."""
        data = _encode_arrays(arrays)
        return write_blob(f"{self.model}/{self.folder}", f"{checksum(data)}.arrow", data)

    def read(self, blob: Blob) -> dict[str, Array]:
        """The arrays that were stored as this `blob`."""
        return read_arrays(Stored(self.model, Folder(self.folder, (blob,))), blob)


def write_bases(folder: str, bases: Bases) -> Blob:
    arrays = [array for basis in bases for array in (basis.columns, basis.directions.ravel())]
    names = [f"{view}_{part.name}" for view in Bases._fields for part in fields(Basis)]
    return write_arrays(folder, BASIS, dict(zip(names, arrays, strict=True)))


def read_bases(stored: Stored) -> Bases:
    lists = list(read_arrays(stored, *_named(stored, BASIS)).values())
    pairs = zip(lists[::2], lists[1::2], strict=True)
    return Bases(*(Basis(at, flat.reshape(len(at), -1).copy()) for at, flat in pairs))


def write_speller(folder: str, speller: Speller) -> Blob:
    return write_arrays(folder, SPELLER, speller.arrays())


def write_fit(folder: str, fit: Fit) -> list[Blob]:
    """Store a `fit` beside the vectors in `folder`."""
    tables = {FEATURES: fit.features, REMEMBERED: fit.remembered}
    return [write_arrays(folder, name, rows.to_arrays()) for name, rows in tables.items()]


def write_rules(folder: str, rules: pa.Table) -> Blob:
    """Store the mined `rules` beside the vectors in `folder`."""
    return write_blob(folder, RULES, _encode(rules))


def _to_speller(data: pa.Buffer) -> Speller:
    return Speller.from_arrays(list(_decode_lists(data).values()))


def _named(stored: Stored, name: str) -> list[Blob]:
    return [blob for blob in stored.folder.others if blob.name == name]


def _encode_arrays(arrays: dict[str, Array]) -> pa.Buffer:
    row = {key: pa.LargeListArray.from_arrays([0, len(it)], it) for key, it in arrays.items()}
    return _encode(pa.table(row))


def _to_arrays(data: pa.Buffer) -> dict[str, Any]:
    """Numbers as numpy's arrays, and text as Arrow's."""
    lists = _decode_lists(data)
    return {
        name: as_numpy(it) if pa.types.is_primitive(it.type) else it for name, it in lists.items()
    }


def _decode_lists(data: pa.Buffer) -> dict[str, pa.Array]:
    table = _decode(data)
    return {name: table[name].chunk(0).values for name in table.column_names}


def _encode(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return sink.getvalue()


def _decode(data: pa.Buffer) -> pa.Table:
    return pa.ipc.open_file(data).read_all()
