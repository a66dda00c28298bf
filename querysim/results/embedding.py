"""Vectors as files: of a list of queries (`embed`), or of the model's words (`export`).

Every file carries the id of its space: in a column, or in FILE.json where the format has no room.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from querysim import tables
from querysim.errors import SettingsError
from querysim.results.encoder import Encoder
from querysim.results.log import TEXTS, Log
from querysim.score.vector_model import VectorModel
from querysim.sketches.arrays import Floats
from querysim.tables.sources import extensions

# Some rows of the input, and their vectors.
Encoded = tuple[pa.Table, Floats]


@dataclass
class VectorFile:
    space: str
    dimensions: int
    rows: int = 0
    zero_rows: int = 0  # Queries that have no vector.


def embed(
    model: VectorModel,
    queries: tables.TableSource,
    output: str | os.PathLike[str],
    options: tables.ReadOptions | None = None,
    escape: bool = True,
) -> VectorFile:
    """Write `model`'s vector for each row of `queries`, a data frame or a file of any size.

    `output` is a table or a .npy matrix. `options` say how to read the queries, and `escape`
    whether to keep text from running as formulas in CSV and TSV.
    """
    encoder, path = Encoder(model, "embed"), os.fspath(output)
    batches = tables.read(queries, TEXTS, options or tables.ReadOptions())
    written = VectorFile(model.space, encoder.width)
    blocks = _blocks(encoder, map(Log.of, batches), written)
    if extensions(path)[0] == ".npy":
        _write_npy(path, blocks, written)
    else:
        _write_table(path, blocks, written, escape)
    return written


def export(model: VectorModel, output: str | os.PathLike[str], format: str) -> VectorFile:
    """Write `model`'s published words and their unit vectors to `output`, most frequent first.

    `format` is word2vec, npy, parquet or avro.
    """
    path = os.fspath(output)
    if format not in EXPORTS:
        raise SettingsError(f"no export format {format!r}. Choose from {', '.join(EXPORTS)}.")
    if format != "word2vec" and not path.endswith(f".{format}"):
        raise SettingsError(f"{path} would hold {format}: end its name with .{format}.")
    model = model.public()
    encoder, words = Encoder(model, "export"), model.words()
    written = VectorFile(model.space, encoder.width)
    log = Log(words["word"].combine_chunks(), words, {})
    EXPORTS[format](path, _blocks(encoder, [log], written), written, words)
    return written


def _blocks(encoder: Encoder, logs: Iterable[Log], written: VectorFile) -> Iterator[Encoded]:
    for log in logs:
        for part in log.parts(encoder.step):
            vectors = encoder.model.encode(part.queries)
            written.rows += len(vectors)
            written.zero_rows += int(np.count_nonzero(~vectors.any(axis=1)))
            yield part.columns, vectors


def _write_table(path: str, blocks: Iterator[Encoded], written: VectorFile, escape: bool) -> None:
    with tables.Writer(path, escape) as writer:
        for rows, vectors in blocks:
            new = {
                "embedding": pa.FixedSizeListArray.from_arrays(vectors.ravel(), written.dimensions),
                "space": pa.repeat(written.space, len(rows)),
            }
            writer.write(tables.with_columns(rows, pa.table(new)))


def _write_npy(path: str, blocks: Iterator[Encoded], written: VectorFile, **more: object) -> None:
    def header(stream: BinaryIO) -> None:
        shape = written.rows, written.dimensions
        stream.seek(0)
        np.lib.format.write_array_header_1_0(
            stream, {"descr": "<f4", "fortran_order": False, "shape": shape}
        )

    with tables.output(path) as stream:
        # The header has room for any number of rows, which is known only at the end.
        header(stream)
        for _, vectors in blocks:
            stream.write(vectors.astype("<f4", copy=False).tobytes())
        header(stream)
    _describe(path, written, **more)


def _word2vec(path: str, blocks: Iterator[Encoded], written: VectorFile, words: pa.Table) -> None:
    """Binary if the name ends in .bin, else text. A space would end a word, so it becomes "_"."""
    binary = extensions(path)[0] == ".bin"
    numbers = b" ".join([b"%.5g"] * written.dimensions)
    with tables.output(path) as stream:
        stream.write(b"%d %d\n" % (len(words), written.dimensions))
        for rows, vectors in blocks:
            for word, vector in zip(rows["word"].to_pylist(), vectors.astype("<f4"), strict=True):
                values = vector.tobytes() if binary else numbers % tuple(vector.tolist())
                stream.write(b"%s %s\n" % (word.replace(" ", "_").encode(), values))
    _describe(path, written)


def _npy(path: str, blocks: Iterator[Encoded], written: VectorFile, words: pa.Table) -> None:
    _write_npy(path, blocks, written, words=words["word"].to_pylist())


def _table(path: str, blocks: Iterator[Encoded], written: VectorFile, _: pa.Table) -> None:
    _write_table(path, blocks, written, escape=True)


def _describe(path: str, written: VectorFile, **more: object) -> None:
    with tables.output(f"{path}.json") as stream:
        stream.write(json.dumps(asdict(written) | more, ensure_ascii=False).encode())


EXPORTS: dict[str, Callable[[str, Iterator[Encoded], VectorFile, pa.Table], None]] = {
    "word2vec": _word2vec,
    "npy": _npy,
    "parquet": _table,
    "avro": _table,
}
