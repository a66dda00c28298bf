"""Turns snippets that hold HTML into the text that a visitor sees."""

import html
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_OPEN_TAGS = 20_000
TOO_MANY_TAGS = f"the HTML leaves more tags open than the limit of {MAX_OPEN_TAGS:,}"

# Search engines put these into plain text, without escaping the rest of it.
_HIGHLIGHT = r"<(?:em|b|mark|strong)>([^<]*)</(?:em|b|mark|strong)>"
# Text with none of these is not HTML, so `vector<int>` and `a <b and c> d` keep their words.
_TAG = r"(?i)</[a-z][\w:-]*\s*>|<(?:[bh]r|p|li|div)\s*/?>|<[a-z][\w:-]*\s+[\w:-]+\s*=|<!--"
_ENTITY = r"&#?\w+;"
_UNSEEN = ["script", "style", "template", "noscript", "iframe", "title"]
_HIDDEN = '[hidden], [style*="display:none" i], [style*="display: none" i]'
# Any other tag ends a word.
_WITHIN_WORDS = "em b strong mark span i u a font hi hit highlight code wbr small".split()  # noqa: SIM905


def clean(snippets: pa.Array) -> tuple[pa.Array, list[int]]:
    """The visible text of `snippets`, and the rows that are nested too deeply to be parsed."""
    text = _where(snippets, "<", lambda rows: pc.replace_substring_regex(rows, _HIGHLIGHT, r"\1"))
    # Feeds often escape their HTML once more, so the entities of such a row go before its tags.
    text = _where(text, "&", lambda rows: _each(rows, _ENTITY, _unescaped))
    text = _where(text, "<", lambda rows: _each(rows, _TAG, _visible))
    if not text.null_count:
        return text, []
    return text.fill_null(""), pc.indices_nonzero(text.is_null()).to_pylist()


def _visible(row: str) -> str | None:
    from selectolax.lexbor import LexborHTMLParser

    # The time that HTML's parsing rules take grows with the square of the depth.
    if row.count("<") - 2 * row.count("</") > MAX_OPEN_TAGS:
        return None
    page = LexborHTMLParser(row)
    page.strip_tags(_UNSEEN)
    # A selector costs more than the parse, and few rows need it.
    if "hidden" in (lower := row.lower()) or "none" in lower:
        for node in reversed(page.css(_HIDDEN)):
            node.decompose()
    page.unwrap_tags(_WITHIN_WORDS, delete_empty=True)
    page.merge_text_nodes()
    return page.text(separator=" ").strip()


def _unescaped(row: str) -> str:
    return row if "</" in row else html.unescape(row)


def _each(text: pa.Array, pattern: str, change: Callable[[str], str | None]) -> pa.Array:
    matches = pc.match_substring_regex(text, pattern)
    changed = pa.array(map(change, text.filter(matches).to_pylist()), pa.string())
    return pc.replace_with_mask(text, matches, changed)


def _where(text: pa.Array, sign: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply `change` to the rows that hold `sign`. Comparing raw bytes finds them fastest."""
    _, offsets, data = text.buffers()
    if not len(text) or not data:
        return text
    ends = np.frombuffer(offsets, np.int32, len(text) + 1, text.offset * 4)
    places = np.flatnonzero(np.frombuffer(data, np.uint8)[ends[0] : ends[-1]] == ord(sign))
    if not len(places):
        return text
    rows = np.zeros(len(text), bool)
    rows[np.searchsorted(ends, places + ends[0], "right") - 1] = True
    return pc.replace_with_mask(text, pa.array(rows), change(text.filter(rows)))
