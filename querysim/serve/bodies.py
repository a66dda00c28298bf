"""The JSON bodies of requests and replies. They check the input, and they make the OpenAPI spec."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MOST_BYTES = 1 << 20
MOST_INPUTS = 2048  # As in OpenAI's API, so its clients split their batches to fit.
_MOST_CHARACTERS = 10_000
_INTEGER = {"type": "integer"}

Text = Annotated[str, Meta(max_length=_MOST_CHARACTERS, examples=["grey sofa"])]
Space = Annotated[str, Meta(description="Vectors can be compared only within one space.")]


class EmbeddingsRequest(Struct):
    """OpenAI's request. `model` and any unknown fields are ignored."""

    input: Text | Annotated[list[Text], Meta(min_length=1, max_length=MOST_INPUTS)]
    model: str | None = None
    encoding_format: Literal["float", "base64"] | None = "float"
    dimensions: float | None = None


class EmbeddingItem(Struct):
    """A unit vector, or zeros if the text has none. Base64 holds little-endian float32."""

    object: Literal["embedding"]
    index: int
    embedding: list[float] | str


class TokenCounts(Struct):
    """Both count the words of the input."""

    prompt_tokens: int
    total_tokens: int


class EmbeddingsReply(Struct):
    object: Literal["list"]
    data: list[EmbeddingItem]
    model: str
    usage: TokenCounts
    space: Space


class SimilarityRequest(Struct, forbid_unknown_fields=True):
    left: Text
    right: Text


class SimilarityReply(Struct):
    """The similarity is null if a query has no vector."""

    similarity: float | None
    space: Space


class RelatedRequest(Struct, forbid_unknown_fields=True):
    query: Text
    # To JSON Schema, 5.0 is an integer too.
    k: Annotated[float, Meta(ge=1, le=1000, multiple_of=1, extra_json_schema=_INTEGER)] = 10


class Match(Struct):
    text: str
    similarity: float


class RelatedReply(Struct):
    related: list[Match]
    space: Space


class RewriteRequest(Struct, forbid_unknown_fields=True):
    query: Text


class RewriteReply(Struct):
    """`corrected` is for "did you mean", and `rewrite` is what to search for."""

    corrected: str
    rewrite: str
    reason: str
    space: Space


class HealthReply(Struct):
    """A stale server could not load the latest update, and answers from the model before it."""

    status: Literal["ok", "stale"]
    dimensions: int | None
    space: Space


class Fault(Struct):
    message: str
    type: Literal["invalid_request_error", "server_error"]


class FaultReply(Struct):
    """OpenAI's shape for errors."""

    error: Fault
    space: Space
