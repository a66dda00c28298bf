"""Many texts as one stream of word numbers, and the keys under which words are counted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from querysim.settings import TextSettings
from querysim.sketches.arrays import Array, Keys, Mask, Ragged, starts_of
from querysim.sketches.hashing import fingerprints
from querysim.sketches.streams import BREAK, Stream
from querysim.text import languages, private, scripts, terms
from querysim.text.bigrams import add_bigrams
from querysim.text.chunks import split_chunks
from querysim.text.grammar import Grammar
from querysim.text.numerals import is_number, quantity
from querysim.text.speller import ContextSpeller, Speller
from querysim.text.words import GAP, PUNCTUATION, split_words

# Nearly any two letters are some word, and so are many rare runs of three or four.
_SHORTEST_HALF, _DEAREST_HALVES = 3, 33.0
_LONGEST_COMPOUND = 32


@dataclass(frozen=True)
class WordKeys:
    """For each of some words: its own key, and those it has as a target and as a context."""

    forms: Keys
    targets: Keys
    contexts: Keys
    stop: Mask

    def take(self, at: Array) -> "WordKeys":
        return WordKeys(self.forms[at], self.targets[at], self.contexts[at], self.stop[at])


def with_bigrams(
    stream: Stream, words: pa.Array, keys: WordKeys
) -> tuple[Stream, pa.Array, WordKeys]:
    """The same `stream`, `words` and `keys`, with a token for each pair of neighbours."""
    three = keys.forms, keys.targets, keys.contexts
    stream, words, (forms, targets, contexts) = add_bigrams(stream, words, three, keys.stop)
    stop = np.pad(keys.stop, (0, len(words) - len(keys.stop)))
    return stream, words, WordKeys(forms, targets, contexts, stop)


class Lexicon:
    """Reads text as a model's `settings` say: its words, their stems and the stop words.

    `speller` gives the model's speller, if it has one. Under the search rule, neighbours in a query
    are read as one word if that lists it.
    """

    def __init__(
        self, settings: TextSettings, speller: Callable[[], Speller | None] = lambda: None
    ) -> None:
        self._settings, self.speller = settings, speller
        self._search = settings.rule == "search"
        self._stem = languages.stemmer(settings)
        self._halves: dict[str, tuple[str, ...]] = {}
        self.bigrams = settings.bigrams
        # "we'll" must not become "well", but "dont" is "don't".
        self._contractions = {word: word for word in settings.stop_words if "'" in word}
        negations = [word for word in self._contractions if word.endswith("n't")]
        self._contractions |= {word.replace("'", ""): word for word in negations}
        self._stop = frozenset(map(self.fold, settings.stop_words))

    def split(self, text: str) -> list[str]:
        """The written words of `text` in order, and a GAP for each ellipsis."""
        return terms.split_terms(text) if self._search else split_words(text)

    def plain(self, query: str) -> str:
        """A query as it may be stored: in lower case, with single spaces, and nothing private.

        That aside, it is read just as the query is.
        """
        if not self._search:
            return " ".join(word for word in split_words(query) if word != GAP)
        text = scripts.written(terms.unquoted(query))
        chunks = text.split()
        if all(map(str.isalpha, chunks)):
            return " ".join(chunks)
        words = [word for word in terms.split_terms(text, signs=True) if word != GAP]
        if self._settings.drop_private:
            while len(kept := [it for it, own in private.gather(words) if not own]) < len(words):
                chunks = words = kept
        if all(map(terms.is_sign, words)):
            return ""
        return " ".join(filter(None, (chunk.strip("!?,;:()[]{}") for chunk in chunks)))

    def fold(self, word: str) -> str:
        """The form of a written word: the one spelling for all the ways to type it."""
        if not self._search:
            return word
        if word in self._contractions:
            return self._contractions[word]
        if not word.isalnum() and "@" not in word:
            if is_number(word):
                return quantity(word, languages.grammar(self._settings.language).get("point", "."))
            word = word.replace("'", "").replace("-", "").replace(".", "") or word
        if word.isascii():
            return word
        # No two English words differ by an accent alone.
        english = self._settings.language == "english"
        return scripts.unaccented(scripts.form(word)) if english else scripts.form(word)

    def keys(self, words: list[str]) -> WordKeys:
        """The keys of some words, which may be written words or forms."""
        return self.form_keys(self.forms(words))

    def form_keys(self, words: list[str]) -> WordKeys:
        """The keys of some words that are forms already."""
        bare = words
        if self._search and not "".join(words).isascii():
            bare = [word if word.isascii() else scripts.bare(word) for word in words]
        forms, stems = fingerprints(words), fingerprints(self._stem(bare))
        stop = np.fromiter(map(self._stop.__contains__, words), np.bool_, len(words))
        return WordKeys(forms, stems if self._settings.stemming == "all" else forms, stems, stop)

    def forms(self, words: list[str]) -> list[str]:
        """`fold` for many words."""
        if not self._search:
            return words
        odd, fold = self._contractions, self.fold
        return [it if it.isascii() and it.isalnum() and it not in odd else fold(it) for it in words]

    def respelt(self, words: pa.Array) -> dict[int, str]:
        """The place and the form of each written word that is not its own form."""
        import pyarrow.compute as pc

        if not self._search:
            return {}
        contractions = pc.is_in(words, pa.array(self._contractions, words.type))
        places = np.flatnonzero(pc.or_(pc.invert(pc.ascii_is_alnum(words)), contractions))
        pairs = zip(places.tolist(), words.take(places).to_pylist(), strict=True)
        return {at: form for at, word in pairs if (form := self.fold(word)) != word}

    def tokenise(self, texts: pa.Array) -> tuple[Stream, pa.Array, WordKeys]:
        """Texts to be counted, as numbers into their distinct written words, with their keys.

        A private word is a break. Each spelling has a `forms` key of its own, so that counts can
        tell which is the commonest.
        """
        if self._search and self._settings.language == "turkish":
            import pyarrow.compute as pc

            texts = pc.replace_substring(texts, "I", "ı")
        rule = (
            (terms.split_terms, terms.PUNCTUATION) if self._search else (split_words, PUNCTUATION)
        )
        stream, words = tokenise(texts, *rule)
        spelt = words.to_pylist()
        forms, odd = spelt.copy(), self.respelt(words)
        for at, form in odd.items():
            forms[at] = form
        keys = self.form_keys(forms)
        keys = replace(keys, forms=keys.forms.copy())
        keys.forms[list(odd)] = fingerprints([spelt[at] for at in odd])
        if self._search and self._settings.drop_private:
            stream = private.without_private(stream, words)
        return with_bigrams(stream, words, keys) if self.bigrams else (stream, words, keys)

    def terms(self, queries: Iterable[str]) -> Iterator[list[str]]:
        """The terms of each query, in typed order: forms, with any roles (see `grammar`)."""
        return map(self._grammar.read if self._search else split_words, queries)

    def halves(self, word: str) -> tuple[str, ...]:
        """The likeliest two listed words that a form is made of, or nothing."""
        if (halves := self._halves.get(word)) is not None:
            return halves
        costs, best = self.costs, (_DEAREST_HALVES, 0)
        edge = _SHORTEST_HALF if word in costs else 1
        for cut in range(edge, len(word) - edge + 1) if len(word) <= _LONGEST_COMPOUND else ():
            if (head := word[:cut]) in costs and (tail := word[cut:]) in costs:
                if min(len(head), len(tail)) >= _SHORTEST_HALF:
                    best = min(best, (costs[head] + costs[tail], cut))
                elif word.isalpha() and not best[1] and self._go_together(head, tail):
                    best = _DEAREST_HALVES, cut
        halves = (word[: best[1]], word[best[1] :]) if best[1] else ()
        if word in costs:
            self._halves[word] = halves
        return halves

    def _go_together(self, *pair: str) -> bool:
        """Whether the model's text has two words near each other, as it has "wi" and "fi"."""
        speller = self.speller()
        stems = self.form_keys(list(pair)).contexts.tolist()
        return isinstance(speller, ContextSpeller) and speller.usage.strength(*stems) > 0

    @cached_property
    def costs(self) -> dict[str, float]:
        """The negative log probability of each form that the speller lists."""
        if not self._search or not (speller := self.speller()):
            return {}
        return dict(zip(self.forms(list(speller.words)), speller.costs.tolist(), strict=True))

    @cached_property
    def _grammar(self) -> Grammar:
        settings = self._settings
        return Grammar(settings.language, self.fold, self._stop, self.costs, settings.drop_private)


