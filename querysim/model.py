"""The model that users load: its vectors, and the results that are made from them."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from querysim import files
from querysim.score.vector_model import VectorModel
from querysim.store.shards import open_vectors

if TYPE_CHECKING:
    from querysim.neural.blend import Blend
    from querysim.results.log import Source


def load(path: str | os.PathLike[str], beam_flags: Sequence[str] = ()) -> "Model":
    """Open the model folder at `path`. It stays usable, unchanged, while the folder is updated.

    `beam_flags` say how to reach a remote store, as in `["--s3_endpoint_url=..."]`.
    """
    files.configure(beam_flags)
    return Model(files.absolute(path), *open_vectors(files.absolute(path)))


class Model(VectorModel):
    """A stored model. Each result is imported on first use, so that `compare` starts fast."""

    def blend(self, encoder: str | os.PathLike[str], share: float = 0.5) -> "Blend":
        """This model, mixed with a pretrained `encoder`: a hub name or a folder.

        `share` is the encoder's part of each score, from 0 to 1.
        """
        from querysim.neural.blend import Blend, SentenceEncoder

        return Blend(self, SentenceEncoder(os.fspath(encoder)), share)

    def related(
        self, query: str, k: int = 10, among: "Source | None" = None
    ) -> list[tuple[str, float]]:
        """The `k` nearest words to `query`, or the nearest of the queries `among`, best first."""
        from querysim.results.related import related

        return related(self, query, k, among)
