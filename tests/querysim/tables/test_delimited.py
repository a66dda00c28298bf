import csv
import gzip
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querysim import tables
from querysim.errors import InputError, SettingsError
from querysim.tables import DUMP, PAIRS, QUERIES, RATED, ReadOptions
from querysim.tables.options import MAX_RECORD_BYTES
from tests.forms import delimited

RATINGS = [("cat", "dog", 3.5), ("car", "tea", 0.25)]


@pytest.mark.parametrize(
    "text",
    [
        "left,right,score\ncat,dog,3.5\ncar,tea,0.25",
        "left;right;score\r\ncat;dog;3,5\r\ncar;tea;0,25\r\n",
        'left,right,score\ncat,dog,"3,5"\ncar,tea,"0,250"\n',
        "left,right,score\rcat,dog,3.5\rcar,tea,0.25\r",
        "left|right|score\ncat|dog|3.5\ncar|tea|0.25\n",
        'left, right, score\ncat, "dog", 3.5\ncar, tea, 0.25\n',
        "\ufeffRating\tWord 2\tWord 1\n3.5\tdog\tcat\n\n\t\t\n0.25\ttea\tcar\n",
        "sep=;\nleft;right;score\ncat;dog;3,5\ncar;tea;0,25\n",
        "Ratings,,\nBy,Ann,2026\n,,\nleft,right,score\ncat,dog,3.5\ncar,tea,0.25\n",
        "#made,by,script\nleft,right,score\ncat,dog,3.5\ncar,tea,0.25\n",
        "# Ratings, of March\n# one\tother\taverage\ncat\tdog\t3.5\ncar\ttea\t0.25\n",
        "left,right,score\ncat,dog,3.5\nleft,right,score\ncar,tea,0.25\n",
        '# Ratings\n"cat"\t"dog"\t"3.5"\n"car"\t"tea"\t"0.25"\n',
        "cat;dog;3,5\ncar;tea;0,25\n",
        "p1,cat,dog,3.5\np2,car,tea,0.25\n",
        ",left,right,score,\n0,cat,dog,3.5,\n1,car,tea,0.25,,\n",
        '"left"\t"right"\t"score"\n"cat"\t"dog"\t3.5\n"car"\t"tea"\t0.25\n',
    ],
)
@pytest.mark.parametrize("name", ["rated.csv", "rated.tsv", "rated"])
def test_as_saved_by_people(save, rows, name, text):
    assert rows(save(name, text), RATED) == RATINGS


@pytest.mark.parametrize(
    "cell", ['"unclosed', '12" pizza', '"exact phrase"', '"exact" phrase', 'say "hi"', '"']
)
@pytest.mark.parametrize("before", [0, 30_000])
def test_bare_quotes_in_tsv_are_text(save, rows, cell, before):
    pairs = [("some query", "another one")] * before + [(cell, "b"), ("c", "d"), ("e", "f")]
    text = "left\tright\n" + "".join(f"{left}\t{right}\n" for left, right in pairs)
    assert rows(save("pairs.tsv", text), PAIRS) == pairs


def test_quotes_with_two_readings_need_a_flag(save, rows):
    path = save("pairs.tsv", 'left\tright\na\t"b\nc\t12"\n')
    with pytest.raises(InputError, match=r"line 2: .*--no-quotes"):
        rows(path, PAIRS)
    assert rows(path, PAIRS, quotes=False) == [("a", '"b'), ("c", '12"')]
    assert rows(path, PAIRS, quotes=True) == [("a", "b\nc\t12")]


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("# Top searches\n#metoo\nquery\n007\n", ["#metoo", "query", "007"]),
        ("query\nparis, france\n\nNA\n", ["paris, france", "NA"]),
        ("shoes\ntext\nkeyword\n", ["shoes", "text", "keyword"]),
        ("1,000 ways to die\n", ["1,000 ways to die"]),
        ('"exact phrase"\n"open\n', ['"exact phrase"', '"open']),
        ("sep=,\nquery\nshoes\n", ["shoes"]),
        ("March report\n\nQuery\nshoes\n", ["shoes"]),
        ("17\tred shoes\n18\t1984\n", ["red shoes", "1984"]),
    ],
)
def test_lists_of_queries(save, rows, text, queries):
    assert rows(save("queries.txt", text), QUERIES) == [(query,) for query in queries]


def test_unknown_names_above_numbers_are_a_header(save, rows):
    path = save("log.csv", "Suchbegriff;Kampagne;Klicks\nschuhe;Sommer;3\n")
    with pytest.raises(InputError, match=r"found: Suchbegriff, Kampagne, Klicks.*--query-column"):
        rows(path, QUERIES)


def test_plain_text_is_a_document_a_line(save, rows):
    lines = ['"Well, yes", he said', "one\ttab", "Summary, in short", "no comma", "a, b, c"]
    assert rows(save("notes.txt", "\n".join(lines))) == [("", line) for line in lines]


