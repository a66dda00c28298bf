"""The part of a file that one worker reads, and how its rows become batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.tables import markup, reports
from querysim.tables.batches import BadRow, Batch, Chunk, Column
from querysim.tables.columns import role_of
from querysim.tables.fields import Path, Selection, Unaligned
from querysim.tables.formats.base import Reader
from querysim.tables.notes import note
from querysim.tables.numbers import Numbers
from querysim.tables.responses import mend
from querysim.tables.roles import DUMP, Kind
from querysim.tables.sources import Span
from querysim.tables.values import read_text, spell, to_arrow, to_python
from querysim.tables.weights import Scale, weigh


class Split(ABC):
    """A small, picklable share of the input."""

    @property
    @abstractmethod
    def path(self) -> str: ...

    @property
    @abstractmethod
    def size(self) -> int:
        """Estimated bytes of uncompressed data."""

    @abstractmethod
    def read(self) -> Iterator[Batch]: ...


@dataclass(frozen=True)
class FileSplit(Split):
    reader: Reader
    span: Span
    kind: Kind
    paths: Mapping[str, Path]
    # Columns that a folder such as date=2026-03-01 stands for.
    partition: Mapping[str, str | None]
    decimal_mark: str | None
    skip_bad_rows: bool
    # The columns to pass through, and new names for those that had none.
    original: pa.Schema | None
    renamed: Mapping[str, str]
    scale: Scale = "grade"
    # The columns that a report's totals add up.
    counts: Sequence[str] = ()

    @property
    def path(self) -> str:
        return self.reader.source.name

    @property
    def size(self) -> int:
        return self.span.size

    def read(self) -> Iterator[Batch]:
        names = {path[0] for path in self.paths.values()} | set(self.counts)
        if self.original is not None:
            names.update(self.original.names)
        for chunk in self.reader.chunks(self.span, names):
            count = len(next(iter(chunk.columns.values())))
            constants = {
                name: pa.repeat(pa.scalar(self.partition.get(name), pa.string()), count)
                for name in names
                if name in self.partition or name not in chunk.columns
            }
            yield self._batch(replace(chunk, columns=chunk.columns | constants), count)

    def _batch(self, chunk: Chunk, count: int) -> Batch:
        selected, parents, causes = self._select(chunk.columns, count)
        columns = {"query": pa.repeat("", len(parents))} if self.kind == DUMP else {}
        keyed = [
            (key, role)
            for role in self.kind.roles
            for key in self.paths
            if role_of(key) == role.name
        ]
        for key, role in keyed:
            if role.numeric:
                column, faults = Numbers(role, self.decimal_mark).read(selected[key])
                if "snippet" in columns:
                    # A query without results has no clicks either, and is counted as empty.
                    faults = {
                        n: cause for n, cause in faults.items() if columns["snippet"][n].as_py()
                    }
            else:
                column, faults = read_text(selected[key], role)
            if role.holds == "prose":
                column, too_deep = markup.clean(column)
                faults |= dict.fromkeys(too_deep, markup.TOO_MANY_TAGS)
            columns[role.name] = column if key == role.name else _after(columns[role.name], column)
            causes = {int(parents[row]): cause for row, cause in faults.items()} | causes
        if "weight" in columns:
            columns |= weigh(columns["weight"], self.scale)
        roles = pa.table(columns)
        totals = self._totals(chunk, roles) if len(parents) == count else []
        bad_rows = self._bad_rows(chunk, {n: why for n, why in causes.items() if n not in totals})
        original = self._original(chunk, roles, parents, count)
        if causes or totals:
            good = pa.array(~np.isin(parents, [*causes, *totals]))
            roles, original = (
                roles.filter(good),
                None if original is None else original.filter(good),
            )
        return Batch(roles, original, bad_rows)

    def _totals(self, chunk: Chunk, roles: pa.Table) -> list[int]:
        if not self.kind.roles[0].by_shape:
            return []
        rows = reports.total_rows(roles["query"], [chunk.columns[name] for name in self.counts])
        if rows:
            labels = ", ".join(repr(roles["query"][row].as_py()) for row in rows[:3])
            note(
                f"{self.path}: left out as totals: {labels}"
                + f" and {len(rows) - 3} more" * (len(rows) > 3)
                + "."
            )
        return rows

    def _select(
        self, columns: Mapping[str, Column], count: int
    ) -> tuple[dict[str, Column], np.ndarray, dict[int, str]]:
        """A column per role, the record that each row came from, and the records that gave none."""
        tops = {role: columns[path[0]] for role, path in self.paths.items()}
        if all(len(path) == 1 for path in self.paths.values()) and all(map(_flat, tops.values())):
            return tops, np.arange(count), {}
        selection = Selection.of(self.paths)
        names = list({path[0] for path in self.paths.values()})
        rows, sizes, causes = [], np.zeros(count, np.int64), {}
        for n, values in enumerate(zip(*(to_python(columns[name]) for name in names), strict=True)):
            record = dict(zip(names, values, strict=True))
            try:
                found = selection.rows(mend(record, self.paths.get("query")))
            except Unaligned as error:
                causes[n] = str(error)
            else:
                rows += found
                sizes[n] = len(found)
        selected = {role: [row[n] for row in rows] for n, role in enumerate(selection.roles)}
        return selected, np.repeat(np.arange(count), sizes), causes

    def _bad_rows(self, chunk: Chunk, causes: Mapping[int, str]) -> list[BadRow]:
        bad_rows = list(chunk.bad_rows)
        lines: Sequence[int] = chunk.lines() if causes else ()
        for row in sorted(causes)[: None if self.skip_bad_rows else 1]:
            record = {name: _value(column, row) for name, column in sorted(chunk.columns.items())}
            bad_rows.append(
                BadRow.of(self.path, lines[row], causes[row], str(spell(record)).encode())
            )
        bad_rows.sort(key=lambda row: row.line)
        if bad_rows and not self.skip_bad_rows:
            raise bad_rows[0].error(self.reader.unit)
        return bad_rows

    def _original(
        self, chunk: Chunk, roles: pa.Table, parents: np.ndarray, count: int
    ) -> pa.Table | None:
        if self.original is None:
            return None
        one_to_one = np.array_equal(parents, np.arange(count))
        columns: dict[str, pa.Array] = {}
        for field in self.original:
            # A list of queries gives a row each, and each row shows its own.
            within = [role for role, path in self.paths.items() if path[0] == field.name]
            if within and (pa.types.is_list(field.type) or pa.types.is_large_list(field.type)):
                columns |= {".".join(self.paths[role]): roles[role] for role in within}
            else:
                column = to_arrow(chunk.columns[field.name], field.type)
                name = self.renamed.get(field.name, field.name)
                columns[name] = column if one_to_one else column.take(parents)
        return pa.table(columns)


def _after(first: pa.Array, second: pa.Array) -> pa.Array:
    """Two texts as one snippet, with a break between them that no context window crosses."""
    both = pc.and_(pc.not_equal(first, ""), pc.not_equal(second, ""))
    return pc.binary_join_element_wise(first, second, pc.if_else(both, " ... ", ""))


def _flat(column: Column) -> bool:
    if isinstance(column, list):
        return {list, dict}.isdisjoint(map(type, column))
    return not pa.types.is_nested(column.type)


def _value(column: Column, row: int) -> object:
    try:
        return to_python(column[row : row + 1])[0]
    except (ValueError, OverflowError):
        return None
