import json

import pytest
from scipy import stats

import querysim
from querysim.evaluation import read_rated
from tests.rated import write_rated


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
