"""What the numbers in a weight column stand for: counts, ranks, or any other measure of merit."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa

from querysim.tables.fields import Field, Path
from querysim.tables.numbers import Numbers
from querysim.tables.roles import DUMP, words_of

Scale: TypeAlias = Literal["count", "rank", "grade"]

_WORDS: dict[Scale, str] = {
    # A whole number under the name "weight" stands for that many copies of its row.
    "count": "count cnt n num freq frequency total times weight click impression impr search hit "
    "view pageview visit session event order purchase conversion volume",
    "rank": "rank ranking position pos ordinal",
    "grade": "grade score rating label relevance relevancy judgement judgment gain star rate ctr "
    "price revenue cost value time duration dwell second",
}
_SCALES = {
    word + ending: scale
    for scale, words in _WORDS.items()
    for word in words.split()
    for ending in ("", "s", "es")
}
# No usual scale of grades goes higher.
_TOP_GRADE = 10


def weight_scale(fields: Sequence[Field], paths: Mapping[str, Path], mark: str | None) -> Scale:
    """The scale of the weight among `fields`, given each role's path and the decimal `mark`.

    The last known word of the name decides, as in "click position" and "rank score", unless the
    values contradict it. Under an unknown name, only whole numbers too large for grades are counts.
    """
    field = next((field for field in fields if field.path == paths.get("weight")), Field(()))
    sample = Numbers(DUMP.roles[2], mark or ".").read(list(field.values))[0].to_pylist()
    words = reversed(words_of(field.label))
    named = next((_SCALES[word] for word in words if word in _SCALES), None)
    if named == "rank":
        # A "page rank" between 0 and 1 is a score.
        return "grade" if any(0 < value < 1 for value in sample) else "rank"
    if named == "grade" or any(value % 1 for value in sample):
        return "grade"
    return "count" if named or max(sample, default=0) > _TOP_GRADE else "grade"


def weigh(numbers: pa.Array, scale: Scale) -> dict[str, pa.Array]:
    """The columns `weight`, where larger is better, and `counted`, for `numbers` on `scale`."""
    values = numbers.to_numpy()
    if scale == "rank":
        # The discount of DCG, moved up one place because some logs count ranks from 0.
        numbers = pa.array(np.log2(3) / np.log2(2 + values))
    return {"weight": numbers, "counted": pa.array((values % 1 == 0) & (scale == "count"))}
