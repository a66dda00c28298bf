"""What each route answers."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from typing import Any

from starlette.exceptions import HTTPException

from querysim.serve import bodies
from querysim.serve.loaded import Loaded

Reply = dict[str, Any]


async def embeddings(loaded: Loaded, request: bodies.EmbeddingsRequest) -> Reply:
    """A vector for each query. The dot product of two is their similarity."""
    if loaded.no_vectors:
        raise HTTPException(409, f"Cannot embed: {loaded.no_vectors}")
    if request.dimensions not in (None, loaded.dimensions):
        raise HTTPException(400, f"This model's vectors have {loaded.dimensions} dimensions.")
    texts = [request.input] if isinstance(request.input, str) else request.input
    vectors: Any = await loaded.encode(texts)
    if request.encoding_format == "base64":
        vectors = [base64.b64encode(row).decode() for row in vectors.astype("<f4", copy=False)]
    words = len(" ".join(texts).split())
    return {
        "object": "list",
        "data": [
            {"object": "embedding", "index": at, "embedding": vectors[at]}
            for at in range(len(texts))
        ],
        "model": "querysim",
        "usage": {"prompt_tokens": words, "total_tokens": words},
    }


async def similarity(loaded: Loaded, request: bodies.SimilarityRequest) -> Reply:
    """How alike two queries are."""
    return {"similarity": (await loaded.score([request.left, request.right]))[0]}


async def related(loaded: Loaded, request: bodies.RelatedRequest) -> Reply:
    """The nearest queries of the server's log or, if it has none, the nearest words."""
    found = await asyncio.to_thread(loaded.neighbours.related, request.query, int(request.k))
    return {"related": [{"text": text, "similarity": score} for text, score in found]}


async def rewrite(loaded: Loaded, request: bodies.RewriteRequest) -> Reply:
    """The query with its spelling mended, and in the words that the results use."""
    return asdict((await loaded.rewrite([request.query]))[0])


@dataclass(frozen=True)
class Operation:
    """A POST route. Its `answer` is the `reply` without the space, which the caller adds."""

    answer: Callable[[Loaded, Any], Awaitable[Reply]]
    request: type
    reply: type


OPERATIONS = {
    "/v1/embeddings": Operation(embeddings, bodies.EmbeddingsRequest, bodies.EmbeddingsReply),
    "/v1/similarity": Operation(similarity, bodies.SimilarityRequest, bodies.SimilarityReply),
    "/v1/related": Operation(related, bodies.RelatedRequest, bodies.RelatedReply),
    "/v1/rewrite": Operation(rewrite, bodies.RewriteRequest, bodies.RewriteReply),
}
