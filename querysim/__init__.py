"""Query similarity learnt from (query, snippet) dumps.

Names are imported on first use, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from querysim.errors import QuerysimError as QuerysimError
    from querysim.model import Model as Model
    from querysim.model import load as load
    from querysim.results.changes import diff as diff
    from querysim.results.clusters import cluster as cluster
    from querysim.results.embedding import embed as embed
    from querysim.results.embedding import export as export
    from querysim.results.related import Neighbours as Neighbours
    from querysim.results.review import accepted_synonyms as accepted_synonyms
    from querysim.results.rules import write_synonyms as write_synonyms
    from querysim.results.synonyms import propose_synonyms as propose_synonyms
    from querysim.store.inspect import describe as describe
    from querysim.store.inspect import verify as verify
    from querysim.store.serving import export_serving as export_serving

_HOMES = {
    "Model": "model",
    "QuerysimError": "errors",
    "describe": "store.inspect",
    "export_serving": "store.serving",
    "load": "model",
    "verify": "store.inspect",
    "Neighbours": "results.related",
    "accepted_synonyms": "results.review",
    "cluster": "results.clusters",
    "diff": "results.changes",
    "embed": "results.embedding",
    "export": "results.embedding",
    "propose_synonyms": "results.synonyms",
    "write_synonyms": "results.rules",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("pipelines", "transforms"):
        return import_module(f"querysim.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'querysim' has no attribute {name!r}")
    return getattr(import_module(f"querysim.{_HOMES[name]}"), name)
