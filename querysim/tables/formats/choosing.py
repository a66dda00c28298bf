"""Picks the table that is wanted from the sheets of a workbook or the files of a zip archive."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from querysim.errors import InputError
from querysim.tables.columns import Columns
from querysim.tables.formats.base import Survey
from querysim.tables.options import ReadOptions
from querysim.tables.roles import Kind

_BY_NAME, _BY_SHAPE, _OTHER, _UNFIT = range(4)


def choose_table(
    file: str,
    names: Sequence[str],
    survey: Callable[[str], Survey | None],
    kind: Kind,
    options: ReadOptions,
) -> Survey | None:
    """The `survey` of whichever of the tables `names` in `file` holds this `kind` of table."""
    if options.sheet:
        if options.sheet not in names:
            raise InputError(
                f"{file} has no sheet '{options.sheet}' (found: {', '.join(names)}). "
                "Name one with --sheet."
            )
        return survey(options.sheet)
    surveys = {name: found for name in names if (found := survey(name))}
    fits = {name: _fit(found, kind, options) for name, found in surveys.items()}
    best = [name for name, fit in fits.items() if fit == min(fits.values())]
    # Consoles put the queries ahead of countries and devices, which have the same shape.
    if len(best) > 1 and fits[best[0]] != _BY_SHAPE:
        raise InputError(
            f"{file} has more than one table that could hold the {kind.name}: "
            f"{', '.join(best)}. Choose one with --sheet."
        )
    return surveys[best[0]] if best else None


def _fit(survey: Survey, kind: Kind, options: ReadOptions) -> int:
    with suppress(InputError):
        paths = Columns("", survey.fields, survey.headed).resolve(kind, options.columns)
        if not survey.headed:
            return _OTHER
        role = kind.roles[0]
        first = next((f for f in survey.fields if f.path == paths.get(role.name)), None)
        if (
            not (role.by_shape and first)
            or role.name in options.columns
            or role.rank(first.label, True) is not None
        ):
            return _BY_NAME
        # Consoles list queries in lower case, and the names of countries and devices not.
        return _BY_SHAPE if any(not str(value)[0].isupper() for value in first.values) else _OTHER
    return _UNFIT
