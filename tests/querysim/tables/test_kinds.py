"""Weights, and the kinds of table that are not dumps."""

import pyarrow as pa
import pytest

from querysim import tables
from querysim.tables import CATALOGUE, CLICKS, DUMP, GROUPS, LOG, UBI_EVENTS, UBI_QUERIES
from tests.forms import delimited, json_lines, parquet


def weights(save, name, values):
    path = save(
        "dump.csv", delimited([("query", "snippet", name), *(("q", "s", v) for v in values)])
    )
    return tables.read_all(path, DUMP, tables.ReadOptions({"weight": name})).roles.to_pydict()


@pytest.mark.parametrize(
    ("name", "values", "counted"),
    [
        ("clicks", [1, 3], True),
        ("numSearches", [1, 2], True),
        ("weight", [1, 3], True),
        ("Klicks", [1, 250], True),
        ("weight", [2.5, 3], False),
        ("clicks", [0.25, 1], False),
        ("grade", [1, 3], False),
        ("click_score", [1, 80], False),
        ("Note", [1, 4], False),
        ("page_rank", [0.01, 0.5], False),
    ],
)
def test_counts_are_told_from_grades(save, name, values, counted):
    found = weights(save, name, values)
    assert (found["weight"], found["counted"]) == (values, [counted] * 2)


@pytest.mark.parametrize("name", ["rank", "Avg. position", "click_pos"])
def test_a_weight_falls_with_rank(save, name):
    found = weights(save, name, [0, 1, 2, 4.5, 100])
    assert found["weight"] == sorted(set(found["weight"]), reverse=True)
    assert found["weight"][1] == 1
    assert not any(found["counted"])


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        (LOG, "oak desk\nlamp\n", [("oak desk",), ("lamp",)]),
        (LOG, "keyword,clicks,searches\nlamp,2,30\n", [("lamp", 30)]),
        (GROUPS, "text,intent\nlost card,cards\n", [("lost card", "cards")]),
        (GROUPS, "lost card\t7\nnew card\t7\n", [("lost card", "7"), ("new card", "7")]),
        (CLICKS, "id,query,product_id,clicks\n1,lamp,007,2\n", [("lamp", "007")]),
        (CATALOGUE, "sku,name,description\n007,Lamp,<b>Oak</b>\n", [("007", "Lamp ... Oak")]),
    ],
)
def test_other_kinds_need_no_flags(save, rows, kind, text, expected):
    assert rows(save("table.txt", text), kind) == expected


def test_ids_are_equal_however_they_were_stored(save, rows):
    expected = [("a", "123456789012"), ("b", "")]
    floats = pa.table({"query": ["a", "b"], "sku": [123456789012.0, None]})
    assert rows(save("log.parquet", parquet(floats)), CLICKS) == expected
    assert rows(save("log.csv", "query,sku\na, 123456789012.0\nb,\n"), CLICKS) == expected


def test_ubi(save, rows):
    asked = {"query_id": "q1", "user_query": "lamp", "query": '{"size": 10}'}
    path = save("queries.jsonl", json_lines([asked | {"query_response_hit_ids": ["7", "8"]}]))
    assert rows(path, UBI_QUERIES) == [("q1", "lamp")]
    assert rows(path, LOG) == [("lamp",)]
    clicked = {"object": {"object_id": 7, "object_id_field": "sku"}, "position": {"ordinal": 1}}
    events = [
        {"action_name": "click", "query_id": "q1", "event_attributes": clicked},
        {"action_name": "login"},
    ]
    path = save("events.jsonl", json_lines(events))
    assert rows(path, UBI_EVENTS) == [("q1", "click", "7"), ("", "login", "")]
    late = [{"_source": event} for event in ({"action_name": "x" * 2_000_000}, events[0])]
    assert rows(save("late.jsonl", json_lines(late)), UBI_EVENTS)[1] == ("q1", "click", "7")
