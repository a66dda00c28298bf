import pytest

from querysim import tables
from querysim.tables import DUMP, ReadOptions


@pytest.fixture
def save(tmp_path):
    """Store text or bytes, untouched, and give the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


@pytest.fixture
def rows(tmp_path):
    """The roles of a file as tuples. Keywords that are not options name columns."""

    def rows(path, kind=DUMP, **given):
        columns = {role.name: given.pop(role.name) for role in kind.roles if role.name in given}
        options = ReadOptions(columns, bad_rows=str(tmp_path / "bad.jsonl"), **given)
        roles = tables.read_all(str(path), kind, options).roles
        roles = roles.select([name for name in roles.column_names if name != "counted"])
        return list(zip(*roles.to_pydict().values(), strict=True))

    return rows
