"""What depends on the language: stop list, small words, stemmer and the language filter."""

import functools
import importlib
import threading
import tomllib
from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any

import Stemmer
from msgspec.structs import replace

from querysim.errors import SettingsError
from querysim.settings import TextSettings

AFTER_SNOWBALL_3_0 = ("czech", "persian", "polish", "sesotho")
# PyStemmer 3.0.0 gives this as its version.
_PYSTEMMER_3_0 = "PyStemmer 2.0.1"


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
    if settings.stemmer.startswith("snowball"):
        name = settings.stemmer, settings.language
        return lambda words: _snowball(*name, threading.get_ident())(words)
    from nltk.stem import LancasterStemmer, PorterStemmer

    stem = (PorterStemmer() if settings.stemmer == "porter" else LancasterStemmer()).stem
    return lambda words: [stem(word) for word in words]


@functools.lru_cache(256)
def _snowball(version: str, language: str, _thread: int) -> Callable[[list[str]], list[str]]:
    """A Snowball stemmer holds state, so each thread has its own."""
    if version == "snowball-3.0":
        # Only one PyStemmer can be installed, so the older algorithms come in pure Python.
        module = importlib.import_module(f"snowballstemmer.{language}_stemmer")
        stem = functools.lru_cache(1 << 18)(
            getattr(module, f"{language.title()}Stemmer")().stemWord
        )
        return lambda words: list(map(stem, words))
    return Stemmer.Stemmer(language, 0).stemWords  # type: ignore[no-any-return]


def stemmer_version(settings: TextSettings) -> str:
    """The library that stems under these settings, and its version."""
    if settings.stemming == "none" or settings.language == "none":
        return "no stemmer"
    if settings.stemmer == "snowball":
        return f"PyStemmer {Stemmer.version()}"
    if settings.stemmer == "snowball-3.0":
        return _PYSTEMMER_3_0
    import nltk

    return f"nltk {nltk.__version__}"


def as_counted(settings: TextSettings, reading: str) -> TextSettings:
    """A stored model's `settings`, naming the stemmer that its manifest's `reading` records."""
    old = settings.stemmer == "snowball" and reading.endswith(_PYSTEMMER_3_0)
    return replace(settings, stemmer="snowball-3.0") if old else settings


def is_detectable(language: str) -> bool:
    """Whether `is_foreign` knows the language."""
    return language.upper() in _detector().DETECTED_LANGUAGES


def _detector() -> Any:
    try:
        import pycld2
    except ImportError:
        raise SettingsError(
            "text.language_filter needs pycld2, which a C++ compiler must build here. Run "
            'pip install ".[languages]", or set text.language_filter=false.'
        ) from None
    return pycld2


def is_foreign(texts: Sequence[str], language: str) -> list[bool]:
    """Whether Compact Language Detector 2 is sure that each text is in another language."""
    import regex

    detect = _detector().detect
    # The detector refuses control characters and code points that are not characters.
    unprintable = regex.compile(r"[\p{Cc}\p{Cn}]")

    def foreign(text: str) -> bool:
        text = text if text.isprintable() else unprintable.sub(" ", text)
        reliable, _, guesses = detect(text, isPlainText=True)
        return bool(reliable) and guesses[0][0] != language.upper()

    return [foreign(text) for text in texts]
