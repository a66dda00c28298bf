"""Clusters as one HTML file that needs no network: a map and a searchable table."""

import base64
import hashlib
import html
import json
from collections.abc import Sequence
from importlib import resources
from string import Template
from typing import Any

import numpy as np
import pyarrow as pa

from querysim.errors import SettingsError
from querysim.results.layout import lay_out
from querysim.results.log import Log
from querysim.sketches.arrays import Array, Floats, Ints

_WIDTH, _HEIGHT = 800, 720

Rows = list[list[Any]]


def render(
    title: str,
    summary: pa.Table,
    totals: list[str],
    volume: str,
    directions: Floats,
    columns: Sequence[str],
    members: list[Rows] | None,
) -> str:
    """The page. Whoever gets it can read all that is passed here.

    `totals` names the summary's columns of counts, and `volume` the one that sizes the circles.
    `directions` are those of the leading clusters. `members` is from `list_members`, with these
    `columns`, or None for a page of the summary alone.
    """
    mapped = len(directions)
    volumes = summary[volume].to_numpy()[:mapped]
    # The smallest circles must stay visible beside a log's few huge clusters.
    areas = np.maximum(volumes / abs(volumes).max(), 0.003) ** 0.75
    centres, radii = lay_out(directions, areas, _WIDTH / _HEIGHT)
    places = (np.column_stack((centres, radii)) * _HEIGHT).round(1).tolist()

    listed = summary.to_pylist()
    for entry in listed:
        entry["totals"] = [entry.pop(name) for name in totals]
    for entry, place in zip(listed, places, strict=False):
        entry["place"] = place
    for entry, rows in zip(listed, members or [], strict=False):
        entry["rows"] = rows
    names = summary.column_names
    data = {
        "summary": members is None,
        "columns": columns,
        "totals": totals,
        "volume": totals.index(volume),
        "previous": next((name for name in names if name.startswith("previous_")), None),
        "clusters": listed,
    }
    shown = f"The {mapped} largest clusters" if mapped < len(listed) else "All clusters"
    script = _asset("page.js")
    return Template(_asset("page.html")).substitute(
        title=html.escape(title),
        caption=f"{shown}. Similar ones lie close; more {volume} make a larger circle.",
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" left, no query can close the element that holds the data.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c"),
    )


def find_column(log: Log, name: str) -> str:
    """The log's column called `name`, in any letter case."""
    names: list[str] = log.columns.column_names
    for column in sorted(names, key=lambda column: column != name):
        if column.casefold() == name.casefold():
            return column
    raise SettingsError(f"the log has no column {name!r} to show (found: {', '.join(names)}).")


def list_members(
    log: Log, volumes: dict[str, Array], places: Ints, order: Ints, columns: Sequence[str]
) -> list[Rows]:
    """Each cluster's rows as [query, *volumes, *columns]. Rows that look the same are added up.

    `places` has each log row's cluster, counted from 0, and `order` the order to list them in.
    """
    shown = [log.queries, *(log.columns[log.columns.column_names.index(it)] for it in columns)]
    keys = zip(places[order].tolist(), *(_texts(it.take(order)) for it in shown), strict=True)
    numbers: dict[tuple[Any, ...], int] = {}
    which = [numbers.setdefault(key, len(numbers)) for key in keys]
    sums = [np.bincount(which, values[order]).tolist() for values in volumes.values()]
    members: list[Rows] = [[] for _ in range(places.max() + 1)]
    for (place, query, *cells), *totals in zip(numbers, *sums, strict=True):
        members[place].append([query, *(it if it % 1 else int(it) for it in totals), *cells])
    return members


def _texts(column: pa.Array | pa.ChunkedArray) -> list[str]:
    return ["" if cell is None else str(cell) for cell in column.to_pylist()]


def _asset(name: str) -> str:
    return resources.files("querysim.results").joinpath(name).read_text(encoding="utf-8")
