"""Clusters as one HTML file that needs no network: a map and a searchable table."""

import base64
import hashlib
import html
import json
from importlib import resources
from string import Template

import numpy as np
import pyarrow as pa

from querysim.results.clusters import Clusters
from querysim.results.layout import lay_out

_WIDTH, _HEIGHT = 800, 720


def render(clusters: Clusters, title: str) -> str:
    summary = clusters.summary
    totals = summary.column_names[2:]
    mapped = len(clusters.centres)
    volumes = summary[clusters.volume].to_numpy()[:mapped]
    # The smallest circles must stay visible beside a log's few huge clusters.
    areas = np.maximum(volumes / abs(volumes).max(), 0.003) ** 0.75
    centres, radii = lay_out(clusters.centres, areas, _WIDTH / _HEIGHT)
    places = (np.column_stack((centres, radii)) * _HEIGHT).round(1).tolist()

    log = clusters.log
    queries = _texts(log.queries.take(clusters.order))
    ordered = log.columns.take(clusters.order)
    columns = zip(ordered.column_names, map(_texts, ordered.columns), strict=True)
    others = {name: cells for name, cells in columns if cells != queries}
    members = list(zip(queries, *others.values(), strict=True))
    ends = np.cumsum(summary["queries"].to_numpy()).tolist()
    data = {
        "columns": ["query", *others],
        "totals": totals,
        "sort": totals.index(clusters.volume),
        "clusters": [
            {
                "label": row["label"].strip() or "(empty)",
                "totals": [row[name] for name in totals],
                "place": places[number] if number < mapped else None,
                "rows": members[ends[number] - row["queries"] : ends[number]],
            }
            for number, row in enumerate(summary.to_pylist())
        ],
    }
    shown = f"The {mapped} largest clusters" if mapped < len(summary) else "All clusters"
    script = _asset("page.js")
    return Template(_asset("page.html")).substitute(
        title=html.escape(title),
        caption=f"{shown}. Similar ones lie close; more {clusters.volume} make a larger circle.",
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" left, no query can close the element that holds the data.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c"),
    )


def _texts(column: pa.Array | pa.ChunkedArray) -> list[str]:
    return ["" if cell is None else str(cell) for cell in column.to_pylist()]


def _asset(name: str) -> str:
    return resources.files("querysim.results").joinpath(name).read_text(encoding="utf-8")
