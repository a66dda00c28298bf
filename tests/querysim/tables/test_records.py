"""JSON, Avro, Parquet and xlsx: values with types, and nested ones."""

import gzip
import io
import json
import zlib

import fastavro
import pyarrow as pa
import pytest
import xlsxwriter

from querysim import tables
from querysim.errors import InputError
from querysim.tables import PAIRS, QUERIES, ReadOptions
from querysim.tables.formats import avro as avro_format
from querysim.tables.formats import jsons
from querysim.tables.options import MAX_NESTING
from tests.forms import avro, json_lines, parquet, records, xlsx

ROWS = [(f"query {n}", f"snippet {n}") for n in range(100)]


@pytest.mark.parametrize(
    ("snippet", "clean"),
    [
        ("<em>Run</em>ning <B>shoes</B>", "Running shoes"),
        ('<span class="hit">a</span><br/>b', "a b"),
        ("fish &amp; chips&nbsp;&#233;&#xE9;&hellip;", "fish & chips\xa0éé…"),
        ("&lt;em&gt;twice&lt;/em&gt; &amp;quot;", 'twice "'),
        ("vector<int> if a <b and c> d", "vector<int> if a <b and c> d"),
        ("AT&T ?x=1&copy=2", "AT&T ?x=1&copy=2"),
        ("a <em>vector</em><int> &amp; more", "a vector<int> & more"),
        ("<table><tr><td>oak<td>pine</table><ul><li>ash<li>elm</ul>", "oak pine ash elm"),
        ("<h2>oak</h2>pine<section>ash</section>", "oak pine ash"),
        ('<meta charset="utf-8"><style>td {top: 0}</style>oak<script>var x</script>', "oak"),
        ('<p hidden><i hidden>a</i></p><div style="DISPLAY: none">b</div><!-- c -->oak', "oak"),
        ("<pre>&lt;script&gt;shown&lt;/script&gt;</pre>", "<script>shown</script>"),
    ],
)
def test_markup_leaves_snippets_but_not_queries(save, rows, snippet, clean):
    path = save("dump.jsonl", json_lines(records([("a", "plain"), (snippet, snippet)])))
    assert rows(path) == [("a", "plain"), (snippet, clean)]


def test_html_nested_past_the_limit_is_refused(save, rows):
    with pytest.raises(InputError, match="line 1: the HTML leaves more tags open than the limit"):
        rows(save("dump.jsonl", json_lines(records([("a", "<div>" * 1_000_000)]))))


def test_elasticsearch_queries_are_the_searched_text_and_never_a_filter(save, rows):
    stocked = {"term": {"status": "active"}}
    asked = [
        {"bool": {"filter": [stocked], "must": [{"multi_match": {"query": "a", "type": "x"}}]}},
        {"bool": {"must_not": {"match": {"t": "x"}}, "should": [stocked, {"match": {"t": "b"}}]}},
        {"function_score": {"query": {"match_phrase": {"t": {"slop": 2, "query": "c"}}}}},
        {"query_string": {"query": "title:d^2"}},
        {"bool": {"filter": stocked}},
    ]
    hits = {"hits": [{"_source": {"body": "one"}}, {"_source": {"body": "two"}}]}
    path = save("es.jsonl", json_lines({"query": query, "hits": hits} for query in asked))
    assert rows(path) == [(query, text) for query in [*"abcd", ""] for text in ("one", "two")]


@pytest.mark.parametrize(
    ("parameters", "typed"),
    [
        ({"q": "title:(oak desk)^2 OR body:(oak desk) AND inStock:true"}, "oak desk"),
        ({"q": '+name:"oak desk"~2 -brand:acme price:[1 TO 5]'}, "oak desk"),
        ({"q": "{!edismax qf='title body'}oak desk"}, "oak desk"),
        ({"q": "{!edismax qf=title v=$asked}", "asked": "oak desk"}, "oak desk"),
        ({"q": "{!dismax v='oak desk'}"}, "oak desk"),
        ({"q": "*:*"}, ""),
        ({"q": 'c++ "16:9" (new): OR'}, 'c++ "16:9" (new): OR'),
    ],
)
def test_solr_queries_lose_their_syntax(save, rows, parameters, typed):
    answer = {"responseHeader": {"params": parameters}, "response": {"docs": [{"text": "x"}]}}
    assert rows(save("solr.json", json.dumps(answer))) == [(typed, "x")]


@pytest.mark.parametrize("key", ["id", "sku"])
def test_solr_highlights_go_with_their_own_documents(save, rows, key):
    documents = [{"title": title, key: n} for n, title in enumerate("ABC")]
    marked = {"2": {"body": ["c"]}, "0": {"body": ["a"]}}
    path = save("solr.json", json.dumps({"response": {"docs": documents}, "highlighting": marked}))
    assert rows(path) == [("A", "a"), ("B", ""), ("C", "c")]


def test_every_serpapi_engine_gives_its_query(save, rows):
    results = [{"title": "A page", "snippet": "x"}]
    answers = [
        {"search_parameters": {"engine": "e", name: name}, "organic_results": results}
        for name in ("p", "text", "q")
    ]
    assert rows(save("serp.jsonl", json_lines(answers))) == [("p", "x"), ("text", "x"), ("q", "x")]


