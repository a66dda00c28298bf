import random

import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import querysim
from querysim import pipelines
from querysim.cli.rewrite import rewrite
from querysim.results.rewriting import Rewrite, Rewriter
from tests.dumps import make_rows, write_dump

AISLES = (
    "toilet seat hinge flush tank basin",
    "wireless router antenna signal modem cable",
    "theater screen projector speaker cinema sound",
    "paint brush roller primer gloss matte",
    "point chisel masonry carbide hammer drill",
    "microwave range burner gas electric cooktop",
    "stove wood pellet chimney flue ash",
    "straße crème t-shirt cotton sleeve linen",
)
# The results hold the first word of each, but too seldom for it to be published.
RARE = [
    ("rouser alarm", "rouser alarm"),
    ("rouser clock", "rouser clock"),
    ("hammet novel", "hammet novel"),
]
RULES = [
    ("stove", "range", "synonym", 0.3),
    ("wc", "toilet", "abbreviation", 0.0),
    ("cable", "modem", "synonym", 0.9),
    ("#v", "# volt", "abbreviation", 0.0),
    ("#x#", "# x #", "spacing", 0.0),
    ("cook top", "cooktop", "spacing", 0.0),
    ("cook", "chef", "synonym", 0.0),
    ("mat", "matte", "misspelling", 0.0),
    ("tolet", "toilet", "misspelling", 0.0),
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    chance, folder = random.Random(0), tmp_path_factory.mktemp("shop")
    rows = make_rows(300) + RARE
    for aisle in AISLES * 40:
        words = chance.sample(aisle.split(), 5)
        rows.append((" ".join(words[:2]), " ".join(words)))
    dump = write_dump(folder / "dump.parquet", rows)
    pipelines.build(dump, folder / "model", settings={"vectors.protected_words": ["Tolet"]})
    return querysim.load(folder / "model")


@pytest.fixture(scope="module")
def rewriter(shop):
    columns = map(list, zip(*RULES, strict=True))
    return Rewriter(shop, pa.table([*columns], ["word", "synonym", "kind", "kept"]))


@pytest.mark.parametrize(
    ("typed", "rewritten"),
    [
        ("stove", "range"),
        ("wood stove", "wood stove"),
        ("stove range", "stove range"),
        ("wood wc", "wood toilet"),
        ("cable", "cable"),
        ("18v drill 2x4.5", "18 volt drill 2 x 4.5"),
    ],
)
def test_the_words_of_the_results_go_into_the_rewrite_only(rewriter, typed, rewritten):
    found = rewriter.rewrite(typed)
    assert (found.corrected, found.rewrite) == (typed, rewritten)


def test_rules_apply_to_the_corrected_query_and_each_change_has_its_reason(rewriter):
    reason = "misspelling: mat => matte; misspelling: stvoe => stove; abbreviation: wc => toilet"
    assert rewriter.rewrite("mat wc stvoe") == Rewrite(
        "matte wc stove", "matte toilet stove", reason
    )


@given(st.lists(st.text() | st.sampled_from(["toliet", "wc", "18v", "m odem"])).map(" ".join))
def test_any_text_gives_whole_queries_with_a_reason_if_they_differ(rewriter, query):
    found = rewriter.rewrite(query)
    assert bool(found.corrected.strip()) == bool(found.rewrite.strip()) == bool(query.strip())
    assert bool(found.reason) == (found.rewrite != query)


def test_the_command_keeps_the_inputs_columns_and_rows(shop, tmp_path):
    (file := tmp_path / "log.csv").write_text("id,query\n07,toliet seat\n08,tank\n09,toliet seat\n")
    mended = "toliet seat\ttoilet seat\ttoilet seat\tmisspelling: toliet => toilet"
    done = CliRunner().invoke(rewrite, [shop.path, "--queries", str(file)])
    assert done.stdout.splitlines() == [
        "id\tquery\tcorrected\trewrite\treason",
        f"07\t{mended}",
        "08\ttank\ttank\ttank\t",
        f"09\t{mended}",
    ]
    assert CliRunner().invoke(rewrite, [shop.path, "toliet seat"]).stdout.endswith(f"{mended}\n")
    assert "either a QUERY" in CliRunner().invoke(rewrite, [shop.path]).stderr
