"""The saved answers of search engines: where their results are, and what the user typed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from querysim.tables.fields import Path

Record = dict[str, Any]


@dataclass(frozen=True)
class Response:
    """The path that gives an engine's answer away, and the paths of its parts."""

    mark: Path
    results: Path
    highlights: Path | None = None
    query: Path | None = None


_SERP_QUERY = ("search_parameters", "q")
_SOLR_QUERY = ("responseHeader", "params", "q")
RESPONSES = {
    "SerpApi": Response(("search_parameters",), ("organic_results",), query=_SERP_QUERY),
    "Elasticsearch": Response(("hits", "hits"), ("hits", "hits"), ("hits", "hits", "highlight")),
    "Solr": Response(("response", "docs"), ("response", "docs"), ("highlighting",), _SOLR_QUERY),
}
# What SerpApi's engines call the query: most, Yahoo, Yandex, Walmart, YouTube, Amazon, eBay, ...
_SERP_NAMES = ("q", "p", "text", "query", "search_query", "k", "_nkw", "term", "find_desc")
# Clauses of Elasticsearch's query language: those that search text, and those that hold no words.
_FULL_TEXT = re.compile(
    r"(multi_)?match|match_(phrase|bool)\w*|\w*query_string|combined_fields|neural"
)
_NOT_TYPED = {"filter", "must_not", "negative", "functions", "term", "terms", "range", "match_all"}
_COMPOUND = {"bool", "dis_max", "boosting", "nested", "hybrid", "function_score", "script_score"}
_LOCAL_PARAMETERS = re.compile(r"""\s*\{!(?:'[^']*'|"[^"]*"|[^}'"])*\}""")
_FIELD = r"(?<![^\s(])[+-]?(?:[A-Za-z_][\w.]*|\*):(?![\s/])"
_CLAUSE = r"""(?:\([^()]*\)|"[^"]*"|\S+)"""
# Excluded clauses, ranges and flags say what to filter by, not what was searched for.
_FILTERS = re.compile(
    rf"(?:\bNOT\s+|(?=-)){_FIELD}{_CLAUSE}|{_FIELD}(?:[\[{{][^\]}}]*[\]}}]|(?:true|false|\*)(?![^\s)]))"
)
_SYNTAX = re.compile(rf"""{_FIELD}|[\^~][\d.]*|\b(?:AND|OR)\b|&&|\|\||(?<!\\)[()"*]|(?<!\S)\+""")


def is_clause(key: str) -> bool:
    """Whether `key` starts a clause of Elasticsearch's query language."""
    return key in _NOT_TYPED | _COMPOUND | {"constant_score"} or bool(_FULL_TEXT.fullmatch(key))


def mend(record: Record, query: Path | None) -> Record:
    """`record` with what the user typed at the path `query`, and a highlight for each document."""
    if query == ("query",) and type(asked := record["query"]) is dict:
        if any(map(is_clause, asked)):
            record["query"] = next(_searched_texts(asked), "")
    elif query == _SERP_QUERY and type(given := record[query[0]]) is dict:
        record[query[0]] = given | {"q": next(filter(None, map(given.get, _SERP_NAMES)), "")}
    elif query == _SOLR_QUERY and type(given := _part(record[query[0]], "params")) is dict:
        record[query[0]] = record[query[0]] | {"params": given | {"q": _solr_query(given)}}
    marked, documents = record.get("highlighting"), _part(record.get("response"), "docs")
    if type(marked) is dict and type(documents) is list:
        record["highlighting"] = _in_order(marked, documents)
    return record


def _part(value: Any, key: str) -> Any:
    return value.get(key) if type(value) is dict else None


def _searched_texts(clause: Any) -> Iterator[str]:
    if type(clause) is list:
        for item in clause:
            yield from _searched_texts(item)
    elif type(clause) is dict:
        for key, body in clause.items():
            if _FULL_TEXT.fullmatch(key) and type(body) is dict:
                # Either {"query": text}, {field: text} or {field: {"query": text}}.
                text = body.get("query") or next(filter(None, body.values()), "")
                text = str(_part(text, "query") or _part(text, "query_text") or text)
                yield _without_syntax(text) if key == "query_string" else text
            elif key not in _NOT_TYPED:
                yield from _searched_texts(body)


def _solr_query(parameters: Record) -> Any:
    if type(text := parameters.get("q")) is not str:
        return text
    if local := _LOCAL_PARAMETERS.match(text):
        # The text follows the parameters, or is their `v`, which may name another parameter.
        value = re.search(r"""\bv=(?:'([^']*)'|"([^"]*)"|\$([\w.]+)|([^\s}]+))""", local[0])
        text = text[local.end() :].strip()
        if value:
            text = str(parameters.get(value[3], "") if value[3] else value[value.lastindex or 0])
    return _without_syntax(text)


def _without_syntax(text: str) -> str:
    """The words of a Lucene query that names fields. Any other text is as the user typed it."""
    if not re.search(_FIELD, text):
        return text
    # The same words are often sought in several fields.
    clauses = re.split(_FIELD, _FILTERS.sub(" ", text))
    words = (" ".join(_SYNTAX.sub(" ", clause).replace("\\", "").split()) for clause in clauses)
    return " ".join(filter(None, dict.fromkeys(words)))


def _in_order(marked: Record, documents: list[Any]) -> Record:
    """Solr keys highlights by the documents' unique field, which its answer does not name."""
    names = dict.fromkeys(["id", *(name for it in documents if type(it) is dict for name in it)])
    for name in names:
        keys = [str(_part(document, name)) for document in documents]
        if len(set(keys)) == len(keys) and not marked.keys().isdisjoint(keys):
            return {key: marked.get(key) for key in keys}
    return marked