def test_a_date_past_the_year_9999_is_no_damage(save, rows):
    fields = {"left": "string", "right": "string", "until": {"type": "int", "logicalType": "date"}}
    items = records([("a", "b", 0), ("c", "d", 2**31 - 1)], fields)
    path = save("pairs.avro", avro(items, fields))
    assert rows(path, query="left", snippet="right") == [("a", "b"), ("c", "d")]
    assert tables.read_all(path, PAIRS).original["until"].to_pylist() == [
        "1970-01-01",
        "2147483647",
    ]


@pytest.mark.parametrize(
    ("far", "filled"), [("Z1048576", True), ("Z1048576", False), ("Z99", True)]
)
def test_a_stray_cell_costs_no_memory(tmp_path, rows, far, filled):
    with xlsxwriter.Workbook(path := tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["query", "a"])
        sheet.write(far, "x" if filled else None, book.add_format({"bold": True}))
    if filled and far != "Z99":
        with pytest.raises(InputError, match="1,048,576 rows and 26 columns, past the limit"):
            rows(path, QUERIES)
    else:
        assert rows(path, QUERIES)[0] == ("a",)


def test_highlight_fragments_make_one_snippet(save, rows):
    hits = [
        {"_source": {"title": "T", "body": "whole"}, "highlight": {"body": ["<em>a</em>", "b"]}},
        {"_source": {"title": "U", "body": "other"}},
    ]
    path = save("es.json", json.dumps({"query": {"match": {"body": "q"}}, "hits": {"hits": hits}}))
    assert rows(path) == [("q", "a ... b"), ("q", "")]
    named = {"query": "hits.hits._source.title", "snippet": "hits.hits[]._source.body"}
    assert rows(path, **named) == [("T", "whole"), ("U", "other")]


def test_a_search_without_results_is_a_row_without_a_snippet(save, rows, tmp_path):
    save("saved/1.json", json.dumps({"search_parameters": {"q": "a"}}))
    save("saved/2.json", json.dumps({"query": "b", "hits": {"hits": []}}))
    assert rows(tmp_path / "saved") == [("a", ""), ("b", "")]


def test_weights_follow_their_snippets(save, rows):
    items = [{"text": "x", "clicks": 2}, {"text": "y", "clicks": 3}]
    path = save("a.jsonl", json_lines([{"q": "a", "results": items}, {"q": "b", "results": []}]))
    assert rows(path, weight="results.clicks") == [("a", "x", 2), ("a", "y", 3), ("b", "", 0)]
    lists = [{"q": "a", "snippets": ["x", "y"], "n": n} for n in ([2, 3], [1, 2, 3])]
    path = save("b.jsonl", json_lines(lists))
    assert rows(path, weight="n", skip_bad_rows=True) == [("a", "x", 2), ("a", "y", 3)]
    with pytest.raises(InputError, match=r"line 2: the lists .* differ in length"):
        rows(path, weight="n")


def test_json_as_python_and_javascript_write_it(save, rows):
    text = '{"query": 1984, "snippet": "cut \\ud83d"}\n\n'
    text += '{"query": NaN, "snippet": null}\n{"query": "a"}'
    assert rows(save("dump.json", text)) == [("1984", "cut \ufffd"), ("", ""), ("a", "")]


