"""Stems are the keys of stored models, so no upgrade of a library may change one."""

import sys

import pytest
import xxhash

from querysim.errors import SettingsError
from querysim.presets import resolve, with_run_settings
from querysim.settings import TextSettings
from querysim.text import languages
from querysim.text.tokens import reading

ROOTS = "intern organ univers emerg later past gener add cas kat nation книг дом λογ كتاب"
ENDINGS = ",s,al,ational,ization,ist,ing,ed,ly,ity,ency,en,ung,ement,acion,ssa,lar,ами,ой,ος,ات"
WORDS = [root + ending for root in ROOTS.split() for ending in ENDINGS.split(",")]


def digest(stemmer, names):
    settings = (TextSettings(language=name, stemmer=stemmer) for name in names)
    return xxhash.xxh32_hexdigest(repr([languages.stemmer(it)(WORDS) for it in settings]).encode())


def test_stems_are_those_that_stored_models_hold():
    older = [name for name in languages.names() if name not in languages.AFTER_SNOWBALL_3_0]
    assert digest("snowball", languages.names()) == "295409f1"
    assert digest("snowball-3.0", older) == "31bbdcd4"  # As PyStemmer 3.0.0 gives them.
    assert digest("porter", ["english"]) == "da78371b"
    assert digest("lancaster", ["english"]) == "bdd33b97"


def test_a_model_of_the_older_stemmer_keeps_it():
    old, new = "words 1, PyStemmer 2.0.1", reading(TextSettings())
    settings = languages.as_counted(TextSettings(), old)
    assert languages.stemmer(settings)(["international"]) == ["intern"]
    assert reading(settings) == old
    assert languages.as_counted(TextSettings(), new) == TextSettings()
    assert languages.stemmer(TextSettings())(["international"]) == ["internat"]


def test_without_the_detector_only_the_language_filter_is_refused(monkeypatch):
    stored = resolve("thesis")
    monkeypatch.setitem(sys.modules, "pycld2", None)
    with pytest.raises(SettingsError, match=r"\[languages\]"):
        resolve("thesis")
    assert with_run_settings(stored, {"run.workers": "1"}).run.workers == 1
    assert resolve("thesis", {"text.language_filter": False}).text.ascii_only
