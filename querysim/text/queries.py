"""Queries as sets of words. No kernel runs here: loading numba takes as long as 200,000 pairs."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np
import pyarrow as pa

from querysim.sketches.arrays import Array, Ints, Ragged, runs, starts_of
from querysim.sketches.streams import BREAK, Stream
from querysim.sketches.threads import each, slices
from querysim.text.grammar import Role, role_of
from querysim.text.readings import choose_all, find_readings
from querysim.text.speller import ContextSpeller, Guess
from querysim.text.tokens import Lexicon, WordKeys, with_bigrams
from querysim.text.words import GAP

# Few enough to stay in the processor's cache.
_QUERIES_AT_ONCE = 1 << 14
_NAMES = {Role.NEGATED: "not {}", Role.SOURCE: "from {}", Role.GOAL: "to {}", Role.BY: "by {}"}


@dataclass(frozen=True)
class Queries:
    """Query i has the entries `members[starts[i]:starts[i + 1]]`.

    An entry is a word in a role, and its number is its place in `words`, `keys` and `roles`.
    Entries are in key order, so a query's sum does not depend on the others in its batch.
    """

    starts: Ints
    members: Array
    words: list[str]
    keys: WordKeys
    # Each query's entries in the order in which they were typed, with any repeats but without ids.
    sequence: Ragged
    roles: Array
    # What the entries that are slips were meant as. None leaves that to `Lookup`, word by word.
    guesses: dict[int, Guess] | None = None

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def names(self) -> list[str]:
        """What to call each entry: "sleeves", "not sleeves", "to rome"."""
        pairs = zip(self.roles.tolist(), self.words, strict=True)
        return [_NAMES.get(role, "{}").format(word) for role, word in pairs]


def read_queries(
    texts: pa.Array, lexicon: Lexicon, as_written: bool = False, threads: int = 1
) -> Queries:
    """Read `texts` by a model's `lexicon`.

    Each query gets its targets, or with `as_written` all of its forms in their roles, stop words
    included.
    """
    typed, terms = _number(texts, lexicon)
    roles = np.fromiter(map(role_of, terms), np.uint8, len(terms))
    words = [term[1:] if term < " " else term for term in terms]
    keys = lexicon.form_keys(words)
    if lexicon.bigrams:
        breaks = np.insert(typed.items, typed.starts, BREAK)
        stream = Stream(breaks, typed.starts + np.arange(len(typed.starts)))
        stream, spelt, keys = with_bigrams(stream, pa.array(words, pa.large_string()), keys)
        typed, words = Ragged(stream.starts, stream.ids[:-1]), spelt.to_pylist()
        roles = np.pad(roles, (0, len(words) - len(roles)))

    kept = np.flatnonzero(~keys.stop | as_written)
    roles *= as_written
    names = (keys.forms + roles if as_written else keys.targets)[kept]
    _, firsts, places = np.unique(names, return_index=True, return_inverse=True)
    numbers = np.full(len(words) + 1, BREAK)
    numbers[kept] = places
    typed = Ragged(typed.starts, numbers[typed.items])
    typed = typed.where(typed.items != BREAK)
    parts = each(partial(_sets, typed), slices(len(typed), _QUERIES_AT_ONCE), threads)
    lengths, members = map(np.concatenate, zip(*parts, strict=True))
    chosen = kept[firsts]
    words, roles = [words[at] for at in chosen.tolist()], roles[chosen]
    if (ids := roles == Role.ID.value).any():
        typed = typed.where(~ids[typed.items])
    queries = Queries(starts_of(lengths), members, words, keys.take(chosen), typed, roles)
    speller = lexicon.speller()
    return _with_guesses(queries, speller) if isinstance(speller, ContextSpeller) else queries


def _with_guesses(queries: Queries, speller: ContextSpeller) -> Queries:
    """A slip that means different words in different queries gets an entry for each."""
    stems, count = queries.keys.contexts.tolist(), len(queries.words)
    readings = find_readings(speller, queries.words, stems)
    readings = {at: own for at, own in readings.items() if queries.roles[at] != Role.ID.value}
    guesses = {at: own[0].guess for at, own in readings.items()}
    added: dict[tuple[int, Guess], int] = {}
    others = list(choose_all(speller.usage, readings, stems, queries.sequence)) if readings else []
    for query, entry, reading in others:
        new = added.setdefault((entry, reading.guess), count + len(added))
        guesses[new] = reading.guess
        for lists in Ragged(queries.starts, queries.members), queries.sequence:
            own = lists.items[lists.starts[query] : lists.starts[query + 1]]
            own[own == entry] = new
    if added:
        rows = np.append(np.arange(count), [entry for entry, _ in added])
        words = queries.words + [queries.words[entry] for entry, _ in added]
        keys, roles = queries.keys.take(rows), queries.roles[rows]
        queries = replace(queries, words=words, keys=keys, roles=roles)
    return replace(queries, guesses={at: guess for at, guess in guesses.items() if guess})


def _number(texts: pa.Array, lexicon: Lexicon) -> tuple[Ragged, list[str]]:
    """The terms of each text, as numbers into the distinct terms. A gap is a break."""
    numbers = defaultdict(count().__next__, {GAP: BREAK})
    starts, items = [0], list[int]()
    for part in slices(len(texts), _QUERIES_AT_ONCE):
        for terms in lexicon.terms(texts[part].to_pylist()):
            items += map(numbers.__getitem__, terms)
            starts.append(len(items))
    return Ragged(np.array(starts), np.array(items, np.int32)), [*numbers][1:]


def _sets(typed: Ragged, part: slice) -> tuple[Ints, Array]:
    """How many distinct words some of the queries have, and those words' numbers, sorted."""
    starts = typed.starts[part.start : part.stop + 1]
    own = Ragged(starts - starts[0], typed.items[starts[0] : starts[-1]])
    cells = np.sort(own.owners() << 32 | own.items)
    cells = cells[runs(cells)[:-1]]
    return np.bincount(cells >> 32, minlength=len(starts) - 1), cells.astype(np.int32)
