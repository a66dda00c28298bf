import errno
import io
import pickle
from itertools import count

import pyarrow as pa
import pytest

from querysim import files, tables
from querysim.errors import InputError, QuerysimError
from querysim.tables import DUMP, ReadOptions
from tests.forms import FORMS, write_form

AWKWARD = [
    ("#hashtag", "a query may start with a hash"),
    ("null", "text that a data frame takes for nothing"),
    ("NA", "so does it with this one"),
    ("007", "digits, with their zeros"),
    ("1e5", "2024-01-01"),
    ('"exact phrase"', 'he said "yes", then\nleft; for good'),
    ("café 北京", 'R&D in a vector<int> of 12" pizzas'),
    ("café 北京", "a second snippet for the same query"),
]
ROWS = AWKWARD + [(f"query {n // 3}", f"snippet number {n},\nin two lines") for n in range(90)]
SPLITTABLE = [
    "plain.parquet",
    "one-group.parquet",
    "plain.avro",
    "deflate.avro",
    "plain.csv",
    "plain.tsv",
    "plain.jsonl",
]


def read_splits(path, size):
    splits = pickle.loads(pickle.dumps(tables.plan(path, DUMP, ReadOptions(), size)))
    table = pa.concat_tables(batch.roles for split in splits for batch in split.read())
    assert table.schema == pa.schema({"query": pa.string(), "snippet": pa.string()})
    return splits, list(zip(*table.to_pydict().values(), strict=True))


@pytest.mark.parametrize("size", [200, 1 << 30])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, name, size):
    _, rows = read_splits(write_form(tmp_path, name, ROWS), size)
    order = sorted if name == "partitioned" else list
    assert order(rows) == order(ROWS)


@pytest.mark.parametrize("name", SPLITTABLE)
def test_one_file_is_cut_into_many_splits(tmp_path, name):
    splits, _ = read_splits(write_form(tmp_path, name, ROWS), 200)
    assert len(splits) > 5
    assert 2000 < sum(split.size for split in splits) < 12000


@pytest.mark.parametrize("name", [*SPLITTABLE, "packed.csv.gz", "plain.xlsx"])
def test_any_seekable_stream_will_do(tmp_path, monkeypatch, name):
    """Object stores give streams that have no file behind them."""
    monkeypatch.setattr(files, "open_read", lambda path: io.BytesIO(files.read(path)))
    assert read_splits(write_form(tmp_path, name, ROWS), 200)[1] == ROWS


@pytest.mark.parametrize("name", [*SPLITTABLE, "packed.csv.gz", "array.json", "plain.xlsx"])
@pytest.mark.parametrize(
    ("failure", "code"),
    [
        (OSError(errno.EIO, "lost"), 1),
        (TimeoutError("lost"), 1),
        (OSError(errno.EACCES, "lost"), 3),
    ],
)
def test_a_failure_of_any_read_is_not_called_damage(tmp_path, monkeypatch, name, failure, code):
    class Failing(io.BytesIO):
        def readinto(self, buffer):
            if next(reads) >= good:
                raise failure
            return super().readinto(buffer)

    path = write_form(tmp_path, name, ROWS)
    monkeypatch.setattr(files, "open_read", lambda path: Failing(files.read(path)))
    for good in count():
        reads = count()
        try:
            assert read_splits(path, 2000)[1] == ROWS
            break
        except QuerysimError as error:
            assert (error.exit_code, str(error)) == (code, f"Cannot read {path}: lost."), good
    assert good > 2


@pytest.mark.parametrize("keep", [0.1, 0.6, 0.99])
@pytest.mark.parametrize(
    "name",
    [
        name
        for name in FORMS
        if name.endswith(("parquet", "avro", "gz", "bz2", "zst", "xlsx", "json"))
    ],
)
def test_a_truncated_file_is_refused_even_when_skipping(tmp_path, rows, name, keep):
    data = FORMS[name](ROWS)
    (tmp_path / name).write_bytes(data[: int(len(data) * keep)])
    with pytest.raises(InputError, match=rf"{name}.*(truncated|invalid JSON)"):
        rows(tmp_path / name, skip_bad_rows=True)
