"""E-mail addresses, and phone, card and account numbers, which a model must not learn."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from querysim.sketches.arrays import runs, sum_runs
from querysim.sketches.streams import BREAK, Stream

# The shortest phone number, without its area code.
LEAST_DIGITS = 7
_DIGIT = re.compile(r"\d")
_ROUND = re.compile(r"[1-9][\d,.]{0,3}[0,.]*")
# A run of numbers is judged by four counts. They share one integer, so that one sum gives them all.
_DIGITS, _YEARS, _LONG, _UNEVEN = (1 << shift for shift in (0, 16, 32, 48))
_FULL = 0xFFFF


def is_private(word: str) -> bool:
    """Whether a word is an e-mail address, or has seven digits and is no round number."""
    if len(word) < LEAST_DIGITS or word.isalpha():
        return "@" in word
    return "@" in word or (len(_DIGIT.findall(word)) >= LEAST_DIGITS and not _ROUND.fullmatch(word))


def gather(words: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each word, and whether it is private. The groups of a private number come as one word."""
    for _, grouped in groupby(words, _is_group):
        run = list(grouped)
        if len(run) > 1 and _is_one_number(sum(map(_counts, run))):
            yield "".join(run).replace(".", ""), True
        else:
            yield from ((word, is_private(word)) for word in run)


def without_private(stream: Stream, words: pa.Array) -> Stream:
    """`stream`, which numbers into `words`, with a break for all that `gather` calls private."""
    import pyarrow.compute as pc

    counts = np.zeros(len(words) + 1, np.int64)
    private = np.zeros(len(words) + 1, np.bool_)
    odd = np.flatnonzero(pc.invert(pc.utf8_is_alpha(words)))
    spelt = words.take(odd).to_pylist()
    counts[odd], private[odd] = list(map(_counts, spelt)), list(map(is_private, spelt))
    places = np.flatnonzero((private | (counts > 0)).take(stream.ids))
    ids = stream.ids.copy()
    groups = places[counts[ids[places]] > 0]
    starts = runs(groups - np.arange(len(groups)))
    lengths = np.diff(starts)
    chosen = _is_one_number(sum_runs(counts[ids[groups]], starts)) & (lengths > 1)
    ids[places[private[ids[places]]]] = BREAK
    ids[groups[chosen.repeat(lengths)]] = BREAK
    return Stream(ids, stream.starts)


def _is_group(word: str) -> bool:
    """Digits, or the end of "(202) 555.0177". A decimal such as "12.5" is no group."""
    if "." not in word:
        return word.isdigit()
    return all(len(part) > 2 and part.isdigit() for part in word.split("."))


def _counts(word: str) -> int:
    if not _is_group(word):
        return 0
    year = len(word) == 4 and "1000" < word < "2100"
    long, uneven = len(word) > 2 and not year, word[-1] != "0"
    return min(len(word), 99) * _DIGITS + year * _YEARS + long * _LONG + uneven * _UNEVEN


def _is_one_number(counts: Any) -> Any:
    """For one sum of `_counts`, or an array of them.

    Dates, spans of years, a model with its year ("1500 2019") and round sizes are spared.
    """
    digits, years, long, uneven = (counts // it & _FULL for it in (_DIGITS, _YEARS, _LONG, _UNEVEN))
    dates = (years > 0) & (long == 0) & (digits <= 8 * years) & (digits < 15)
    spared = dates | ((digits < 9) & ((years > 0) | (uneven == 0)))
    return (digits >= LEAST_DIGITS) & (spared == 0)
