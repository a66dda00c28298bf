"""What depends on the language: stop list, small words, stemmer and the language filter."""

import functools
import threading
import tomllib
from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any

import Stemmer

from querysim.errors import SettingsError
from querysim.settings import TextSettings


def names() -> list[str]:
    """The values that `text.language` can have."""
    return [name for name in Stemmer.algorithms() if "porter" not in name] + ["none"]


def stop_words(language: str, rule: str = "prose") -> tuple[str, ...]:
    """The built-in list of a language under a `text.rule`; empty if there is none."""
    if language == "english":
        # Libraries' English lists hold words that matter in a query: "up", "down", "off".
        words = resources.files(__package__).joinpath("english.txt").read_text().split()
    elif rule == "search":
        # These are NLTK's lists of function words.
        from bm25s import stopwords

        words = getattr(stopwords, f"STOPWORDS_{language.upper()}", [])
    else:
        import stop_words as lists

        words = lists.get_stop_words(language) if language in lists.AVAILABLE_LANGUAGES else []
    nouns = grammar(language).get("nouns", "").split() if rule == "search" else []
    return tuple(word for word in words if word not in nouns)


@functools.cache
def grammar(language: str) -> dict[str, Any]:
    """A language's rows of grammar.toml, with the units that all languages share."""
    text = resources.files(__package__).joinpath("grammar.toml").read_text(encoding="utf-8")
    tables = tomllib.loads(text)
    own: dict[str, Any] = tables.get(language, {})
    return own | {"units": tables["all"]["units"] + own.get("units", [])}


def stemmer(settings: TextSettings) -> Callable[[list[str]], list[str]]:
    """A function from words to their stems."""
    if settings.stemming == "none" or settings.language == "none":
        return list
    if settings.stemmer == "snowball":
        return lambda words: _snowball(settings.language, threading.get_ident())(words)
    from nltk.stem import LancasterStemmer, PorterStemmer

    stem = (PorterStemmer() if settings.stemmer == "porter" else LancasterStemmer()).stem
    return lambda words: [stem(word) for word in words]


@functools.lru_cache(256)
def _snowball(language: str, _thread: int) -> Callable[[list[str]], list[str]]:
    """A Snowball stemmer holds state, so each thread has its own."""
    return Stemmer.Stemmer(language, 0).stemWords  # type: ignore[no-any-return]


def stemmer_version(settings: TextSettings) -> str:
    """The library that stems under these settings, and its version."""
    if settings.stemming == "none" or settings.language == "none":
        return "no stemmer"
    if settings.stemmer == "snowball":
        return f"PyStemmer {Stemmer.version()}"
    import nltk

    return f"nltk {nltk.__version__}"


def is_detectable(language: str) -> bool:
    """Whether `is_foreign` knows the language."""
    try:
        import pycld2
    except ImportError:
        raise SettingsError(
            "text.language_filter needs pycld2, which a C++ compiler must build here. Run "
            'pip install ".[languages]", or set text.language_filter=false.'
        ) from None

    return language.upper() in pycld2.DETECTED_LANGUAGES


def is_foreign(texts: Sequence[str], language: str) -> list[bool]:
    """Whether Compact Language Detector 2 is sure that each text is in another language."""
    import pycld2
    import regex

    # The detector refuses control characters and code points that are not characters.
    unprintable = regex.compile(r"[\p{Cc}\p{Cn}]")

    def foreign(text: str) -> bool:
        text = text if text.isprintable() else unprintable.sub(" ", text)
        reliable, _, guesses = pycld2.detect(text, isPlainText=True)
        return bool(reliable) and guesses[0][0] != language.upper()

    return [foreign(text) for text in texts]
