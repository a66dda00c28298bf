"""The report: one HTML page that needs no other file, no script and no network."""

import base64
import math
import re
from collections.abc import Mapping
from importlib import resources

import jinja2

from querysim.sweeps.plan import Plan, describe
from querysim.sweeps.plots import plot
from querysim.sweeps.summary import HEADINGS, Results, summarise


def render(plan: Plan, results: Results) -> Mapping[str, str]:
    """The page, and each of its plots on its own, under their file names."""
    pages, sections = {}, []
    for number, experiment in enumerate(plan.experiments, 1):
        anchor = "-".join([str(number), *re.findall("[a-z0-9]+", experiment.name.lower())])[:60]
        panels = summarise(experiment, results)
        svg = pages[f"plots/{anchor}.svg"] = plot(experiment, panels)
        sections.append((anchor, experiment, panels, base64.b64encode(svg.encode()).decode()))
    source = (resources.files("querysim.sweeps") / "report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    pages["report.html"] = template.render(
        plan=plan,
        sets=next(iter(results.values())),
        sections=sections,
        headings=HEADINGS,
        describe=describe,
        show_p=_show_p,
    )
    return pages


def _show_p(p: float, resamples: int) -> str:
    """If no resample favours the row, the test shows only that p is at most this."""
    bound = p <= max(2 / (resamples + 1), 0.001)
    return f"≤ {math.ceil(p * 1000) / 1000:.3f}" if bound else f"{p:.3f}"
