import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from querysim.settings import TextSettings
from querysim.text.queries import read_queries
from querysim.text.tokens import Lexicon, tokenise
from querysim.text.words import GAP, split_words

TEXTS = st.lists(st.text("abAl19 .'’+#-\té\u0301猫犬\u00a0", max_size=20), min_size=1, max_size=5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("C++, C# and C.", "c++ c# and c"),
        ("the dog's 3.14 don't", "the dog 3.14 don't"),
        ("one … two", "one ... two"),
        ("L’eau qu'il dell'arte", "l eau qu il dell arte"),
        ("İstanbul STRAẞE", "istanbul strasse"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("مُحَمَّد", "مُحَمَّد"),
        ("东京大学abc", "东京 京大 大学 abc"),
    ],
)
def test_words(text, words):
    assert split_words(text) == words.split()


@given(TEXTS)
def test_snippets_and_queries_in_bulk_follow_the_same_rule(texts):
    stream, words = tokenise(pa.array(texts))
    queries = read_queries(pa.array(texts), Lexicon(TextSettings()), as_written=True)
    for at, text in enumerate(texts):
        expected = [word for word in split_words(text) if word != GAP]
        assert [words[id_].as_py() for id_ in stream.slice(at, at + 1).ids if id_ >= 0] == expected
        members = queries.members[queries.starts[at] : queries.starts[at + 1]]
        assert sorted(queries.words[member] for member in members) == sorted(set(expected))
