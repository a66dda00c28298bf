import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

import querysim
from querysim import pipelines
from querysim.evaluation import is_held_out, read_rated
from tests.dumps import make_rows
from tests.rated import write_rated
from tests.tiny_encoders import write_static


@pytest.fixture
def rated(tmp_path):
    return write_rated(tmp_path / "plain.tsv"), write_rated(tmp_path / "ranked.tsv", 1, True)


def test_correlations_are_scipys_on_the_models_scores(run, model_path, rated):
    with rated[0].open("a") as table:
        table.write("cat\t?\t1\n")
    pairs = read_rated(rated[0])
    scores = [score or 0 for score in querysim.load(model_path).score(pairs.lefts, pairs.rights)]
    report = json.loads(run("evaluate", model_path, *rated, "--json", "-k", 2).stdout)
    plain, ranked = report["sets"]
    assert plain == pytest.approx(
        {
            "name": "plain",
            "pairs": 121,
            "coverage": 120 / 121,
            "spearman": stats.spearmanr(scores, pairs.ratings).statistic,
            "pearson": stats.pearsonr(scores, pairs.ratings).statistic,
            "kendall": stats.kendalltau(scores, pairs.ratings).statistic,
        }
    )
    assert set(ranked) - set(plain) == {"map", "p@2", "ndcg@2"}
    assert report["mean"]["spearman"] == pytest.approx((plain["spearman"] + ranked["spearman"]) / 2)


def test_prints_a_row_for_each_set_and_ranking_metrics_for_grouped_ones(run, rated):
    first, second = run("evaluate", "word-edit", *rated).stdout.split("\n\n")
    assert [line.split()[0] for line in first.splitlines()] == ["set", "plain", "ranked", "mean"]
    assert second.split()[2:4] == ["map", "p@1"]


def test_a_retrieving_baseline_beats_edit_distance_significantly(run, dump, rated):
    flags = "--input", dump, "--against", "word-edit", "--resamples", 199
    heading, _, spearman, *_ = run(
        "evaluate", "sahami-heilman", rated[0], *flags
    ).stdout.splitlines()
    assert heading.split() == ["set", "metric", "value", "interval", "against", "difference", "p"]
    assert (spearman.split()[0], spearman.split()[-1]) == ("spearman", "0.010")


def test_the_retrieving_baseline_asks_for_a_dump(run, rated):
    assert "--input" in run("evaluate", "sahami-heilman", rated[0], code=2).stderr


def test_sweep_takes_its_data_from_flags(run, dump, rated, tmp_path):
    (tmp_path / "one.toml").write_text("resamples = 100")
    flags = "--input", dump, f"--rated=both={rated[0]}", f"--rated=both={rated[1]}"
    done = run("sweep", "one.toml", "-o", "out", *flags, "--set", "context.window=2")
    assert "Times counted: 1" in done.stderr
    lines = (tmp_path / "out/results.csv").read_text().splitlines()
    assert [line.split(",")[3:5] for line in lines[1:]] == [["both", "plain"], ["both", "ranked"]]
    assert "context.window=2" in (tmp_path / "out/report.html").read_text()


def test_held_out_equals_a_model_of_the_other_rows_beside_its_rivals(run, tmp_path):
    rows = [(query, text, query.split()[0]) for query, text in make_rows(400)]
    table = pa.table(list(zip(*rows, strict=True)), ["query", "snippet", "doc"])
    pq.write_table(table, tmp_path / "dump.parquet")
    encoder = write_static(tmp_path / "encoder", {"[UNK]": [0, 1], "cat": [1, 0]})
    flags = "--encoder", encoder, "--resamples", 100
    done = run("evaluate", "dump.parquet", "--held-out", "--json", *flags)
    (report,) = json.loads(done.stdout)["rewrites"]
    ours, letters, pretrained = report["systems"]
    assert 1 > min(ours["ndcg@10"], letters["ndcg@10"]) > 2 * pretrained["ndcg@10"]
    assert letters["lead"]["value"] == pytest.approx(ours["ndcg@10"] - letters["ndcg@10"])

    pq.write_table(table.filter(~is_held_out(row[0] for row in rows)), tmp_path / "log.parquet")
    pipelines.build(tmp_path / "log.parquet", tmp_path / "model")
    pq.write_table(
        pa.table([table["query"], table["doc"]], ["query", "group"]), tmp_path / "g.parquet"
    )
    lines = run("evaluate", "model", "g.parquet", *flags).stdout.splitlines()
    assert lines[0].startswith(f"g: {report['asked']} held-out queries")
    assert lines[2].split()[:2] == ["model", f"{ours['ndcg@10']:.3f}"]
