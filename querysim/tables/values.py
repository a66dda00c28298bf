"""Values of any type as text, and Python values as Arrow columns."""

import datetime
import json
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from querysim.tables.batches import Column
from querysim.tables.options import MAX_RECORD_BYTES, RECORD_TOO_LARGE
from querysim.tables.roles import Role

_UNFIT = (pa.ArrowException, OverflowError, UnicodeError, TypeError)


def to_python(column: Column) -> list[Any]:
    """The values of `column`, with maps as dicts."""
    return column if isinstance(column, list) else column.to_pylist(maps_as_pydicts="lossy")


def spell(value: Any) -> str | None:
    """A value as text: JSON for whatever has no plainer spelling."""
    if value is None:
        return None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | dict | list):
        value = json.dumps(value, ensure_ascii=False, default=spell)
    elif isinstance(value, datetime.date | datetime.time):
        value = value.isoformat()
    # JSON can hold half of an emoji, where a snippet was cut; UTF-8 cannot.
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def to_strings(column: Column) -> pa.Array:
    """Any column as text, with its nulls."""
    try:
        return pa.array(column, pa.string()) if isinstance(column, list) else column.cast("string")
    except _UNFIT:
        return pa.array(map(spell, to_python(column)), pa.string())


def read_text(column: Column, role: Role) -> tuple[pa.Array, dict[int, str]]:
    """The column as text without nulls, and the cause for each row that holds something else."""
    causes = {}
    if role.holds == "id" and not isinstance(column, list) and pa.types.is_floating(column.type):
        # Arrow would spell a long number with an exponent.
        column = column.to_pylist()
    try:
        if isinstance(column, list):
            text = pa.array(column, pa.string())
        else:
            text = column.cast(pa.string())
            text.validate(full=True)
    except _UNFIT:
        values = list(column) if isinstance(column, list) else _raw(column)
        for row, value in enumerate(values):
            if isinstance(value, dict):
                values[row] = None
                causes[row] = (
                    f"the {role.name} is an object ({', '.join(map(str, value))}), not text. "
                    f"Name a field of it with {role.flag}"
                )
            elif isinstance(value, bytes) and spell(value) != value.decode(errors="ignore"):
                causes[row] = f"the {role.name} is not valid UTF-8"
        text = to_strings(values)
    text = text.fill_null("") if text.null_count else text
    if role.holds == "id":
        # A gap in a column of whole numbers makes pandas write 1001 as 1001.0.
        text = pc.replace_substring_regex(pc.utf8_trim_whitespace(text), r"^(\d+)\.0$", r"\1")
    if text.nbytes > MAX_RECORD_BYTES:
        large = pc.indices_nonzero(pc.greater(pc.binary_length(text), MAX_RECORD_BYTES))
        causes |= dict.fromkeys(large.to_pylist(), RECORD_TOO_LARGE)
    if role.filled:
        empty = pc.indices_nonzero(pc.equal(text, "")).to_pylist()
        causes = dict.fromkeys(empty, f"the {role.name} cell is empty") | causes
    return text, causes


def _raw(column: pa.Array) -> list[Any]:
    try:
        return to_python(column)
    except UnicodeError:
        return to_python(column.cast(pa.binary()))


def infer_type(column: Column) -> pa.DataType:
    """The Arrow type that holds every value unchanged, or failing that, text."""
    if not isinstance(column, list):
        return column.type
    kinds = set(map(type, column)) - {type(None)}
    if kinds == {str} or (len(kinds) > 1 and kinds != {int, float}):
        return pa.string()
    try:
        kind = pa.array(column).type
    except _UNFIT:
        return pa.string()
    # Parquet cannot store an object without fields.
    return pa.string() if "struct<>" in str(kind) else kind


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Every column of the schemas, in order of appearance, with a type that suits them all."""
    types: dict[str, pa.DataType] = {}
    for schema in schemas:
        for field in schema:
            both = [pa.schema([("", kind)]) for kind in (types.get(field.name, "null"), field.type)]
            try:
                types[field.name] = pa.unify_schemas(both, promote_options="permissive").types[0]
            except pa.ArrowException:
                types[field.name] = pa.string()
    return pa.schema(types)


def to_arrow(column: Column, kind: pa.DataType) -> pa.Array:
    """`column` as an Arrow array of type `kind`."""
    if kind == pa.string():
        return to_strings(column)
    if not isinstance(column, list):
        empty = column.null_count == len(column)
        return pa.nulls(len(column), kind) if empty else column.cast(kind, safe=False)
    return pa.array(column, kind)
