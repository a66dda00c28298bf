"""Review sheets, a team's own rules, and the files that are written. tests/search loads them."""

import json
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import querysim
from querysim import tables
from querysim.errors import InputError
from querysim.results.review import COLUMNS, carry_forward
from querysim.results.rules import FORMATS, render
from querysim.results.team_rules import TeamRules

TERMS = st.lists(st.sampled_from(["tv", "oak", "диван", "1,000", "4k"]), min_size=1, max_size=3)


def saved(folder, *lines, name="sheet.csv"):
    (path := folder / name).write_text("\n".join(lines), encoding="utf-8")
    return path


def sheet_of(*rows):
    names = "accept", "word", "synonym"
    return pa.Table.from_pylist(
        [dict(zip(names, it, strict=True)) for it in rows], pa.schema(COLUMNS)
    )


def test_a_reviewers_answers_decide(model, tmp_path):
    lines = "Yes,tv,telly,0.5", "no,hot,cold,", ",the,a,", "one-way,sofa,sofa bed,"
    path = saved(tmp_path, "accept,word,synonym,boost", *lines)
    pairs = [("tv", "telly"), ("telly", "tv"), ("sofa", "sofa bed")]
    assert querysim.accepted_synonyms(model, path) == pairs
    assert [it[2] for it in querysim.accepted_synonyms(model, path, weights=True)] == [0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("perhaps,tv,telly,", "accept is 'perhaps'"),
        ("yes,usa,states of america,", "stop word 'of'"),
        ("yes,24 inch,24 in,", "stop word 'in'"),
        ("yes,plus,+,", "has no word"),
        ("yes,plus,,", "has no word"),
        ("yes,tv,telly,-1", "boost -1 is negative"),
    ],
)
def test_rows_that_would_break_an_analyser_are_refused(model, tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        querysim.accepted_synonyms(model, saved(tmp_path, "accept,word,synonym,boost", line))


@pytest.mark.parametrize("name", ["next.csv", "next.xlsx"])
def test_answers_carry_forward_month_after_month(model, tmp_path, name):
    last = saved(
        tmp_path,
        "accept,word,synonym,Why",
        "no,Stove,range,we sell stoves",
        ",fridge,refrigerator,",
        "one-way,tub,bathtub,",
        "one-way,ac,air conditioner,",
        "no,poop,pop,",
    )
    fresh = sheet_of(
        ("one-way", "stove", "range"),
        ("one-way", "fridge", "refrigerator"),
        ("no", "bathtub", "tub"),
        ("one-way", "ac", "air"),
        ("one-way", "toliet", "toilet"),
    )
    sheet = carry_forward(fresh, last)
    assert [tuple(row.values()) for row in sheet.select([0, 1, 2, 3]).to_pylist()] == [
        ("no", "ac", "air", "yes"),
        ("one-way", "toliet", "toilet", "yes"),
        ("no", "Stove", "range", "no"),
        ("", "fridge", "refrigerator", "no"),
        ("one-way", "tub", "bathtub", "no"),
        ("one-way", "ac", "air conditioner", "no"),
        ("no", "poop", "pop", "no"),
    ]
    tables.write_table(sheet, str(tmp_path / name))
    again = carry_forward(fresh, tmp_path / name)
    assert set(again["new"].to_pylist()) == {"no"}
    assert again.column_names == sheet.column_names
    assert "we sell stoves" in again["Why"].to_pylist()
    assert sorted(querysim.accepted_synonyms(model, again)) == sorted(
        querysim.accepted_synonyms(model, sheet)
    )


@pytest.mark.parametrize(
    ("word", "synonym", "objection"),
    [
        ("couch", "Sofa", "have it"),
        ("sofa", "settee", None),
        ("color", "colour", "replace colour"),
        ("colour", "hue", "replace colour"),
        ("television", "tv", "other way only"),
        ("tv stand", "media console", "hide your rule for tv"),
        ("stove", "range", None),
    ],
)
def test_a_teams_rules_are_neither_repeated_nor_undone(tmp_path, word, synonym, objection):
    lines = "\ufeff# ours\r", "Sofa, couch\r", "", "colour => color", "tv => tv, television|0.8"
    found = TeamRules([saved(tmp_path, *lines, name="ours.txt")]).objection(word, synonym)
    assert found is None if objection is None else objection in found


@pytest.mark.parametrize("format", FORMATS)
@given(pairs=st.lists(st.tuples(TERMS, TERMS), max_size=5))
def test_every_format_reads_back(tmp_path_factory, format, pairs):
    path = tmp_path_factory.getbasetemp() / "rules"
    querysim.write_synonyms([(" ".join(a), " ".join(b)) for a, b in pairs], format, path)
    expected = {}
    for word, synonym in pairs:
        expected.setdefault(tuple(word), {tuple(word)}).add(tuple(synonym))
    assert TeamRules([path]).expansions == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a, b\nc => d => e", "ours.txt, line 2"),
        (b"a, b\n => d", "line 2"),
        (b'{"synonyms": ["a, b"', "not valid JSON"),
        (b'{"rules": []}', "no list"),
        (b"caf\xe9, coffee", "--encoding"),
    ],
)
def test_a_broken_rule_file_is_refused(tmp_path, content, message):
    (path := tmp_path / "ours.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        TeamRules([path])


def test_each_format():
    pairs = [("tv", "telly", 0.5), ("tv", "télé"), ("tv", "telly"), ("sofa", "couch\n#2")]
    rules = ["tv => tv, telly, télé", r"sofa => sofa, couch \#2"]
    assert render(pairs, "solr")[0].splitlines() == rules
    assert json.loads(*render(pairs, "opensearch")) == {"type": "synonym_graph", "synonyms": rules}
    body = json.loads(*render(pairs, "elasticsearch"))
    assert body == {"synonyms_set": [{"synonyms": rule} for rule in rules]}
    assert json.loads(*render([], "elasticsearch")) == {"synonyms_set": []}
    assert render(pairs, "querqy")[0].splitlines() == [
        "tv =>",
        "  SYNONYM(0.5): telly",
        "  SYNONYM(1): télé",
        "",
        "sofa =>",
        r"  SYNONYM(1): couch \#2",
    ]


def test_elasticsearch_sets_stay_within_the_limit(tmp_path):
    pairs = [(f"a{number}", "b") for number in range(10_001)]
    paths = querysim.write_synonyms(pairs, "elasticsearch", tmp_path / "set.json")
    assert [Path(path).name for path in paths] == ["set.json", "set-2.json"]
    sets = [json.loads(Path(path).read_text())["synonyms_set"] for path in paths]
    assert list(map(len, sets)) == [10_000, 1]
