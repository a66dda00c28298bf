"""Bigtable as a source, against Google's emulator."""

import uuid

import pytest

from querysim import pipelines, tables
from querysim.errors import InputError
from querysim.tables import ReadOptions, bigtable
from tests.dumps import make_rows, total_counts, write_dump
from tests.engines import servers

pytestmark = pytest.mark.filterwarnings("ignore:Connecting to Bigtable emulator")


@pytest.fixture(scope="module")
def instance(offline, tmp_path_factory):
    from google.auth.credentials import AnonymousCredentials
    from google.cloud.bigtable import Client

    with servers.bigtable(tmp_path_factory.mktemp("bt")), pytest.MonkeyPatch.context() as patch:
        patch.setenv("BIGTABLE_EMULATOR_HOST", f"{servers.HOST}:{servers.BIGTABLE_PORT}")
        yield Client("project", AnonymousCredentials(), admin=True).instance("instance")


class Table:
    def __init__(self, instance):
        self._table = instance.table(f"t{uuid.uuid4().hex}")
        self._table.create(column_families={"log": None, "other": None})
        self.path = f"bigtable://project/instance/{self._table.table_id}"

    def put(self, prefix, rows, columns=("log:query", "log:snippet")):
        changes = [self._table.direct_row(prefix + b"%05d" % n) for n in range(len(rows))]
        for change, values in zip(changes, rows, strict=True):
            for column, value in zip(columns, values, strict=True):
                change.set_cell(*column.split(":"), value)
        assert not any(status.code for status in self._table.mutate_rows(changes))

    def splits(self, suffix="", size=1, **options):
        return tables.plan(self.path + suffix, tables.DUMP, ReadOptions(**options), size)

    def read(self, suffix="", **options):
        batches = [batch for split in self.splits(suffix, **options) for batch in split.read()]
        return [(it["query"], it["snippet"]) for b in batches for it in b.roles.to_pylist()]


@pytest.fixture
def table(instance):
    return Table(instance)


def test_ranges_hold_every_row_once_and_hash_alike_however_they_are_cut(table):
    rows = make_rows(5000)
    table.put(b"", rows)
    many, [one] = table.splits(), table.splits(size=1 << 40)
    assert len(many) > 5
    assert table.read() == rows
    assert [len(batch.roles) for batch in one.read()] == [4096, 904]
    assert sum(map(bigtable.sum_of_hashes, many)) == bigtable.sum_of_hashes(one)


def test_a_prefix_selects_rows(table):
    prefixes = {"/a%2F": b"a/", "/a0": b"a0", "/b%FF": b"b\xff", "/c": b"c", "/%FF": b"\xff"}
    for seed, prefix in enumerate(prefixes.values()):
        table.put(prefix, make_rows(300, seed))
    for seed, suffix in enumerate(prefixes):
        assert table.read(suffix) == make_rows(300, seed)


def test_named_columns_are_read_at_their_newest(table):
    columns = ("log:asked", "log:body", "other:body")
    table.put(b"", [("old", "old", "old")], columns)
    table.put(b"", [("cat", "a <b>cat</b> purrs", "no")], columns)
    named = {"query": "asked", "snippet": "log:body"}
    [(query, snippet)] = table.read(columns=named)
    assert (query, snippet.split()) == ("cat", ["a", "cat", "purrs"])
    with pytest.raises(InputError, match=r"found: asked, log:body, other:body"):
        table.read(columns=named | {"snippet": "body"})


def test_a_table_is_a_dump_known_by_its_content(table, tmp_path):
    first, second = make_rows(400), make_rows(300, seed=1)
    table.put(b"day1#", first)
    model = tmp_path / "model"
    pipelines.build(f"{table.path}/day1%23", model)
    assert not pipelines.update(model, table.path).changed

    table.put(b"day2#", second)
    with pytest.raises(InputError, match="--replace"):
        pipelines.update(model, table.path)
    pipelines.update(model, f"{table.path}/day2%23")
    days = [write_dump(tmp_path / f"{n}.parquet", rows) for n, rows in enumerate((first, second))]
    pipelines.build(days, tmp_path / "files")
    assert total_counts(model) == total_counts(tmp_path / "files")


def test_mistakes_get_plain_messages(table, run):
    def error(path):
        return run("build", path, "-o", "model", code=3).stderr

    assert "holds no rows" in error(table.path)
    assert "not found" in error(f"{table.path}x")
    assert "PROJECT/INSTANCE/TABLE" in error("bigtable://project")
    table.put(b"", [("cat", b"\xff\xfe")])
    assert "row 1: the snippet is not valid UTF-8" in error(table.path)
