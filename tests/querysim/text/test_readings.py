import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from querysim.learn import spellers
from querysim.presets import resolve
from querysim.text.readings import find_readings
from querysim.text.slips import LEAST_SLIP, slip_cost
from querysim.text.speller import Speller

CONFIG = resolve("default", {"vectors.spell_in_context": True})
WORDS = {"vinyl": 90, "engine": 80, "truck": 70, "detector": 60, "model3": 50, "cook": 9, "rice": 9}
LETTERS = st.text("abeinsty", min_size=1, max_size=7)


def make(words):
    counts = [*words.values()]
    table = pa.table({"word": [*words], "snippets": counts, "support": counts})
    return spellers.list_words(table, CONFIG)


def best(speller, words):
    found = find_readings(speller, words, [0] * len(words))
    return [" ".join(found[at][0].guess) if at in found else "" for at in range(len(words))]


@given(LETTERS, LETTERS)
def test_a_slip_costs_at_least_the_bound_that_candidates_are_pruned_by(typed, meant):
    assert slip_cost(typed, meant) >= LEAST_SLIP * OSA.distance(typed, meant) - 1e-9
    assert (slip_cost(typed, meant) == 0) == (typed == meant)


@pytest.mark.parametrize(
    ("likely", "unlikely"),
    [("hamer", "hammpe"), ("hammar", "hammpr"), ("hamner", "hamper"), ("hamemr", "ahmmer")],
)
def test_the_likelier_slip_is_the_cheaper(likely, unlikely):
    assert slip_cost(likely, "hammer") < slip_cost(unlikely, "hammer")


@given(st.lists(LETTERS, min_size=1, max_size=30), st.lists(LETTERS, min_size=1, max_size=5))
def test_the_index_finds_every_word_one_edit_away(listed, typed):
    speller = make(dict.fromkeys(listed, 5))
    found = set(zip(*(it.tolist() for it in speller.near(typed, sounds=True)), strict=True))
    for at, word in enumerate(typed):
        near = {(at, speller.places[it]) for it in listed if OSA.distance(word, it) <= 1}
        assert near <= found


def test_words_are_read_alike_alone_together_and_after_storing():
    speller = make(WORDS)
    typed = ["vinly", "enigne", "model4", "truck", "yamldetector", "howtocookrice", "x" * 99]
    meant = ["vinyl", "engine", "", "", "yaml detector", "how to cook rice", ""]
    stored = Speller.from_arrays([pa.array(it) for it in speller.arrays().values()])
    assert [best(speller, [word])[0] for word in typed] == meant
    assert best(stored, typed * 300) == meant * 300


def test_a_rare_word_of_the_text_is_corrected_only_if_it_is_long(monkeypatch):
    monkeypatch.setattr(spellers, "MOST_WORDS", len(WORDS))
    speller = make(WORDS | {"detectorr": 10, "turck": 3, "detecctor": 3})
    assert best(speller, ["detectorr", "turck", "detecctor"]) == ["", "", "detector"]
