"""The search rule, with no model: which texts are read alike, and which are not."""

import time
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querysim.presets import resolve
from querysim.text import private
from querysim.text.queries import read_queries
from querysim.text.speller import Speller
from querysim.text.tokens import Lexicon
from querysim.text.words import GAP

LISTED = "kitkat wifi tshirt showerhead mp3 h2o login iphone nonstick toxic notable therapist area"
SPELLER = Speller.of(LISTED.split(), np.ones(len(LISTED.split())), [])
PIECES = [*"abxÅ190 .,'’\"+#-/@_%$*\té\u0301猫犬\u00a0½™🍕", "555", "2020", " no ", " to ", "free"]
MARKS = "\u0301\u0316", "\uff9e\u0316", "\u0f73", "ก\u0e48", "\u0301\u200d\u0316"
REPEATED = "1 ", "1,", "a.", "y", "a@", "1x", "1a", " '", ' "a', "no ", "a ", "에", "🇩", "a-", "1/"
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def lexicon(language="english", **changes):
    changes = {f"text.{key}": it for key, it in (changes | {"language": language}).items()}
    rule = {"text.rule": "search", "text.drop_private": True}
    return Lexicon(resolve(settings=rule | changes).text, lambda: SPELLER)


ENGLISH = lexicon()


def read(text, by=ENGLISH):
    queries = read_queries(pa.array([text]), by, as_written=True)
    return [queries.names[entry] for entry in queries.sequence.items]


def counted(text, by=ENGLISH):
    stream, words, _ = by.tokenise(pa.array([text]))
    return [words[id_].as_py() for id_ in stream.ids if id_ >= 0]


@pytest.mark.parametrize(
    ("terms", "texts"),
    [
        ("nike", ["Nike™", "NIKE®", "ｎｉｋｅ", "nike's"]),
        ("16|gb", ["16gb", "16 GB", "16-gb", "١٦ gigabytes", "16.0 gb"]),
        ("2|by 4", ["2x4", "2 x 4", "2×4", "2 by 4", "2*4", "2x 4", "2 x4"]),
        ("6|ft|by 8|ft", ["6'x8'", "6 ft. x 8 ft.", "6 foot by 8 feet", "6ftx8ft"]),
        ("10000|btu", ["10,000 btu", "10000btu", "10 000 BTU", "10.000 btu"]),
        ("1.5|inch|pipe", ["1½ inch pipe", "1 1/2 in. pipe", '1-1/2" pipe', "1.5in pipe"]),
        ("11|2|inch", ["11/2 inch"]),
        ("0.5|oz", ["1/2 oz", ".5 oz", "½ ounce", "0,5oz"]),
        ("under|50|dollar", ["under $50", "under 50$", "under $50.00", "under 50 dollars"]),
        ("iphone|14|case", ['"iphone 14" case', "iPhone14 case", "“iphone 14” case"]),
        ("2|in|1", ["2 in 1", "2-in-1", "2in1"]),
        ("python|3.10", ["python 3.10", "python3.10"]),
        ("kitkat", ["kit kat", "Kit-Kat", "kit.kat", "kit'kat"]),
        ("showerheads", ["shower heads"]),
        ("usa", ["u.s.a.", "U.S.A", "u s a"]),
        ("a|tshirt", ["a t-shirt", "a t shirt", "a tshirt"]),
        ("mp3|h2o", ["mp3 h2o", "mp 3 h 2 o", "MP-3 H₂O"]),
        ("iphone|login|page", ["iphone log in page"]),
        ("iphone|case", ["i phone case", "i-phone case"]),
        ("the|rapist", ["the rapist"]),
        ("dress|not sleeves", ["dress without sleeves", "dress no sleeves", "dress sleeves-free"]),
        ("not sugar|gum", ["sugar free gum", "sugarfree gum", "no sugar gum"]),
        ("not toxic|paint", ["non-toxic paint", "nontoxic paint"]),
        ("nonstick|pan", ["non stick pan"]),
        ("printer|not print", ["printer won't print", "printer wont print", "printer not print"]),
        ("movies|free|online", ["movies free online"]),
        ("no|2|pencil", ["No. 2 pencil"]),
        ("we'll|see", ["We’ll see"]),
        ("from paris|to|to rome", ["paris to rome"]),
        ("to|to rome|from|from paris", ["to rome from paris"]),
        ("how|to|cook", ["how to cook"]),
        ("🍕|👍", ["🍕👍", "🍕 👍🏽", "🍕\ufe0f👍"]),
        ("order|status", ["order status 48213377", "order #482133 status"]),
    ],
)
def test_these_are_read_alike(terms, texts):
    assert [read(text) for text in texts] == [terms.split("|")] * len(texts)


