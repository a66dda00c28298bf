"""The kinds of table, the roles that their columns play, and the names those usually go by."""

import re
from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Role:
    """`names` holds patterns for a name in lower case without punctuation, surest first."""

    name: str
    names: tuple[str, ...] = ()
    holds: Literal["text", "prose", "id", "rating", "weight", "count"] = "text"
    required: bool = True
    # Whether an empty cell makes a bad row, as in a row of totals below rated pairs.
    filled: bool = False
    # The words that a longer name may end with, as in "Organic Google Search clicks".
    endings: str = ""
    # Whether a report's shape can show the column, when no name does.
    by_shape: bool = False
    # A column that, if there is one, is put in front of this one's text.
    title: "Role | None" = None

    @property
    def numeric(self) -> bool:
        return self.holds not in ("text", "prose", "id")

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}-column"

    def rank(self, label: str, loosely: bool = False) -> int | None:
        """How sure a column named `label` is to play the role: 0 is surest, None is not at all.

        `loosely` also finds the name inside a longer one, which is less sure than any whole name.
        """
        rules = [(names, plain_name(label)) for names in self.names]
        if loosely:
            # A remark may follow the name, as in "Body (HTML)" and "Clicks: Total Count".
            bare = re.split(r"[(:\[]", label)[0]
            rules += [(names, plain_name(bare)) for names in self.names]
            rules += [(f"(.* )?({self.endings})", " ".join(words_of(bare)))] * bool(self.endings)
        return next((n for n, rule in enumerate(rules) if re.fullmatch(*rule)), None)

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
_QUERY_ENDINGS = "quer(y|ies)|search (terms?|phrases?)"
_CLICKS = "clicks|clickcount|(n|num|total|url)clicks"
_IMPRESSIONS = "impressions|impr|totalimpressions"
_SEARCHES = "searches|(search|query|total)?(count|volume|frequency)|freq|cnt|n|weight"
_PRODUCT_ID = (
    "(product|item|doc|document|object|article|page|listing|result)id",
    "sku|asin|pid|doc|docno",
    "id",
    "handle",
    "variantsku|upc|ean|gtin|isbn",
    "url|link",
)
_TITLE = "(product|page|doc|document|item|article)?title|(product|item)name"
_SNIPPET = (
    "snippets?",
    "(snippet|body|description)html|snippettext|text|body|contents?|passages?|passagetext|abstract|excerpt|summary"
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
        Role("query", (*_QUERY, "term", _TITLE, "name"), required=False, endings=_QUERY_ENDINGS),
        Role("snippet", _SNIPPET, "prose", endings="snippets?|description"),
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
_LOGGED = Role("query", (*_QUERY, "text|term|phrase"), endings=_QUERY_ENDINGS, by_shape=True)
QUERIES = Kind(
    "queries",
    (
        _LOGGED,
        Role("clicks", (_CLICKS,), "count", required=False, endings="clicks"),
        Role("impressions", (_IMPRESSIONS,), "count", required=False, endings="impressions"),
    ),
    passes_through=True,
)
# Queries without results, and perhaps how often each was searched.
LOG = Kind(
    "query log",
    (
        _LOGGED,
        Role(
            "weight",
            (_SEARCHES,),
            "count",
            required=False,
            endings="searches|count|volume|sessions",
        ),
    ),
)
# Queries that share a group mean the same.
GROUPS = Kind(
    "groups of queries",
    (
        replace(_LOGGED, filled=True, by_shape=False),
        Role(
            "group",
            ("group(id)?", "(cluster|intent|topic|class|category)(id|name)?", "label"),
            "id",
            filled=True,
        ),
    ),
)
_ID = Role("id", _PRODUCT_ID, "id")
CLICKS = Kind(
    "click log",
    (
        replace(_LOGGED, by_shape=False),
        replace(
            _ID, names=(*_PRODUCT_ID, "product|item|article"), endings="(product|item) id|sku|asin"
        ),
        DUMP.roles[2],
    ),
)
CATALOGUE = Kind(
    "catalogue",
    (_ID, replace(DUMP.roles[1], title=Role("title", (_TITLE, "name", "query"), "prose"))),
)
# User Behavior Insights, schema 1.3.
_QUERY_ID = Role("query_id", ("queryid",), "id")
UBI_QUERIES = Kind("UBI queries", (_QUERY_ID, Role("query", ("userquery",))))
UBI_EVENTS = Kind(
    "UBI events",
    (
        replace(_QUERY_ID, required=False),
        Role("action", ("actionname",)),
        Role("id", ("(eventattributesobject)?objectid",), "id", required=False),
        Role("query", ("userquery",), required=False),
    ),
)
