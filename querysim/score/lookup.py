"""From the words of queries to their vectors and weights, whether the model knows them or not."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

import numpy as np

from querysim.settings import Config
from querysim.sketches.arrays import Cells, Floats, Ints, Keys, Mask, starts_of
from querysim.sketches.reduction import unit
from querysim.sketches.sums import add_rows
from querysim.sketches.threads import each, slices
from querysim.store.keyed import Fit
from querysim.store.vectors import STEP, Vectors, by_shard
from querysim.text.speller import ContextSpeller, Guess, Speller
from querysim.text.spelling import add_spelling
from querysim.text.tokens import Lexicon, WordKeys

# The power of a word's inverse document frequency.
_WORD_WEIGHTS = {"none": 0.0, "sqrt-idf": 0.5, "idf": 1.0}
# As shares of an unknown word's weight. A single letter may be a label: "hepatitis a".
_STOP_WEIGHT, _STOP_LETTER_WEIGHT = 0.15, 0.25
# A word with less support than this may be a slip that happens to be in the text.
_DOUBTFUL = 10
# Short words lie close together, so one that is in the text is taken as written: "lsat", "emsa".
_SHORTEST_DOUBTFUL = 6
# How much of itself a corrected word keeps, with no support and with just enough.
_KEPT = 0.3, 0.9
# A form that borrows a sibling's vector is as sure of it as this much support would make it.
_BORROWED_SUPPORT = 16
# The share that its halves have in a compound with less support than this, and in any other by
# how alike it is to them.
_COMMON_COMPOUND, _RARE_SHARE = 100, 0.8
_AGREED_SHARE = (0.1, 0.3), (0, 0.4)
# Few enough to stay in the processor's cache.
_ROWS_AT_ONCE = 512
_FEW_WORDS = 40


@dataclass(frozen=True)
class Space:
    """What scoring needs of a model, beside its vectors."""

    config: Config
    snippets: int

    def weights(self, support: Any) -> Any:
        """For one word's support, or an array of them."""
        idf = np.log((self.snippets + 1) / np.minimum(support, self.snippets))
        return idf ** _WORD_WEIGHTS[self.config.query.word_weights]


@dataclass(frozen=True)
class WordVectors:
    """Row i is about the i-th word asked for. A word of weight 0 has no vector."""

    matrix: Floats | Cells
    weights: Floats
    support: Ints  # 0 unless the model has a row for the word or its stem.
    borrowed: Mask  # Whether that row is another written word's.
    guesses: dict[int, Guess] = field(default_factory=dict)


