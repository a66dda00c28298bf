"""An earlier result of `cluster`, read back so that this week's clusters can continue it."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from querysim import tables
from querysim.errors import InputError
from querysim.results.log import Log
from querysim.score.vector_model import strings
from querysim.sketches.arrays import Array, Ints
from querysim.tables.frames import source_name
from querysim.tables.roles import Role


@dataclass(frozen=True)
class Previous:
    """Each array has an item for each row of the result, and all but `queries` are its cluster's.

    A result from before there were topics has empty ones.
    """

    queries: pa.Array = field(default_factory=lambda: strings([]))
    numbers: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    labels: pa.Array = field(default_factory=lambda: strings([]))
    topics: pa.Array = field(default_factory=lambda: strings([]))
    totals: dict[str, Array] = field(default_factory=dict)


def read_previous(source: tables.TableSource, log: Log, options: tables.ReadOptions) -> Previous:
    """Read a result with a row for each query, to go with this week's `log` and its `options`."""
    name = source_name(source)
    wanted = "--previous takes what `querysim cluster -o FILE.csv` wrote, with a row for each query"
    if name.lower().endswith(".html"):
        raise InputError(f"{name} is a page. {wanted}.")
    # The result has the log's columns, but not its encoding, separator or sheet.
    named = {role: column for role, column in options.columns.items() if role == "query"}
    options = tables.ReadOptions(named, unescape=options.unescape)
    totals = ["queries", *log.volumes]
    # Only the query is required here, so that a file of the wrong kind gets the message below.
    roles = (
        tables.QUERIES.roles[0],
        Role("cluster", ("cluster",), "count", required=False),
        *(Role(it, (it,), required=False) for it in ("label", "topic")),
        *(Role(it, (f"cluster{it}",), "count", required=False) for it in totals),
    )
    found = tables.read_all(source, tables.Kind("earlier clusters", roles), options).roles
    for role, column in ("cluster", "cluster"), ("label", "label"), ("queries", "cluster_queries"):
        if role not in found.column_names:
            raise InputError(f"{name} has no {column} column. {wanted}, not a log or a summary.")
    numbers = found["cluster"].fill_null(0).to_numpy()
    if len(bad := np.flatnonzero((numbers < 1) | (numbers > 2**53) | (numbers % 1 != 0))):
        raise InputError(
            f"{name}: the cluster of {found['query'][bad[0]].as_py()!r} is not a whole number from "
            "1 up. Give it one, or delete the row."
        )
    return Previous(
        strings(found["query"]),
        numbers.astype(np.int64),
        strings(found["label"]),
        strings(found["topic"] if "topic" in found.column_names else [""] * len(found)),
        {it: found[it].fill_null(0).to_numpy() for it in totals if it in found.column_names},
    )
