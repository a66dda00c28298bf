"""One dump of (query, snippet) rows, saved in every form that can be read, by other libraries."""

import bz2
import csv
import gzip
import io
import json
from itertools import groupby
from urllib.parse import quote

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

HEADER = ("query", "snippet")


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def records(rows, names=HEADER):
    return [dict(zip(names, row, strict=True)) for row in rows]


def parquet(table, **options):
    stream = io.BytesIO()
    pq.write_table(table, stream, **{"row_group_size": 16, **options})
    return stream.getvalue()


def typed_parquet(rows, kind):
    table = pa.Table.from_pylist(records(rows))
    return parquet(table.cast(pa.schema(dict.fromkeys(HEADER, kind))))


def avro(items, fields=None, **options):
    fields = fields or dict.fromkeys(HEADER, ("null", "string"))
    listed = [{"name": name, "type": kind} for name, kind in fields.items()]
    schema = json.loads(json.dumps({"type": "record", "name": "Row", "fields": listed}))
    stream = io.BytesIO()
    fastavro.writer(stream, schema, items, **{"sync_interval": 500, **options})
    return stream.getvalue()


def xlsx(at=(0, 0), **sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, at[0]):
                sheet.write_row(number, at[1], row)
    return stream.getvalue()


def _grouped(rows):
    return [(query, [row[1] for row in group]) for query, group in groupby(rows, lambda r: r[0])]


def _marked(snippet):
    first, space, rest = snippet.replace("&", "&amp;").replace("e", "&#101;").partition(" ")
    return f"<em>{first}</em>{space}{rest}"


def _lists(rows):
    return records(_grouped(rows), ("query", "snippets"))


def _serpapi(query, snippets):
    results = [{"title": "A page", "snippet": snippet} for snippet in snippets]
    return {"search_parameters": {"q": query}, "organic_results": results}


def _elasticsearch(rows):
    hits = [{"_source": {"title": q}, "highlight": {"body": [_marked(s)]}} for q, s in rows]
    return {"took": 3, "hits": {"total": {"value": len(hits)}, "hits": hits}}


def _solr(query, snippets):
    return {
        "responseHeader": {"params": {"q": query}},
        "response": {"docs": [{"id": f"d{n}"} for n in range(len(snippets))]},
        "highlighting": {f"d{n}": {"features": [_marked(s)]} for n, s in enumerate(snippets)},
    }


def _beir(rows):
    numbered = list(enumerate(rows))
    qrels = [("query-id", "corpus-id", "score"), *((f"q{n}", n, 1) for n, _ in numbered)]
    return {
        "corpus.jsonl": json_lines({"_id": str(n), "title": "", "text": r[1]} for n, r in numbered),
        "queries.jsonl": json_lines({"_id": f"q{n}", "text": row[0]} for n, row in numbered),
        "qrels/train.tsv": delimited(qrels, delimiter="\t"),
    }


def _partitioned(rows):
    parts = {
        f"query={quote(query, safe='')}/{n}.parquet": parquet(pa.table({"snippet": snippets}))
        for n, (query, snippets) in enumerate(_grouped(rows))
    }
    return parts | {"_SUCCESS": b"", ".part.crc": b"crc"}


def _table(rows, **dialect):
    return delimited([HEADER, *rows], **dialect)


# File name -> its bytes, or folder name -> its files.
FORMS = {
    "plain.parquet": lambda rows: typed_parquet(rows, pa.string()),
    "large.parquet": lambda rows: typed_parquet(rows, pa.large_string()),
    "binary.parquet": lambda rows: typed_parquet(rows, pa.binary()),
    "dictionary.parquet": lambda rows: typed_parquet(rows, pa.dictionary(pa.int32(), pa.string())),
    "one-group.parquet": lambda rows: parquet(
        pa.Table.from_pylist(records(rows)), row_group_size=None
    ),
    "lists.parquet": lambda rows: parquet(pa.Table.from_pylist(_lists(rows))),
    "nested.parquet": lambda rows: parquet(
        pa.Table.from_pylist([_serpapi(*group) for group in _grouped(rows)])
    ),
    "packed.parquet.gz": lambda rows: gzip.compress(typed_parquet(rows, pa.string())),
    "partitioned": _partitioned,
    "plain.avro": lambda rows: avro(records(rows)),
    "deflate.avro": lambda rows: avro(records(rows), codec="deflate"),
    "lists.avro": lambda rows: avro(
        _lists(rows), {"query": "string", "snippets": {"type": "array", "items": "string"}}
    ),
    "plain.csv": _table,
    "[draft] résumé 1.csv": _table,
    "semicolons.csv": lambda rows: b"\xef\xbb\xbf" + _table(rows, delimiter=";"),
    "titled.csv": lambda rows: b"Export of March,\r\n,\r\n" + _table(rows),
    "reordered.csv": lambda rows: delimited([("Snippet", "QUERY"), *(r[::-1] for r in rows)]),
    "plain.tsv": lambda rows: _table(rows, delimiter="\t", lineterminator="\n"),
    "quoted.tsv": lambda rows: _table(rows, delimiter="\t", quoting=csv.QUOTE_ALL),
    "headless.tsv": lambda rows: b"# From the log\n" + delimited(rows, delimiter="\t"),
    "packed.csv.gz": lambda rows: gzip.compress(_table(rows)),
    "packed.tsv.bz2": lambda rows: bz2.compress(_table(rows, delimiter="\t")),
    "packed.jsonl.zst": lambda rows: pa.compress(json_lines(records(rows)), "zstd", asbytes=True),
    "plain.jsonl": lambda rows: json_lines(records(rows)),
    "lists.jsonl": lambda rows: json_lines(_lists(rows)),
    "titles.jsonl": lambda rows: json_lines(records(rows, ("title", "text"))),
    "array.json": lambda rows: json.dumps(records(rows), indent=1).encode(),
    "elasticsearch.json": lambda rows: json.dumps(_elasticsearch(rows)).encode(),
    "solr.jsonl": lambda rows: json_lines(_solr(*group) for group in _grouped(rows)),
    "serpapi": lambda rows: {
        f"{n:04}.json": json.dumps(_serpapi(*group), indent=1).encode()
        for n, group in enumerate(_grouped(rows))
    },
    "beir": _beir,
    "parts": lambda rows: {
        "part-00000": json_lines(records(rows[:7])),
        "part-00001": b"",
        "part-00002": json_lines(records(rows[7:])),
        "README.md": b"Last night's dump.",
    },
    "plain.xlsx": lambda rows: xlsx(Sheet1=[HEADER, *rows]),
}


def write_form(folder, name, rows):
    content = FORMS[name](rows)
    for inner, data in (content if isinstance(content, dict) else {"": content}).items():
        path = folder / name / inner
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return str(folder / name)