@pytest.mark.parametrize(
    ("language", "left", "right"),
    [
        ("english", "café crème", "CAFE CREME"),
        ("german", "Straße", "STRASSE"),
        ("german", "1.500,50 € 1,5 kg", "1500,50 euro 1 1/2 kg"),
        ("german", "brot ohne gluten", "brot glutenfrei"),
        ("french", "pain sans gluten", "pain pas gluten"),
        ("turkish", "YAZICI İZMİR", "yazıcı izmir"),
        ("greek", "ΟΔΟΣ", "οδός"),
        ("russian", "ёлка", "елка"),
        ("arabic", "کتاب علی ۱۲", "كِتَـاب علي 12"),
        ("none", "リンゴ", "りんご"),
        ("none", "ﾘﾝｺﾞ", "りんご"),
        ("none", "hoà thuỷ", "hòa thủy"),
    ],
)
def test_other_languages_and_scripts(language, left, right):
    assert read(left, lexicon(language)) == read(right, lexicon(language))


@pytest.mark.parametrize(
    ("language", "left", "right"),
    [("none", "điện", "dien"), ("none", "혈당에서", "혈당"), ("spanish", "canción", "cancion")],
)
def test_these_are_two_forms_of_one_target(language, left, right):
    keys = lexicon(language).keys([left, right])
    assert keys.targets[0] == keys.targets[1] and keys.forms[0] != keys.forms[1]


@pytest.mark.parametrize(
    ("language", "noun", "article"),
    [("spanish", "trabajo", "el"), ("italian", "lavoro", "il"), ("russian", "время", "и")],
)
def test_stop_lists_hold_no_nouns_but_the_prose_rule_keeps_its_own(language, noun, article):
    assert lexicon(language).keys([noun, article]).stop.tolist() == [False, True]
    assert lexicon(language, rule="prose").keys([noun, article]).stop.all()


@pytest.mark.parametrize(
    "secret",
    [
        "jane.doe+shop@example.co.uk",
        "<o'neil_77@example.com>",
        "2025550177",
        "(202) 555-0177",
        "202.555.0177",
        "+1 202 555 0177",
        "555-0177",
        "06 12 34 56 78",
        "06.12.34.56.78",
        "+44 20 7946 2019",
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "4000 0000 0000 0002",
        "078-05-1120",
        "123.456.789-09",
        "DE89370400440532013000",
        "٢٠٢٥٥٥٠١٧٧",
        "550e8400-e29b-41d4-a716-446655440000",
    ],
)
def test_a_private_word_is_neither_counted_nor_stored_but_is_scored(secret):
    text = f"call {secret} today"
    assert counted(text) == ENGLISH.plain(text).split() == ["call", "today"]
    assert len(read_queries(pa.array([text]), ENGLISH, as_written=True).members) == 3
    assert len(counted(text, lexicon(drop_private=False))) > 2


@pytest.mark.parametrize(
    "text",
    ["1990-1995", "2020-01-15", "1,000,000", "1920 1080", "1500 2019", "500 1000", "24x36x48"],
)
def test_dates_and_sizes_are_not_private(text):
    assert counted(text) == ENGLISH.split(text)


@settings(max_examples=300)
@given(TEXTS)
def test_counting_in_bulk_follows_the_rule(text):
    assert counted(text, lexicon(drop_private=False)) == [
        word for word in ENGLISH.split(text) if word != GAP
    ]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(["a", "20", "555", "0177", "2019", "1.5", "12345678", "a@b.co"])))
def test_counts_and_queries_agree_on_what_is_private(words):
    assert counted(" ".join(words)) == [word for word, own in private.gather(words) if not own]


@settings(max_examples=300)
@given(TEXTS)
def test_a_stored_query_is_read_as_it_was_typed(text):
    if not any(own for _, own in private.gather(ENGLISH.split(text))):
        assert read(ENGLISH.plain(text)) == read(text)


@settings(max_examples=200)
@given(st.text() | TEXTS, st.sampled_from([ENGLISH, lexicon("german"), lexicon("none")]))
def test_case_normal_form_and_spacing_make_no_difference(text, by):
    variants = text.lower(), unicodedata.normalize("NFD", text), f" {text.replace(' ', '  ')}\t"
    assert [read(variant, by) for variant in variants] == [read(text, by)] * 3
    forms = by.forms(by.split(text))
    assert by.forms(forms) == forms


@given(st.lists(TEXTS, min_size=1, max_size=5))
def test_a_query_is_read_the_same_in_any_company(texts):
    assert list(ENGLISH.terms(texts)) == [next(lexicon().terms([text])) for text in texts]


def test_characters_that_only_a_later_python_knows_are_no_part_of_a_word():
    assert read("a\U0001e030\U0001ccd6b \U0001fae8") == ["ab", "\U0001fae8"]


@pytest.mark.parametrize("rule", ["prose", "search"])
@pytest.mark.parametrize("unit", [*MARKS, *REPEATED])
def test_cost_follows_size(rule, unit):
    by, text = lexicon(rule=rule), "a" + unit * (100_000 // len(unit))
    start = time.process_time()
    read(text, by), by.plain(text), by.split(text)
    # Quadratic work on this much text takes minutes.
    assert time.process_time() - start < 5
