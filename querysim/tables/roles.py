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
        return f"--{self.name}-column"

    def rank(self, label: str) -> int | None:
        """How sure a column of this name is to play the role: 0 is surest, None is not at all."""
        name = plain_name(label)
        return next((n for n, names in enumerate(self.names) if re.fullmatch(names, name)), None)


@dataclass(frozen=True)
class Kind:
    """`passes_through` is set for tables whose columns are copied to a result."""

    name: str
    roles: tuple[Role, ...]
    passes_through: bool = False


def plain_name(label: str) -> str:
    return re.sub(r"[\W_]+", "", label.casefold())


_QUERY = (
    "query",
    "q|queries|topqueries|(search|user|raw)query|query(text|string)|keywords?|question"
    "|search(terms?|keywords?|phrase|string)",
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
QUERIES = Kind(
    "queries",
    (
        Role("query", (*_QUERY, "text|term|phrase")),
        Role("clicks", ("clicks", "(url|total)clicks|clickcount"), "count", required=False),
        Role("impressions", ("impressions", "impr|totalimpressions"), "count", required=False),
    ),
    passes_through=True,
)
