"""Why snippets were left out, and why a build learnt nothing, in a user's terms."""

from collections import Counter
from collections.abc import Sequence

from querysim.settings import Config
from querysim.store.manifest import Entry

FILTERS = {
    "filtered_empty": "without a snippet",
    "filtered_zero_weight": "of weight 0",
    "filtered_not_ascii": "not ASCII (text.ascii_only)",
    "filtered_language": "in another language (text.language_filter)",
}
_TEACHER = "--teacher sentence-transformers/all-MiniLM-L6-v2"
# Below about this many words, vectors learnt from the text alone are clearly poor.
_LITTLE_TEXT = 2_000_000


def little_text(stats: Counter[str], config: Config) -> list[str]:
    """A hint for a model without a teacher, if its `stats` show that it had little to read."""
    if stats["words_kept"] >= _LITTLE_TEXT or not config.is_linear:
        return []
    return [
        f"This is little text to learn from ({stats['words_kept']:,} words). To start from what a "
        f"pretrained encoder knows, add {_TEACHER}."
    ]


def why_no_targets(dumps: Sequence[Entry], stats: Counter[str], config: Config) -> str:
    """Why nothing was counted in `dumps`, whose summed statistics are `stats`."""
    if not dumps:
        return "no dump would be left in the model."
    if all(dump.kind == "log" for dump in dumps):
        return f"a log of queries alone does not say what they mean. Add a dump, or {_TEACHER}."
    if not stats["snippets_read"]:
        return "the input has no rows."
    if not stats["snippets_kept"]:
        told = ", ".join(
            f"{stats[name]:,} {cause}" for name, cause in FILTERS.items() if stats[name]
        )
        return f"of {stats['snippets_read']:,} rows, none was kept: {told}."
    if not stats["words_kept"]:
        return "the snippets hold no words but stop words (text.stop_words)."
    where = "its own query" if config.context.targets == "query" else "context.vocabulary"
    fix = "context.targets=snippet" if config.context.targets == "query" else "another vocabulary"
    return f"no snippet holds a word of {where}. Try {fix}."


def why_no_words(stats: Counter[str], config: Config) -> str:
    """Why counts with these `stats` gave no word a vector."""
    least = config.vectors.min_count
    if least == 1:
        return "no word has a neighbour that tells it from the others. Add more text."
    return (
        f"no word with neighbours is in {least} different snippets, out of "
        f"{stats['snippets_kept']:,}. Add more text, or --set vectors.min_count=1."
    )
