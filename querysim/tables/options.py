"""What a user can say about a file, and the limits that hold for every file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

MB = 1 << 20
BATCH_BYTES = 4 * MB
SAMPLE_BYTES = MB
WHOLE_FILES = 1 << 62
MAX_RECORD_BYTES = 32 * MB
MAX_DOCUMENT_BYTES = 512 * MB
MAX_NESTING = 100

RECORD_TOO_LARGE = f"the record is larger than the limit of {MAX_RECORD_BYTES // MB} MB"
NESTED_TOO_DEEPLY = f"the record is nested deeper than the limit of {MAX_NESTING} levels"


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. Whatever is None is worked out from the file."""

    # Role -> a name, dotted path, position counted from 1, or "none". A snippet may have several.
    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    encoding: str = "utf-8"
    skip_bad_rows: bool = False
    bad_rows: str | None = None
    format: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    quotes: bool | None = None
    decimal_mark: str | None = None
    sheet: str | None = None
    # Whether to undo the escape that keeps formulas from running in CSV and TSV results.
    unescape: bool = True
    # Set for querysim's own copies of a table, whose columns are of no interest to the user.
    quiet: bool = False

    def named(self) -> list[tuple[str, str]]:
        """A (role, column) for each column that is named."""
        given = self.columns.items()
        return [(role, n) for role, it in given for n in ([it] if isinstance(it, str) else it)]