@dataclass(frozen=True)
class Lookup:
    """`fetch` gives one of `shards`: at least the rows of it that the words match."""

    space: Space
    lexicon: Lexicon
    shards: int
    fetch: Callable[[int], Vectors]
    speller: Callable[[], Speller | None]
    threads: int = 1
    fit: Callable[[], Fit | None] = lambda: None

    def vectors(
        self, words: Sequence[str], keys: WordKeys, guesses: dict[int, Guess] | None = None
    ) -> WordVectors:
        """A row for each of `words`. `guesses` are those of their `Queries`."""
        found = self._as_written(words, keys)
        if guesses is None:
            self._guess(found, words, keys)
        elif guesses:
            found.guesses.update(guesses)
            # A word that lacks only its spaces is nothing but its pieces.
            spaced = [at for at, guess in guesses.items() if "".join(guess) == words[at]]
            found.matrix[spaced] = 0  # type: ignore[index]
            self._correct(found, np.where(found.borrowed, 0, found.support))
        if self.lexicon.costs and self.space.config.spells:
            self._lean_on_halves(found, words, keys)
        return found

    @cached_property
    def _protected(self) -> frozenset[str]:
        return frozenset(self.lexicon.forms(list(self.space.config.vectors.protected_words)))

    def _guess(self, found: WordVectors, words: Sequence[str], keys: WordKeys) -> None:
        """Correct each doubtful word by itself, for a speller that knows no context."""
        doubtful = (found.borrowed | (found.support < _DOUBTFUL)) & ~keys.stop
        if doubtful.any() and (speller := self.speller()):
            # Among many words, a new form is likelier a slip ("recipie") than its stem's kin.
            support = np.where(found.borrowed & speller.is_ample, 0, found.support)
            places = doubtful.nonzero()[0].tolist()
            asked = [at for at in places if _may_be_slip(words[at], support.item(at))]
            guesses = speller.guess([words[at] for at in asked], self.threads)
            found.guesses.update(pair for pair in zip(asked, guesses, strict=True) if pair[1])
            if found.guesses:
                self._correct(found, support)

    def _as_written(self, words: Sequence[str], keys: WordKeys) -> WordVectors:
        matrix, support, forms = self._rows(keys)
        own, borrowed = forms == keys.forms, (forms != keys.forms) & (forms != 0)
        weights = self.space.weights(np.maximum(support, 1)).astype(np.float32)
        if isinstance(matrix, Cells) or not self.space.config.spells:
            return WordVectors(matrix, weights * (support > 0), support, borrowed)
        for at in keys.stop.nonzero()[0].tolist():
            weights[at] *= _STOP_LETTER_WEIGHT if len(words[at]) == 1 else _STOP_WEIGHT
            matrix[at] = _spelt(words[at], keys.targets.item(at), matrix.shape[1])
        if len(others := (~(own | keys.stop)).nonzero()[0]):
            matrix[others] = add_spelling(
                matrix[others],
                [words[at] for at in others.tolist()],
                keys.targets[others],
                np.minimum(support[others], _BORROWED_SUPPORT),
            )
        return WordVectors(matrix, weights, support, borrowed)

    def _rows(self, keys: WordKeys) -> tuple[Floats | Cells, Ints, Keys]:
        """The vector, support and form of the row that each word matches, or zeros."""
        count = len(keys.forms)
        if 0 < count <= _FEW_WORDS and self.space.config.vectors.dimensions:
            return self._few_rows(keys)
        support, forms = np.zeros(count, np.int64), np.zeros(count, np.uint64)
        threads = self.threads if count > _ROWS_AT_ONCE else 1

        def match(ask: tuple[int, Ints]) -> tuple[Any, Ints, Ints]:
            table, places = self.fetch(ask[0]), ask[1]
            rows = table.match(keys.targets[places], keys.forms[places])
            known = (rows >= 0) & ~keys.stop[places]
            places, rows = places[known], rows[known]
            support[places], forms[places] = table.support[rows], table.forms[rows]
            return table.matrix, places, rows

        matches = each(match, by_shard(keys.targets, self.shards), threads)
        if isinstance(matches[0][0], Cells):
            cells = Cells.stack([stored.take(rows) for stored, _, rows in matches])
            places, lengths = np.concatenate([it[1] for it in matches]), np.zeros(count, np.int64)
            lengths[places] = cells.lengths
            cells = cells.take(places.argsort())
            return Cells(starts_of(lengths), cells.columns, cells.values), support, forms
        matrix = np.zeros((count, matches[0][0].shape[1]), np.float32)

        def copy(matched: tuple[Any, Ints, Ints]) -> None:
            stored, places, rows = matched
            for part in slices(len(rows), _ROWS_AT_ONCE):
                matrix[places[part]] = stored.take(rows[part], axis=0) * STEP

        each(copy, matches, threads)
        return matrix, support, forms

    def _few_rows(self, keys: WordKeys) -> tuple[Floats, Ints, Keys]:
        """`_rows` of a dense model, a word at a time: arrays cost more to set up than they save."""
        count, shards = len(keys.forms), self.shards
        support, forms = np.zeros(count, np.int64), np.zeros(count, np.uint64)
        matrix = None
        asked = zip(keys.targets.tolist(), keys.forms.tolist(), keys.stop.tolist(), strict=True)
        for at, (target, form, stop) in enumerate(asked):
            table: Any = self.fetch((target >> 32) * shards >> 32)
            if matrix is None:
                matrix = np.zeros((count, table.matrix.shape[1]), np.float32)
            first = bisect_left(table.keys.data, target)
            if not stop and first < len(table.keys) and table.keys.item(first) == target:
                own = table.forms[first : bisect_right(table.keys.data, target, first)].tolist()
                row = first + own.index(form) if form in own else first
                matrix[at], support[at], forms[at] = (
                    table.matrix[row],
                    table.support[row],
                    own[row - first],
                )
        assert matrix is not None
        matrix *= STEP
        return matrix, support, forms

    def _lean_on_halves(self, found: WordVectors, words: Sequence[str], keys: WordKeys) -> None:
        """Move each compound toward the sum of its halves: "armchair" toward "arm chair".

        A common one moves as far as it agrees with them, so "carpet" stays. A rare one is never
        joined from its halves (see `grammar`), and so must come near to them.
        """
        halves = {at: it for at, it in enumerate(map(self.lexicon.halves, words)) if it}
        rows = [at for at in halves if found.support[at] or at not in found.guesses]
        if not (rows := [at for at in rows if words[at] not in self._protected]):
            return
        pieces = [piece for at in rows for piece in halves[at]]
        piece_keys, matrix = self.lexicon.keys(pieces), found.matrix
        parts = self._as_written(pieces, piece_keys)
        assert not isinstance(parts.matrix, Cells) and not isinstance(matrix, Cells)
        sums = parts.matrix * parts.weights[:, None]
        sums, own = sums[::2] + sums[1::2], matrix[rows]
        weights = np.sqrt(np.vecdot(sums, sums))
        sums /= weights[:, None]
        rare = np.array([words[at] not in self.lexicon.costs for at in rows])
        rare &= (found.support[rows] < _COMMON_COMPOUND) & ~found.borrowed[rows]
        rare &= [not self._is_vouched_for(words[at], found.support.item(at)) for at in rows]
        shares = np.where(rare, _RARE_SHARE, np.interp(np.vecdot(own, sums), *_AGREED_SHARE))
        # The second half of "kindness" is only an ending.
        shares[piece_keys.targets[::2] == keys.targets[rows]] = 0
        matrix[rows] = unit(own + shares.astype(np.float32)[:, None] * (sums - own))
        for place in (rare & (shares > 0)).nonzero()[0].tolist():
            at = rows[place]
            found.weights[at], found.guesses[at] = weights[place], halves[at]

    def _is_vouched_for(self, word: str, support: int) -> bool:
        """Whether a teacher or the log knows a word that a small dump lacks, such as "camel"."""
        speller = self.speller()
        if support < _DOUBTFUL or not isinstance(speller, ContextSpeller) or speller.is_ample:
            return False
        return speller.usage.is_real(word)

    def _correct(self, found: WordVectors, support: Ints) -> None:
        """Move each word most of the way to the sum of the words that it is read as."""
        numbers: dict[str, int] = {}
        pieces = chain.from_iterable(found.guesses.values())
        members = np.array([numbers.setdefault(piece, len(numbers)) for piece in pieces])
        parts = self._as_written(list(numbers), self.lexicon.keys(list(numbers)))
        vectors, matrix = parts.matrix, found.matrix
        assert not isinstance(vectors, Cells) and not isinstance(matrix, Cells)
        vectors *= parts.weights[:, None]
        lengths = np.array([len(guess) for guess in found.guesses.values()])
        firsts, guessed = starts_of(lengths), np.array(list(found.guesses))

        def move(part: slice) -> None:
            meant, rows = add_rows(vectors, members, firsts[part], lengths[part]), guessed[part]
            found.weights[rows] = np.sqrt(np.vecdot(meant, meant))
            kept = np.interp(support[rows], (0, _DOUBTFUL), _KEPT).astype(np.float32)[:, None]
            matrix[rows] = unit(kept * matrix[rows] + (1 - kept) * unit(meant))

        each(move, slices(len(guessed), _ROWS_AT_ONCE), self.threads)


@lru_cache(1 << 11)
def _spelt(word: str, target: int, width: int) -> Floats:
    """The vector of a stop word, which is all spelling. Most queries have one."""
    empty, targets = np.zeros((1, width), np.float32), np.array([target], np.uint64)
    return add_spelling(empty, [word], targets, np.zeros(1, np.int64))


def _may_be_slip(word: str, support: int) -> bool:
    return support < (_DOUBTFUL if len(word) >= _SHORTEST_DOUBTFUL else 1)


def wanted(
    words: Sequence[str],
    keys: WordKeys,
    lexicon: Lexicon,
    speller: Speller | None,
    guesses: dict[int, Guess] | None = None,
) -> tuple[Keys, Keys]:
    """All the targets and forms that a `Lookup` could fetch, for a join that asks only once."""
    read_as = speller.guess(words) if speller and guesses is None else (guesses or {}).values()
    more = lexicon.keys(list(chain(*read_as, *map(lexicon.halves, words))))
    return np.append(keys.targets, more.targets), np.append(keys.forms, more.forms)