def test_ids_pass_through_as_written(save):
    batch = tables.read_all(save("p.csv", "id,left,right,id\n007,1e5,NA,1.50\n"), PAIRS)
    assert batch.original.to_pylist() == [
        {"id": "007", "left": "1e5", "right": "NA", "id_4": "1.50"}
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-be", "utf-16-le"])
def test_other_encodings_need_the_flag(save, rows, encoding):
    path = save("pairs.csv", "left,right\ncafé,thé\n".encode(encoding))
    with pytest.raises(InputError, match=r"pairs.csv, line \d: .*--encoding"):
        rows(path, PAIRS)
    assert rows(path, PAIRS, encoding=encoding) == [("café", "thé")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text", ["left,right\r\ncafé,thé\r\n", '[{"left": "café", "right": "thé"}]']
)
def test_a_byte_order_mark_names_the_encoding(save, rows, encoding, text):
    assert rows(save("pairs", f"\ufeff{text}".encode(encoding)), PAIRS) == [("café", "thé")]


@pytest.mark.parametrize("options", [{"encoding": "klingon"}, {"delimiter": "::"}, {"format": "x"}])
def test_impossible_options_are_refused(save, rows, options):
    with pytest.raises(SettingsError):
        rows(save("pairs.csv", "left,right\na,b\n"), PAIRS, **options)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"a,b", "2 cells where the table has 3"),
        (b"a,b,1,c", "4 cells where the table has 3"),
        (b'a,"b,1', "quoted cell is not closed"),
        (b"a,b,high", "'high' is not a number"),
        (b"a,b,", "score is missing"),
        (b"Total,,9", "right cell is empty"),
        (b"a,\xe9,1", "not valid UTF-8"),
    ],
)
@pytest.mark.parametrize("size", [100, 1 << 30])
def test_a_bad_row_is_placed_on_its_line_in_any_split(save, row, cause, size):
    good = b'"two\nlines",b,1\n\n' * 20
    path = save("rated.csv", b"# note\nleft,right,score\n" + good + row + b"\n" + good)

    def read(**options):
        splits = tables.plan(path, RATED, ReadOptions(**options), size)
        return [batch for split in splits for batch in split.read()]

    with pytest.raises(InputError, match=f"rated.csv, line 63: .*{cause}"):
        read()
    batches = read(skip_bad_rows=True)
    assert [bad.line for batch in batches for bad in batch.bad_rows] == [63]
    assert sum(len(b.roles) for b in batches) == sum(len(b.original) for b in batches) == 40


def test_a_long_snippet_is_whole_and_one_past_the_limit_is_refused(save, rows):
    long = "word " * 2_000_000
    lines = ["query,snippet", f"a,{long}", "b," + "x" * (MAX_RECORD_BYTES + (5 << 20)), "c,end"]
    path = save("dump.csv.gz", gzip.compress("\n".join(lines).encode(), 1))
    with pytest.raises(InputError, match="line 3: the record is larger than the limit"):
        rows(path)
    assert rows(path, skip_bad_rows=True) == [("a", long), ("c", "end")]


@pytest.mark.parametrize(
    ("start", "filler", "cause"), [(b"", b"aa", "larger than"), (b'"', b"a\n", "not closed")]
)
def test_an_endless_first_record_is_refused_without_reading_it(save, rows, start, filler, cause):
    endless = gzip.compress(filler * (1 << 20)) * 5000
    path = save("dump.csv.gz", gzip.compress(b"query,snippet\na," + start) + endless)
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        rows(path)


def test_a_tsv_cut_off_inside_quotes_is_refused(save, rows):
    with pytest.raises(InputError, match="line 3: a quoted cell is not closed"):
        rows(save("dump.tsv", 'query\tsnippet\na\t"b ""c"""\nd\t"e f'))


def test_batches_of_a_compressed_file_are_small(save):
    path = save(
        "dump.csv.gz", gzip.compress(b"query,snippet\n" + b"q,%s\n" % (b"w" * 999) * 30_000, 1)
    )
    batches = [batch.roles for batch in tables.read(path, DUMP)]
    assert sum(map(len, batches)) == 30_000
    assert max(batch.nbytes for batch in batches) < 5 << 20


def outcome(path, size, **options):
    splits = tables.plan(path, PAIRS, ReadOptions(skip_bad_rows=True, **options), size)
    batches = [batch for split in splits for batch in split.read()]
    found = [tuple(row.values()) for batch in batches for row in batch.roles.to_pylist()]
    return found, [(bad.line, bad.cause) for batch in batches for bad in batch.bad_rows]


CELLS = st.text('ab ,;\t"\n\r#', max_size=6)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 40),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, pairs, sep, quoting, size):
    pairs = [("x", "y"), *(pair for pair in pairs if "".join(pair).strip())]
    path = tmp_path_factory.mktemp("csv") / "pairs.csv"
    path.write_bytes(delimited([("left", "right"), *pairs], delimiter=sep, quoting=quoting))
    assert outcome(str(path), size, quotes=True) == (pairs, [])


@settings(max_examples=300)
@given(
    st.text('aa,,""\n\n\r ', max_size=60),
    st.sampled_from(",\t"),
    st.integers(1, 20),
    st.sampled_from([1, 5, 1000]),
)
def test_malformed_text_reads_the_same_however_it_is_cut(tmp_path_factory, text, sep, size, run_up):
    path = tmp_path_factory.mktemp("csv") / "pairs.csv"
    path.write_bytes(f"left,right\nx,y\n{text}".replace(",", sep).encode())
    # After a short run-up, many guesses at the start of a record are wrong.
    with patch("querysim.tables.formats.base._RUN_UP_BYTES", run_up):
        assert outcome(str(path), size) == outcome(str(path), 1 << 30)
