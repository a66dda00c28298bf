"""Many texts as one stream of word numbers, and the keys under which words are counted."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from querysim.settings import TextSettings
from querysim.sketches.arrays import Array, Keys, Mask, Ragged, starts_of
from querysim.sketches.hashing import fingerprints
from querysim.sketches.streams import BREAK, Stream
from querysim.text import languages
from querysim.text.chunks import split_chunks
from querysim.text.words import GAP, PUNCTUATION, RULE_VERSION, split_words

# Text is cut only where `split_words` would cut it anyway, so that the rule stays in one place
# and runs once for each distinct chunk, not once for each word of the corpus.
_LETTERS = np.array(
    [
        byte * (byte > 127 or chr(byte).isalnum() or chr(byte) in PUNCTUATION)
        for byte in bytes(range(256)).lower()
    ],
    np.uint8,
)


def tokenise(texts: pa.Array) -> tuple[Stream, pa.Array]:
    """`split_words` of each text, as numbers into an array of the distinct words."""

    texts = texts.cast(pa.large_string())
    _, offsets, data = texts.buffers()
    offsets = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    letters = np.frombuffer(memoryview(data).toreadonly(), np.uint8)
    stream, spelt, ends = split_chunks(letters, offsets, _LETTERS)
    buffers = pa.py_buffer(ends), pa.py_buffer(spelt)
    chunks = pa.LargeStringArray.from_buffers(len(ends) - 1, *buffers)
    pieces, words = read_chunks(chunks)
    return stream.expand(pieces), words


def read_chunks(chunks: pa.Array) -> tuple[Ragged, pa.Array]:
    """The words of each lower-cased chunk, as numbers into an array of the distinct words."""
    import pyarrow.compute as pc

    # Most chunks are a plain word, perhaps at the end of a sentence, and need no reading.
    bare = pc.ascii_rtrim(chunks, ".")
    dots = pc.subtract(pc.binary_length(chunks), pc.binary_length(bare))
    plain = np.asarray(pc.and_(pc.ascii_is_alnum(bare), pc.less(dots, len(GAP))))
    read = [split_words(chunk) for chunk in chunks.filter(~plain).to_pylist()]
    found = [bare.filter(plain), pa.array(chain.from_iterable(read), pa.large_string())]
    words = pa.concat_arrays([pa.array([GAP], pa.large_string()), *found]).dictionary_encode()

    lengths = np.ones(len(chunks), np.int64)
    lengths[~plain] = [len(pieces) for pieces in read]
    # The gap is word 0, so this shift makes it a break.
    numbers = np.empty(lengths.sum(), np.int32)
    numbers[np.argsort(np.repeat(~plain, lengths), kind="stable")] = (
        words.indices.to_numpy()[1:] + BREAK
    )
    return Ragged(starts_of(lengths), numbers), words.dictionary[1:]


@dataclass(frozen=True)
class WordKeys:
    """For each of some words: its own key, and those it has as a target and as a context."""

    forms: Keys
    targets: Keys
    contexts: Keys
    stop: Mask

    def take(self, at: Array) -> "WordKeys":
        return WordKeys(self.forms[at], self.targets[at], self.contexts[at], self.stop[at])


class Lexicon:
    """Stems words and spots stop words, by a model's settings."""

    def __init__(self, settings: TextSettings) -> None:
        self._settings = settings
        self._stem = languages.stemmer(settings)
        self._stop = frozenset(settings.stop_words)
        self.bigrams = settings.bigrams

    def keys(self, words: list[str]) -> WordKeys:
        forms, stems = fingerprints(words), fingerprints(self._stem(words))
        stop = np.fromiter(map(self._stop.__contains__, words), np.bool_, len(words))
        return WordKeys(forms, stems if self._settings.stemming == "all" else forms, stems, stop)


def reading(settings: TextSettings) -> str:
    """Names the code that reads text. Counts can be added only if theirs are equal."""
    return f"words {RULE_VERSION}, {languages.stemmer_version(settings)}"
