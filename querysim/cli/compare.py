"""The command that compares two queries. It must start fast, so it imports little."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from querysim.model import load

if TYPE_CHECKING:
    from querysim.score.explain import Explanation

blend_option = click.option(
    "--blend",
    metavar="ENCODER",
    help="Mix in a pretrained sentence encoder: a name on the Hugging Face hub, or a folder.",
)


@click.command()
@click.argument("model")
@click.argument("left")
@click.argument("right")
@click.option("--explain", is_flag=True, help="Show how each word was read, and what it added.")
@blend_option
def compare(model: str, left: str, right: str, explain: bool, blend: str | None) -> None:
    """Print how alike two queries are.

    \b
    Examples:
      querysim compare model "cheap flights" "budget airline tickets"
      querysim compare model "jsonparser" "json parsers" --explain
    """
    loaded = load(model)
    similarity = (loaded.blend(blend) if blend else loaded).similarity(left, right)
    if similarity is None:
        click.echo("No score: a query has no word that the model knows.", err=True)
    click.echo("" if similarity is None else f"{similarity:.4f}")
    if explain:
        explanation = loaded.explain(left, right)
        if blend and similarity is not None:
            click.echo(f"\nThe mean of the encoder's score and {explanation.similarity:.4f}, from:")
        _show(explanation)


def _show(explanation: "Explanation") -> None:
    sides = {"left": explanation.left, "right": explanation.right}
    readings = [
        (side, it.word, it.status, " ".join(it.read_as), f"{it.weight:.2f}")
        for side, words in sides.items()
        for it in words
    ]
    _table(("query", "word", "status", "read as", "weight"), readings)
    pairs = [
        (it.left, it.right, f"{it.similarity: .4f}", f"{it.contribution: .4f}")
        for it in explanation.pairs
    ]
    if pairs:
        _table(("left", "right", "similarity", "contribution"), pairs)
    if len(sources := explanation.sources) > 1:
        _table(("from", "contribution"), [(name, f"{it: .4f}") for name, it in sources.items()])


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    click.echo()
    for row in [header, *rows]:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
