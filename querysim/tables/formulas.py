"""The escape that keeps a CSV or TSV cell from running as a formula: an apostrophe in front.

A cell that already has apostrophes before such a sign gets one more, so it can always be undone.
"""

import pyarrow as pa
import pyarrow.compute as pc

_SIGN = r"( *=|[+\-@\t\r\n\x00])"
_NUMBER = r"^[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?$"


def escape(text: pa.Array) -> pa.Array:
    """`text` with an apostrophe before each cell that a spreadsheet could run."""
    risky = pc.match_substring_regex(text, f"^'*{_SIGN}")
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)


def unescape(text: pa.Array) -> pa.Array:
    """`text` as it was before `escape`."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    escaped = pc.match_substring_regex(text, f"^'+{_SIGN}")
    return pc.if_else(escaped, pc.utf8_slice_codeunits(text, 1), text)