def tokenise(
    texts: pa.Array, split: Callable[[str], list[str]] = split_words, held: str = PUNCTUATION
) -> tuple[Stream, pa.Array]:
    """`split` of each text, as numbers into an array of the distinct words.

    `held` is the ASCII punctuation that `split` looks at. Text is cut at any other, so that the
    rule runs once for each distinct chunk, not once for each word of the corpus.
    """
    kept = [it * (it > 127 or chr(it).isalnum() or chr(it) in held) for it in range(256)]
    texts = texts.cast(pa.large_string())
    _, offsets, data = texts.buffers()
    offsets = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    letters = np.frombuffer(memoryview(data).toreadonly(), np.uint8)
    lowered = np.array(bytearray(kept).lower(), np.uint8)
    stream, spelt, ends = split_chunks(letters, offsets, lowered)
    buffers = pa.py_buffer(ends), pa.py_buffer(spelt)
    chunks = pa.LargeStringArray.from_buffers(len(ends) - 1, *buffers)
    pieces, words = _read_chunks(chunks, split)
    return stream.expand(pieces), words


def _read_chunks(chunks: pa.Array, split: Callable[[str], list[str]]) -> tuple[Ragged, pa.Array]:
    """The words of each lower-cased chunk, as numbers into an array of the distinct words."""
    import pyarrow.compute as pc

    # Most chunks are a plain word or number, perhaps at the end of a clause, and need no reading.
    bare = pc.ascii_rtrim(chunks, ".,-%")
    dots = pc.subtract(pc.binary_length(chunks), pc.binary_length(bare))
    # Only a word that starts with a digit and has letters can be a number with its unit.
    whole = pc.or_(pc.ascii_is_decimal(bare), pc.greater(bare, pa.scalar(":", bare.type)))
    plain = np.asarray(pc.ascii_is_alnum(bare)) & np.asarray(whole) & (np.asarray(dots) < len(GAP))
    # One flat list, because a list for each chunk would keep the garbage collector busy.
    read: list[str] = []
    ends = [0]
    for chunk in chunks.filter(~plain).to_pylist():
        read += split(chunk)
        ends.append(len(read))
    found = [bare.filter(plain), pa.array(read, pa.large_string())]
    words = pa.concat_arrays([pa.array([GAP], pa.large_string()), *found]).dictionary_encode()

    lengths = np.ones(len(chunks), np.int64)
    lengths[~plain] = np.diff(ends)
    # The gap is word 0, so this shift makes it a break.
    numbers = np.empty(lengths.sum(), np.int32)
    numbers[np.argsort(np.repeat(~plain, lengths), kind="stable")] = (
        words.indices.to_numpy()[1:] + BREAK
    )
    return Ragged(starts_of(lengths), numbers), words.dictionary[1:]


def reading(settings: TextSettings) -> str:
    """Names the code that reads text. Counts can be added only if theirs are equal."""
    return f"words {1 + (settings.rule == 'search')}, {languages.stemmer_version(settings)}"
