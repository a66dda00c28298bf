"""Words that results use in place of the typed ones: "range" for "stove", "gal" for "gallon".

Results that lack a typed word hold many others, and most merely come along: brands, colours,
sizes. A synonym differs from those in the ways that `Evidence.doubts` lists. Siblings such as "red"
and "green" are never candidates, because the results for "red" do say "red".
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Prefix
from scipy import sparse

from querysim.results.analyser import Phrase
from querysim.results.mining.typed import TOO_FEW, Candidate, TypedLog, abbreviates
from querysim.sketches.arrays import Array, Ints

# A candidate needs this many different queries, which also keeps one person's words out.
_FEWEST = 3
# Below these, a pair is not worth a reviewer's time.
_LEAST_LACKED, _LEAST_FILLED, _LEAST_NAMED, _LEAST_AGREEMENT = 0.35, 0.25, 0.25, 0.3
_MOST_FOR_A_WORD = 2


@dataclass(frozen=True)
class Evidence:
    """What the log says of a typed phrase and another one, its possible synonym."""

    akin: bool  # One is a short form of the other, or they start alike.
    backers: Ints  # The queries whose results hold the synonym in place of the phrase.
    lacked: float  # The share of the phrase's results that lack it.
    filled: float  # The share of those that hold the synonym.
    named: float  # Of all results with the synonym, the share that a search for either returned.
    together: float  # Of all results with the phrase, the share that must hold the synonym too.
    both: float  # The share of the phrase's queries that have the synonym too.
    places: int  # How many neighbouring words their queries share.
    last: float  # How much more often one of them ends its query.
    agreement: float  # The cosine of the other words of the two phrases' results.

    def doubts(self) -> Iterator[str]:
        """The tests that it fails. Those for words that look akin are milder."""
        akin = self.akin
        if len(self.backers) < 4:
            yield TOO_FEW
        if self.lacked < 0.6:
            yield "its results often have the word as typed"
        if self.filled < (0.4 if akin else 0.5):
            yield "its results often have neither"
        if self.both > 0.1 or self.together > (0.25 if akin else 0.1):
            yield "used together, as a thing and its attribute are"
        if self.named < (0.25 if akin else 0.45):
            yield "the synonym comes with many other searches"
        if not self.places or self.last > 0.4:
            yield "typed in different places"
        if self.agreement < (0.45 if akin else 0.6):
            yield "their own results differ"

    @property
    def confidence(self) -> float:
        """The geometric mean of the main shares, less for few queries and for each doubt."""
        shares = self.lacked * self.filled * self.agreement * min(2 * self.named, 1)
        trust = len(self.backers) / (len(self.backers) + 1)
        return float(shares ** (1 / 4) * trust * 0.7 ** len(list(self.doubts())))


class _Phrases:
    """The stemmed phrases of one or two words in the log, numbered, with where they were typed."""

    def __init__(self, log: TypedLog) -> None:
        self.log = log
        singles, pairs = log.grams(2, stemmed=True)
        self.places = np.concatenate([singles.places, pairs.places])
        self.numbers = np.concatenate([singles.numbers, pairs.numbers + len(singles.firsts)])
        self.firsts = np.concatenate([singles.firsts, pairs.firsts])
        self.sizes = np.repeat([1, 2], [len(singles.firsts), len(pairs.firsts)])
        stems, owners = log.stems[log.stream], log.owners[self.places]
        count, ends = len(self.firsts), self.places + self.sizes[self.numbers]
        self.queries = log.incidence(self.numbers, owners, (count, len(log)))
        self.times = np.diff(self.queries.indptr)
        # A phrase is lacking only if all its words are: "oak stove" says no more than "stove".
        lacked = 1 - np.maximum(log.kept[self.places], log.kept[ends - 1])
        self.lacked = sparse.csr_array((lacked, (self.numbers, owners)), self.queries.shape)
        self.lacked.data = self.lacked.data.clip(max=1)
        # Only stop words follow a phrase that ends its query.
        marks = np.flatnonzero(log.fit[log.stream] | (log.stream == 0))
        final = log.stream[marks[marks.searchsorted(ends)]] == 0
        self.last = np.bincount(self.numbers, final) / np.bincount(self.numbers)
        beside = np.concatenate([self.places - 1, ends])
        sides = 2 * stems[beside] + (np.arange(len(beside)) >= len(ends))
        fit = log.fit[log.stream[beside]]
        shape = count, 2 * len(log.names)
        self.neighbours = log.incidence(np.tile(self.numbers, 2)[fit], sides[fit], shape)
        self.of_stem = np.full(len(log.names), -1)
        self.of_stem[stems[singles.firsts]] = np.arange(len(singles.firsts))
        # A word that is nearly always typed with one other stands for both: "conditioner".
        self.whole = np.arange(count)
        for offset in (0, 1):
            word = self.of_stem[stems[pairs.firsts + offset]]
            bound = np.flatnonzero(self.times[len(singles.firsts) :] > 0.75 * self.times[word])
            self.whole[word[bound]] = bound + len(singles.firsts)
        self._order = self.numbers.argsort(kind="stable")
        self._starts = np.searchsorted(self.numbers[self._order], np.arange(count + 1))

    def forms(self, number: int) -> list[Phrase]:
        """The ways in which a phrase was typed, the commonest first."""
        places = self.places[self._order[self._starts[number] : self._starts[number + 1]]]
        typed = Counter(self.log.phrase(place, self.sizes[number]) for place in places.tolist())
        return sorted(typed, key=lambda form: (-typed[form], form))

    def written(self, number: int) -> Phrase:
        """The phrase in the forms that results use most."""
        log, first = self.log, self.firsts[number]
        words = log.names[log.stems[log.stream[first : first + self.sizes[number]]]]
        return tuple(log.words[word] for word in words)

    def typing(self, number: int) -> Ints:
        return np.asarray(self.queries.indices[slice(*self.queries.indptr[number:][:2])])


def substitutes(log: TypedLog) -> Iterator[Candidate]:
    """For each typed phrase that its results often lack, the likeliest words in its place."""
    phrases = _Phrases(log)
    found: dict[int, dict[int, Evidence]] = defaultdict(dict)
    for typed, other, agreement in _shortlist(phrases):
        other = _completed(phrases, other, phrases.typing(typed))
        evidence = _weigh(phrases, typed, other, agreement)
        if len(evidence.backers) >= _FEWEST:
            found[typed][other] = evidence

    for typed, own in found.items():
        best = sorted(own, key=lambda other: (-own[other].confidence, phrases.written(other)))
        for rank, other in enumerate(best[:_MOST_FOR_A_WORD]):
            evidence, synonym, forms = own[other], phrases.written(other), phrases.forms(typed)
            short, long = sorted(("".join(forms[0]), "".join(synonym)), key=len)
            kind = "abbreviation" if abbreviates(short, long) and len(short) <= 4 else "synonym"
            doubt = "; ".join(evidence.doubts()) or "another word is likelier" * rank
            backers = frozenset(evidence.backers.tolist())
            for form in forms:
                queries = log.typing(form)
                shown = len(queries) >= _FEWEST or log.published(form)
                if shown and not backers.isdisjoint(queries.tolist()):
                    yield Candidate(
                        form, synonym, kind, queries, evidence.confidence, doubt, backers=backers
                    )


def _shortlist(phrases: _Phrases) -> Iterator[tuple[int, int, float]]:
    """(typed phrase, other word, agreement) for the pairs that pass tests done for all at once."""
    log = phrases.log
    lacked = phrases.lacked.sum(axis=1)
    letters = np.array([word[:1].isalpha() for word in log.words])
    worded = letters[log.stream[phrases.firsts]]
    worded &= letters[log.stream[phrases.firsts + phrases.sizes - 1]]
    often = (phrases.times >= _FEWEST) & (lacked >= _LEAST_LACKED * phrases.times)
    chosen = np.flatnonzero(often & worded)
    instead = (phrases.lacked[chosen] @ log.unasked).tocoo()
    typed, stems, others = chosen[instead.row], instead.col, phrases.of_stem[instead.col]
    totals, sought = log.shares.sum(axis=0), (log.shares * log.asked).sum(axis=0)
    good = instead.data >= np.maximum(_LEAST_FILLED * lacked[typed], 1)
    good &= instead.data + sought[stems] >= _LEAST_NAMED * totals[stems]
    good &= (others >= 0) & worded[others] & (log.stem_snippets[stems] > 0)
    typed, stems, others = typed[good], stems[good], others[good]
    placed = (phrases.neighbours[typed] * phrases.neighbours[others]).sum(axis=1) > 0
    typed, stems, others = typed[placed], stems[placed], others[placed]

    # Each query's results as a unit tf-idf vector, and a phrase's as the sum over its queries.
    results = (log.shares * np.log(len(log) / totals.clip(1, len(log)))).tocsr()
    results = (results / np.sqrt((results * results).sum(axis=1)).clip(1e-9)[:, None]).tocsr()
    needed, rows = np.unique([typed, others], return_inverse=True)
    sums = phrases.queries[needed] @ results

    def rest(row: int, own: Ints) -> Array:
        cells = slice(*sums.indptr[row : row + 2])
        vector = np.bincount(sums.indices[cells], sums.data[cells], sums.shape[1])
        vector[own] = 0
        return np.asarray(vector / (np.sqrt(vector @ vector) or 1))

    for one, other, stem, left, right in zip(typed, others, stems, *rows, strict=True):
        words = log.stream[phrases.firsts[one] :][: phrases.sizes[one]]
        own = np.append(log.stems[words], stem)
        if (agreement := float(rest(left, own) @ rest(right, own))) >= _LEAST_AGREEMENT:
            yield int(one), int(other), agreement


def _completed(phrases: _Phrases, word: int, queries: Ints) -> int:
    """The pair that `word` is bound in, if the results of `queries` add it all, or else `word`."""
    log, whole = phrases.log, int(phrases.whole[word])
    if whole == word or not log.published(pair := phrases.written(whole)):
        return word
    alone, both = (log.holding(it, queries).sum() for it in (phrases.written(word), pair))
    asked = log.asked[queries][:, log.stems[[log.numbers[it] for it in pair]]].sum()
    return whole if both > 0.8 * alone and not asked else word


def _weigh(phrases: _Phrases, typed: int, other: int, agreement: float) -> Evidence:
    log, word, synonym = phrases.log, phrases.written(typed), phrases.written(other)
    queries, theirs = phrases.typing(typed), phrases.typing(other)
    (holders, own), everywhere = log.holders(word), log.holders(synonym)[1].sum()
    lacked = 1 - np.max([log.holding((it,), queries) for it in word], axis=0)
    filled = np.minimum(lacked, log.holding(synonym, queries))
    both = np.isin(queries, theirs)
    short, long = sorted(("".join(word), "".join(synonym)), key=len)
    akin = abbreviates(short, long) or Prefix.similarity(short, long) >= max(4, len(short) - 1)
    near = (
        phrases.neighbours.indices[slice(*phrases.neighbours.indptr[it:][:2])]
        for it in (typed, other)
    )
    return Evidence(
        akin=akin and len(short) > 2 and len(word) == len(synonym),
        backers=queries[(filled > 0.15) & ~both],
        lacked=float(lacked.mean()),
        filled=float(filled.sum() / lacked.sum()),
        named=float(log.holding(synonym, np.union1d(queries, theirs)).sum() / everywhere),
        together=float((own + log.holding(synonym, holders) - 1).clip(0).sum() / (own.sum() + 1)),
        both=float(both.mean()),
        places=len(np.intersect1d(*near)),
        last=float(abs(phrases.last[typed] - phrases.last[other])),
        agreement=agreement,
    )
