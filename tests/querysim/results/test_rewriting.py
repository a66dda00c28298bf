import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import querysim
from querysim import pipelines
from querysim.cli.rewrite import rewrite
from querysim.results.rewriting import Rewrite, Rewriter
from querysim.sketches.hashing import fingerprint
from tests.dumps import make_rows, write_dump

AISLES = (
    "toilet seat hinge flush tank basin",
    "wireless router antenna signal modem cable",
    "theater screen projector speaker cinema sound",
    "paint brush roller primer gloss matte",
    "point chisel masonry carbide hammer drill",
    "microwave range burner gas electric cooktop",
    "stove wood pellet chimney way away",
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
    ("hammer drill", "hammerdrill", "spacing", 0.8),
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
    ("typed", "corrected"),
    [
        ("toliet seat", "toilet seat"),
        ('"Toliet"  seat, 2-pack!', '"Toilet"  seat, 2-pack!'),
        ("TOLIET SEAT", "TOILET SEAT"),
        ("wireles projecter", "wireless projector"),
        ("toiletseat", "toilet seat"),
        ("masonarydrill", "masonry drill"),
        ("micro wave", "microwave"),
        ("m odem", "modem"),
        ("cook top", "cooktop"),
        ("strase", "straße"),
        ("piont drill", "point drill"),
        ("ppint brush gloss", "paint brush gloss"),
        ("paoint brush", "paint brush"),
        ("paoint chisel", "point chisel"),
    ],
)
def test_spelling_and_spacing_are_mended_and_nothing_else(rewriter, typed, corrected):
    assert rewriter.rewrite(typed).corrected == corrected


@pytest.mark.parametrize(
    "query",
    [
        "",
        " toilet  seat ",
        "toilets",
        "fireless",
        "heater",
        "rouser",  # The results of two queries hold it.
        "tolet",  # Protected.
        "shirt",
        "creme",
        "TNAK for ToiletSeat",
        "a way",
        "hammer drill",  # The results of the rule for it hold these words as well.
        "toliet2 toliet_seat toliet.txt",
        "toliet@example.com https://example.com/toliet",
        "qwfpgj 猫 🍕",
    ],
)
def test_these_are_left_alone(rewriter, query):
    assert rewriter.rewrite(query) == Rewrite(query, query, "")


@pytest.mark.parametrize(
    ("typed", "rewritten"),
    [
        ("stove", "range"),
        ("gas stove", "gas range"),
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
    reason = "misspelling: mat => matte; misspelling: stvoe => stove; synonym: stove => range"
    assert rewriter.rewrite("mat gas stvoe") == Rewrite(
        "matte gas stove", "matte gas range", reason
    )


@given(st.lists(st.text() | st.sampled_from(["toliet", "wc", "18v", "m odem"])).map(" ".join))
def test_any_text_gives_whole_queries_with_a_reason_if_they_differ(rewriter, query):
    found = rewriter.rewrite(query)
    assert bool(found.corrected.strip()) == bool(found.rewrite.strip()) == bool(query.strip())
    assert bool(found.reason) == (found.rewrite != query)


def test_scoring_reads_a_slip_as_rewrite_does_in_any_batch(shop, tmp_path):
    lefts = ["paoint brush", "paoint chisel", "paoint", "toiletseat", "fireless", "rouser"]
    rights = ["paint brush", "point chisel", "paint", "toilet seat", "wireless", "router"]
    for left in lefts:
        read = [word for it in shop.explain(left, "").left for word in it.read_as]
        assert " ".join(read) == shop.rewrite(left).corrected
    alone = [shop.similarity(*pair) for pair in zip(lefts, rights, strict=True)]
    assert min(alone[:2]) > 0.9 and alone[3] == pytest.approx(1) and max(alone[4:]) < 0.5
    assert shop.score(lefts, rights) == pytest.approx(alone, abs=1e-5)
    pq.write_table(pa.table({"left": lefts, "right": rights}), tmp_path / "pairs.parquet")
    pipelines.score(shop.path, tmp_path / "pairs.parquet", tmp_path / "scored.parquet")
    joined = pq.read_table(tmp_path / "scored.parquet")["similarity"].to_pylist()
    assert joined == pytest.approx(alone, abs=1e-5)


def test_a_serving_copy_rewrites_alike_and_holds_nothing_of_one_query(shop, tmp_path):
    querysim.export_serving(shop.path, tmp_path / "served")
    served = querysim.load(tmp_path / "served")
    for query in "paoint chisel", "rouser", "tolet", "micro wave":
        assert served.rewrite(query) == shop.rewrite(query)
    (file,) = (tmp_path / "served").rglob("speller*")

    def held(word):
        data = file.read_bytes()
        return word.encode() in data, fingerprint(word.encode()).to_bytes(8, "little") in data

    assert (held("rouser"), held("hammet")) == ((False, True), (False, False))


def test_a_speller_without_context_corrects_too(shop, tmp_path):
    pipelines.derive(shop.path, tmp_path / "plain", settings={"vectors.spell_in_context": False})
    found = querysim.load(tmp_path / "plain").rewrite("toliet tolet yamlparser")
    assert found.corrected == "toilet tolet yamlparser"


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
