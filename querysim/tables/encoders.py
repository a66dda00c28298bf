"""One encoder per output format. Each takes batches of one schema and writes to a stream."""

import io
import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from querysim.errors import SettingsError
from querysim.tables import formulas
from querysim.tables.fields import unique_names
from querysim.tables.values import spell, to_python, to_strings


@dataclass
class TableFormat(ABC):
    stream: BinaryIO
    schema: pa.Schema
    escape: bool

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def write(self, batch: pa.RecordBatch) -> None: ...

    def finish(self) -> None:
        self.stream.flush()


class Tsv(TableFormat):
    """Arrow's own writer quotes every string or none, so the lines are joined by its kernels."""

    delimiter: ClassVar[str] = "\t"
    needs_quotes: ClassVar[str] = r'^"|[\t\r\n]'

    def start(self) -> None:
        self._write_lines([pa.array([name]) for name in self.schema.names])

    def write(self, batch: pa.RecordBatch) -> None:
        self._write_lines(batch.columns)

    def _write_lines(self, columns: list[pa.Array]) -> None:
        cells = [self._cells(column).fill_null("") for column in columns]
        cells[-1] = pc.binary_join_element_wise(cells[-1], "\n", "")
        lines = pc.binary_join_element_wise(*cells, self.delimiter)
        self.stream.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])

    def _cells(self, column: pa.Array) -> pa.Array:
        text = to_strings(column)
        if pa.types.is_primitive(column.type):
            return text
        text = formulas.escape(text) if self.escape else text
        special = pc.match_substring_regex(text, self.needs_quotes)
        if not pc.any(special).as_py():
            return text
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        return pc.if_else(special, quoted, text)


class Csv(Tsv):
    delimiter = ","
    needs_quotes = r'[",;\t\r\n]'


class JsonLines(TableFormat):
    def start(self) -> None:
        # Structs are made and encoded several times faster than dicts.
        keys = {f"f{n}": name for n, name in enumerate(unique_names(self.schema.names))}
        try:
            self._record: Any = msgspec.defstruct("Record", list(keys), rename=keys, gc=False)
        except ValueError:
            self._record = lambda *values: dict(zip(keys.values(), values, strict=True))
        self._encoder = msgspec.json.Encoder(enc_hook=spell, decimal_format="number")

    def write(self, batch: pa.RecordBatch) -> None:
        self.stream.write(self._lines(batch))

    def _lines(self, batch: pa.RecordBatch) -> bytes:
        return self._encoder.encode_lines(map(self._record, *map(_values, batch.columns)))


class Json(JsonLines):
    def start(self) -> None:
        super().start()
        self.stream.write(b"[")
        self._before = b"\n"

    def write(self, batch: pa.RecordBatch) -> None:
        self.stream.write(self._before + self._lines(batch)[:-1].replace(b"\n", b",\n"))
        self._before = b",\n"

    def finish(self) -> None:
        self.stream.write(b"\n]\n")


class Parquet(TableFormat):
    def start(self) -> None:
        import pyarrow.parquet as pq

        self._writer = pq.ParquetWriter(self.stream, self.schema, compression="zstd")

    def write(self, batch: pa.RecordBatch) -> None:
        self._writer.write_batch(batch)

    def finish(self) -> None:
        self._writer.close()


class Avro(TableFormat):
    def start(self) -> None:
        from fastavro.write import Writer

        allowed = [re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII) for name in self.schema.names]
        self._types = dict(
            zip(unique_names(allowed), map(_avro_type, self.schema.types), strict=True)
        )
        fields = [{"name": name, "type": [kind, "null"]} for name, kind in self._types.items()]
        schema = {"type": "record", "name": "Row", "fields": fields}
        self._writer = Writer(self.stream, schema, codec="deflate", compression_level=1)

    def write(self, batch: pa.RecordBatch) -> None:
        columns = map(_avro_values, self._types.values(), batch.columns)
        for values in zip(*columns, strict=True):
            self._writer.write(dict(zip(self._types, values, strict=True)))

    def finish(self) -> None:
        self._writer.flush()


class Xlsx(TableFormat):
    MAX_ROWS = 1_048_576
    MAX_CHARACTERS = 32_767

    def start(self) -> None:
        import xlsxwriter

        # The library cannot let go of a stream that fails, so the archive is packed in memory.
        self._packed = io.BytesIO()
        self._book = xlsxwriter.Workbook(self._packed, {"constant_memory": True, "use_zip64": True})
        self._sheet = self._book.add_worksheet()
        self._sheet.freeze_panes(1, 0)
        self._row = 0
        self._write_row(self.schema.names)

    def write(self, batch: pa.RecordBatch) -> None:
        if self._row + len(batch) > self.MAX_ROWS:
            raise SettingsError(
                f"An xlsx sheet holds at most {self.MAX_ROWS:,} rows. Write .csv or .parquet."
            )
        for values in zip(*map(_values, batch.columns), strict=True):
            self._write_row(values)

    def finish(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        self.stream.write(self._packed.getvalue())

    def _write_row(self, values: Any) -> None:
        for column, value in enumerate(values):
            if type(value) is bool:
                self._sheet.write_boolean(self._row, column, value)
            # A sheet keeps 15 digits, so longer ids go in as text.
            elif (type(value) is int and abs(value) < 1e15) or (
                type(value) is float and math.isfinite(value)
            ):
                self._sheet.write_number(self._row, column, value)
            elif text := spell(value):
                if len(text) > self.MAX_CHARACTERS:
                    raise SettingsError(
                        f"Row {self._row + 1} has a text longer than the {self.MAX_CHARACTERS:,} "
                        "characters that an xlsx cell holds. Write .csv or .parquet."
                    )
                if text.startswith("<r>"):
                    # In one piece, the library would take this for its own markup.
                    self._sheet.write_rich_string(self._row, column, "<", "r", text[2:])
                else:
                    self._sheet.write_string(self._row, column, text)
        self._row += 1


def _values(column: pa.Array) -> list[Any]:
    if column.type == pa.float32():
        # By way of text, 0.1 stays 0.1 and does not become 0.10000000149.
        column = column.cast(pa.string()).cast(pa.float64())
    # Some Parquet writers store text as plain bytes.
    return to_python(to_strings(column) if column.type == pa.binary() else column)


def _avro_values(kind: Any, column: pa.Array) -> list[Any]:
    values = to_python(to_strings(column) if kind == "string" else column)
    if not isinstance(kind, str):
        return values
    # Naming the branch of the union saves fastavro from trying each.
    return [None if value is None else (kind, value) for value in values]


def _avro_type(kind: pa.DataType) -> Any:
    """Whatever has no plain match in Avro is written as text."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        items = _avro_type(kind.value_type)
        exact = items != "string" or kind.value_type in (pa.string(), pa.large_string())
        return {"type": "array", "items": [items, "null"]} if exact else "string"
    return next((avro for fits, avro in _AVRO_TYPES if fits(kind)), "string")


_AVRO_TYPES = (
    (pa.types.is_boolean, "boolean"),
    (pa.types.is_uint64, "string"),
    (pa.types.is_integer, "long"),
    (pa.types.is_float32, "float"),
    (pa.types.is_float64, "double"),
    (pa.types.is_binary, "bytes"),
    (pa.types.is_date, {"type": "int", "logicalType": "date"}),
)

ENCODERS: dict[str, type[TableFormat]] = {
    ".csv": Csv,
    ".tsv": Tsv,
    ".jsonl": JsonLines,
    ".ndjson": JsonLines,
    ".json": Json,
    ".parquet": Parquet,
    ".avro": Avro,
    ".xlsx": Xlsx,
}