def test_a_query_key_that_starts_late_is_read(save, rows):
    path = save("dump.jsonl", json_lines([{"snippet": "x" * 2_000_000}, *records(ROWS[:1])]))
    assert rows(path)[1] == ROWS[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"query": "a", "snip', "invalid JSON at column"),
        (b"17", "17 is not a record"),
        (b'{"snippet": {"en": "x"}}', "the snippet is an object"),
        (b'{"snippet": "\xff"}', "not valid UTF-8"),
        (b'{"x":' + b"[" * MAX_NESTING + b"]" * MAX_NESTING + b"}", "nested deeper"),
        (b'{"x":' + b"[" * 100_000, "nested deeper"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_lines_are_placed_and_can_be_skipped(save, rows, tmp_path, capsys, line, cause):
    path = save("dump.jsonl", json_lines(records(ROWS)) + b"\n" + line + b"\n")
    with pytest.raises(InputError, match=f"dump.jsonl, line 102: .*{cause}"):
        rows(path)
    assert rows(path, skip_bad_rows=True) == ROWS
    report = json.loads((tmp_path / "bad.jsonl").read_text())
    assert (report["path"], report["line"]) == (path, 102)
    assert "Skipped 1 bad row" in capsys.readouterr().err


def test_a_document_past_the_limit_is_refused(save, rows, monkeypatch):
    monkeypatch.setattr(jsons, "MAX_DOCUMENT_BYTES", 1000)
    with pytest.raises(InputError, match="Save it as JSON Lines"):
        rows(save("dump.json.gz", gzip.compress(json.dumps(records(ROWS)).encode())))


@pytest.mark.parametrize(
    "document",
    [
        ["a", "b"],
        {"queries": ["a", "b"]},
        {"day": "Monday", "rows": [{"query": "a"}, {"query": "b"}]},
    ],
)
def test_lists_of_queries_in_json(save, document):
    batch = tables.read_all(save("queries.json", json.dumps(document)), QUERIES)
    assert batch.roles["query"].to_pylist() == batch.original[0].to_pylist() == ["a", "b"]


def test_passed_columns_have_one_schema_in_every_split(save):
    pairs = [{"left": "a", "right": "b", "id": n, "mixed": n, "none": {}} for n in range(50)]
    pairs.append({"left": "c", "right": "d", "mixed": "x", "late": {"k": [1]}})
    splits = tables.plan(save("pairs.jsonl", json_lines(pairs)), PAIRS, ReadOptions(), 200)
    table = pa.concat_tables(batch.original for split in splits for batch in split.read())
    assert table["id"].to_pylist() == [*range(50), None]
    assert table["mixed"].to_pylist()[-2:] == ["49", "x"]
    assert table["late"].to_pylist()[-2:] == [None, {"k": [1]}]


def packed_avro(codec):
    """fastavro needs further libraries for these codecs, so its blocks are packed by Arrow."""
    plain = avro(records(ROWS))
    blocks = list(fastavro.block_reader(io.BytesIO(plain)))
    named = bytes([2 * len(codec)]) + codec.encode()
    stream = io.BytesIO()
    stream.write(plain[: blocks[0].offset].replace(b"codec\x08null", b"codec" + named))
    for block in blocks:
        data = block.bytes_.getvalue()
        packed = pa.compress(data, codec.replace("zstandard", "zstd"), asbytes=True)
        checksum = zlib.crc32(data).to_bytes(4) if codec == "snappy" else b""
        fastavro.schemaless_writer(stream, "long", block.num_records)
        fastavro.schemaless_writer(stream, "bytes", packed + checksum)
        stream.write(plain[-16:])
    return stream.getvalue()


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "xz", "snappy", "zstandard"])
def test_avro_codecs_and_their_limit(save, rows, monkeypatch, codec):
    by_arrow = codec in ("snappy", "zstandard")
    path = save("dump.avro", packed_avro(codec) if by_arrow else avro(records(ROWS), codec=codec))
    assert rows(path) == ROWS
    monkeypatch.setattr(avro_format, "_LIMIT", 400)
    with pytest.raises(InputError, match="larger than the limit"):
        rows(path)


@pytest.mark.parametrize("name", ["dump.avro", "dump.parquet"])
def test_nulls_and_row_numbers_in_binary_files(save, rows, name):
    items = records(
        [(None, None, 1), *((*row, 1) for row in ROWS), ("a", "b", -1)], ("q", "text", "n")
    )
    fields = {"q": ["null", "string"], "text": ["string", "null"], "n": "int"}
    path = save(
        name, avro(items, fields) if "avro" in name else parquet(pa.Table.from_pylist(items))
    )
    assert rows(path) == [("", ""), *ROWS, ("a", "b")]
    *_, last = tables.plan(path, tables.DUMP, ReadOptions({"weight": "n"}), 100)
    with pytest.raises(InputError, match="row 102: the weight -1 is negative"):
        list(last.read())


def test_parquet_views_maps_and_bytes(save, rows):
    table = pa.table(
        {
            "query": pa.array(["a", "b"], pa.string_view()),
            "by": pa.array([[("en", "x")], [("de", "y")]], pa.map_(pa.string(), pa.string())),
            "raw": [b"fine", b"\xff"],
        }
    )
    path = save("dump.parquet", parquet(table))
    assert rows(path, snippet="by.en") == [("a", "x"), ("b", "")]
    assert rows(path, snippet="by.*") == [("a", "x"), ("b", "y")]
    with pytest.raises(InputError, match="row 2: the snippet is not valid UTF-8"):
        rows(path, snippet="raw")


def test_a_sheet_with_a_title_and_a_margin(save, rows):
    sheet = [["March"], [], ["Query", "Clicks"], [1984, 2], [], ["007", "few"]]
    path = save("log.xlsx", xlsx((2, 1), Pages=[["Top pages"], ["/a"]], Queries=sheet, Empty=[]))
    assert rows(path, QUERIES, clicks="none") == [("1984",), ("007",)]
    with pytest.raises(InputError, match="row 8: the clicks 'few'"):
        rows(path, QUERIES)


def test_merged_cells_and_error_cells(tmp_path, rows):
    with xlsxwriter.Workbook(path := tmp_path / "dump.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["query", "snippet"])
        sheet.merge_range(1, 0, 2, 0, "a")
        sheet.write_formula(3, 0, "=b", value="#NAME?")
        sheet.write_column(1, 1, ["x", "y", "z"])
    assert rows(path) == [("a", "x"), ("a", "y"), ("#NAME?", "z")]


def test_two_fitting_sheets_need_a_flag(save, rows):
    path = save("log.xlsx", xlsx(May=[["query"], ["a"]], June=[["query"], ["b"]]))
    with pytest.raises(InputError, match=r"May, June.*--sheet"):
        rows(path, QUERIES)
    assert rows(path, QUERIES, sheet="June") == [("b",)]
