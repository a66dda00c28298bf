"""Numbers as people type them: 0.5, 0,5, 1,234 and 1 234."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.tables.batches import Column
from querysim.tables.roles import Role

_AROUND = "% \t\r\n\xa0\u202f"
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} '’\xa0\u202f]\d{{3}})+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def looks_numeric(value: Any) -> bool:
    """Whether `value` is a number or a percentage, with either decimal mark."""
    return bool(_marks(str(value).strip(_AROUND)))


def decimal_mark(values: Iterable[Any]) -> str | None:
    """The mark that the values show to be the decimal one, if they agree on it."""
    possible = (_marks(value.strip(_AROUND)) for value in values if isinstance(value, str))
    shown = {marks[0] for marks in possible if len(marks) == 1}
    return shown.pop() if len(shown) == 1 else None


def _marks(text: str) -> list[str]:
    return [mark for mark, number in _NUMBER.items() if number.fullmatch(text)]


@dataclass(frozen=True)
class Numbers:
    """Reads the values of one role. `mark` settles those that can be read in two ways."""

    role: Role
    mark: str | None

    def read(self, column: Column) -> tuple[pa.Array, dict[int, str]]:
        """The column as float64, and the cause for each row that holds no fitting number."""
        if (plain := self._read_plain(column)) is not None:
            return plain, {}
        numbers, causes = np.zeros(len(column)), {}
        for row, value in enumerate(column if isinstance(column, list) else column.to_pylist()):
            try:
                numbers[row] = self._read_one(value)
            except (ValueError, OverflowError) as error:
                causes[row] = f"the {self.role.name} {error}"
        return pa.array(numbers), causes

    def _read_plain(self, column: Column) -> pa.Array | None:
        try:
            array = pa.array(column) if isinstance(column, list) else column
            if pa.types.is_dictionary(array.type):
                array = array.dictionary_decode()
            if self.mark != "." and not pa.types.is_primitive(array.type):
                either_way = pc.match_substring_regex(array.cast(pa.string()), _EITHER_WAY)
                if pc.any(either_way).as_py():
                    return None
            array = array.cast(pa.float64())
        except (pa.ArrowException, OverflowError, UnicodeError):
            return None
        numbers = array.to_numpy(zero_copy_only=False)
        signed = self.role.holds == "rating"
        return array if np.isfinite(numbers).all() and (signed or (numbers >= 0).all()) else None

    def _read_one(self, value: Any) -> float:
        if isinstance(value, str):
            value = value.strip()
        if value in (None, "", "-", "--"):
            if self.role.holds == "count":
                return 0.0
            raise ValueError("is missing")
        if isinstance(value, str):
            number = self._parse(value)
        elif isinstance(value, int | float | Decimal):
            number = float(value)
        else:
            raise ValueError(f"'{value}' is not a number")
        if not math.isfinite(number):
            raise ValueError(f"{value} is not finite")
        if number < 0 and self.role.holds != "rating":
            raise ValueError(f"{value} is negative")
        return number

    def _parse(self, value: str) -> float:
        text = value.replace("−", "-")
        marks = _marks(text)
        if not marks:
            raise ValueError(f"{value[:80]!r} is not a number")
        mark = self._settle(text) if re.match(_EITHER_WAY, text) else marks[0]
        return float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))

    def _settle(self, text: str) -> str:
        written = text[-4]
        if self.role.holds == "rating" and self.mark in (None, written):
            return written
        if self.mark:
            return self.mark
        if self.role.holds == "count" and written == ",":
            return "."
        raise ValueError(
            f"{text} could have a decimal mark or a thousands separator. "
            "Say which mark is the decimal one with --decimal-mark"
        )
