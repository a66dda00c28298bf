"""The kinds of table, the roles that their columns play, and the names those usually go by."""

import re
from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Role:
    """`names` holds patterns for a name in lower case without punctuation, surest first."""

    name: str
    names: tuple[str, ...] = ()
    holds: Literal["text", "prose", "rating", "weight", "count"] = "text"
    required: bool = True
    # Whether an empty cell makes a bad row, as in a row of totals below rated pairs.
    filled: bool = False

    @property
    def numeric(self) -> bool:
        return self.holds not in ("text", "prose")

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}-column"

    def rank(self, label: str) -> int | None:
        """How sure a column of this name is to play the role: 0 is surest, None is not at all."""
        name = plain_name(label)
        return next((n for n, names in enumerate(self.names) if re.fullmatch(names, name)), None)

    def is_sure(self, label: str) -> bool:
        """Whether `label` is the role's own name, or the name that is surest for it."""
        return plain_name(label) == self.name or self.rank(label) == 0


@dataclass(frozen=True)
class Kind:
    """`passes_through` is set for tables whose columns are copied to a result."""

    name: str
    roles: tuple[Role, ...]
    passes_through: bool = False


def plain_name(label: str) -> str:
    """`label` in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", label.casefold())


def words_of(label: str) -> list[str]:
    """The words of `label` in lower case, be it "Top query", top_query or topQuery."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold())


_QUERY = (
    # What a person typed comes before what an engine or an advertiser made of it.
    "userquery",
    "query",
    "q|queries|topqueries|(search|raw)query|query(text|string)"
    "|search(terms?|keywords?|phrase|string)",
    "keywords?|question",
)
_CLICKS = "clicks|clickcount|(n|num|total|url)clicks"
_IMPRESSIONS = "impressions|impr|totalimpressions"
_SEARCHES = "searches|(search|query|total)?(count|volume|frequency)|freq|cnt|n|weight"
_PRODUCT_ID = (
    "(product|item|doc|document|object|article|page|listing|result)id",
    "(variant)?sku|asin|upc|ean|gtin|isbn|pid|doc|docno|handle",
    "id",
    "url|link",
)
_TITLE = "(product|page|doc|document|item|article)?title|(product|item)name"
_SNIPPET = (
    "snippets?",
    "snippet(text|html)|text|body|contents?|passages?|passagetext|abstract|excerpt|summary"
    "|highlights?|(product|item)?description|(doc|document|body)text",
    "documents?|results|answer|context|paragraph",
)
_SIDE = "(query|q|word|term|text|phrase|sentence|sent|question|keyword|s|w)"

_LEFT = Role(
    "left", ("left", f"{_SIDE}[1a]|(left|first){_SIDE}|{_SIDE}left|anchor", "a|first|source|query")
)
_RIGHT = Role(
    "right",
    (
        "right",
        f"{_SIDE}[2b]|(right|second){_SIDE}|{_SIDE}right|target",
        "b|second|candidate|rewrite|suggestion",
    ),
)
_SCORE = Role(
    "score",
    (
        "score",
        "rating|label|gold|relevance|relatedness|grade|judge?ment|human(mean)?|simlex999"
        "|(human|gold|mean|similarity|relatedness)(score|rating)|isduplicate",
        "similarity|sim|mean",
    ),
    "rating",
)

DUMP = Kind(
    "dump",
    (
        Role("query", (*_QUERY, "term", _TITLE, "name"), required=False),
        Role("snippet", _SNIPPET, "prose"),
        Role("weight", holds="weight", required=False),
    ),
)
GLOSSARY = Kind(
    "glossary",
    (
        Role("term", ("term", "word|headword|lemma|acronym|abbreviation", *_QUERY, _TITLE, "name")),
        Role("definition", ("definitions?", "gloss|meaning|expansion", *_SNIPPET), "prose"),
    ),
)
PAIRS = Kind("pairs", (_LEFT, _RIGHT), passes_through=True)
RATED = Kind(
    "rated pairs",
    (
        *(replace(side, filled=True) for side in (_LEFT, _RIGHT)),
        _SCORE,
        Role("group", ("group", "groupid"), required=False),
    ),
    passes_through=True,
)
_LOGGED = Role("query", (*_QUERY, "text|term|phrase"))
QUERIES = Kind(
    "queries",
    (
        _LOGGED,
        Role("clicks", (_CLICKS,), "count", required=False),
        Role("impressions", (_IMPRESSIONS,), "count", required=False),
    ),
    passes_through=True,
)
# Queries without results, and perhaps how often each was searched.
LOG = Kind(
    "query log",
    (_LOGGED, Role("weight", (_SEARCHES, _IMPRESSIONS, _CLICKS), "count", required=False)),
)
# Queries that share a group mean the same.
GROUPS = Kind(
    "groups of queries",
    (
        replace(_LOGGED, filled=True),
        Role(
            "group",
            ("group(id)?", "(cluster|intent|topic|class|category)(id|name)?", "label"),
            filled=True,
        ),
    ),
)
CLICKS = Kind(
    "click log",
    (
        _LOGGED,
        Role("id", _PRODUCT_ID),
        Role("weight", (_CLICKS, "count|cnt|n|weight"), "count", required=False),
    ),
)
CATALOGUE = Kind(
    "catalogue",
    (
        Role("id", _PRODUCT_ID),
        Role("title", (_TITLE, "name", "query"), "prose", required=False),
        Role("snippet", _SNIPPET, "prose", required=False),
    ),
)
# User Behavior Insights, schema 1.3. A query gives a row for each of the hits that it showed.
_QUERY_ID = Role("query_id", ("queryid",))
UBI_QUERIES = Kind(
    "UBI queries",
    (
        _QUERY_ID,
        Role("query", ("userquery",)),
        Role("id", ("queryresponse(hit|object|objects)ids",), required=False),
    ),
)
UBI_EVENTS = Kind(
    "UBI events",
    (
        replace(_QUERY_ID, required=False),
        Role("action", ("actionname",)),
        Role("id", ("(eventattributesobject)?objectid",), required=False),
        Role("query", ("userquery",), required=False),
    ),
)
