"""The model that users load: its vectors, and the results that are made from them."""

import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from querysim import files
from querysim.errors import ModelError
from querysim.score.vector_model import VectorModel
from querysim.store.shards import open_vectors

if TYPE_CHECKING:
    from querysim.neural.blend import Blend
    from querysim.results.log import Source
    from querysim.results.rewriting import Rewrite, Rewriter


def load(path: str | os.PathLike[str], beam_flags: Sequence[str] = ()) -> "Model":
    """Open the model folder at `path`. It stays usable, unchanged, while the folder is updated.

    `beam_flags` say how to reach a remote store, as in `["--s3_endpoint_url=..."]`.
    """
    files.configure(beam_flags)
    model = Model(files.absolute(path), *open_vectors(files.absolute(path)))
    model._beam_flags = tuple(beam_flags)
    return model


# Pools and Spark send the model with every task, and each process should open it only once.
@lru_cache(maxsize=2)
def _reopen(
    path: str, space: str, beam_flags: tuple[str, ...], public: bool, _version: str
) -> "Model":
    model = load(path, beam_flags)
    if model.space != space:
        raise ModelError(
            f"{path} has changed since this model was pickled: its space is {model.space}, not "
            f"{space}. Load it again, or pickle a serving copy that no update replaces."
        )
    return model.public() if public else model


class Model(VectorModel):
    """A stored model. Each result is imported on first use, so that `compare` starts fast."""

    _beam_flags: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the path and the space, so whoever loads it must reach that path."""
        where = self.path, self.space, self._beam_flags
        return _reopen, (*where, self.is_public, self.manifest.revision)

    def blend(self, encoder: str | os.PathLike[str], share: float = 0.5) -> "Blend":
        """This model, mixed with a pretrained `encoder`: a hub name or a folder.

        `share` is the encoder's part of each score, from 0 to 1.
        """
        from querysim.neural.blend import Blend
        from querysim.neural.pretrained import SentenceEncoder

        return Blend(self, SentenceEncoder(os.fspath(encoder)), share)

    def related(
        self, query: str, k: int = 10, among: "Source | None" = None
    ) -> list[tuple[str, float]]:
        """The `k` nearest words to `query`, or the nearest of the queries `among`, best first."""
        from querysim.results.related import related

        return related(self, query, k, among)

    def rewrite(self, query: str) -> "Rewrite":
        """`query` with its spelling mended, and in the words that the results use.

        The result has `corrected`, `rewrite` and `reason`. If unsure, it leaves the query alone.
        """
        return self._rewriter.rewrite(query)

    @cached_property
    def _rewriter(self) -> "Rewriter":
        from querysim.results.rewriting import Rewriter

        return Rewriter(self)
