import re

from querysim.evaluation import Rated
from querysim.evaluation.agreement import judge
from querysim.sweeps.plan import read_plan
from querysim.sweeps.report import render

SWEEP = """
resamples = 199
[[experiment]]
name = "Widths"
claim = "Narrow is best."
grid = { sketch.width = [8, 16, 32] }
"""


def test_the_claim_is_not_the_finding_and_the_smallest_p_is_a_bound(tmp_path):
    (tmp_path / "sweep.toml").write_text(SWEEP)
    plan = read_plan(tmp_path / "sweep.toml", ["dump.csv"], {"words": ["rated.csv"]})
    ratings = list(range(1, 41))
    rated = Rated("rated", ["a"] * 40, ["b"] * 40, ratings)
    scores = {8: ratings[::-1], 16: [2, 1, *ratings[2:]], 32: ratings}
    results = {
        run: {
            "words": [
                judge(scores[run.config.sketch.width], rated, resamples=199, resampled=["spearman"])
            ]
        }
        for run in plan.runs
    }
    text = " ".join(re.sub("<[^>]*>", " ", render(plan, results)["report.html"]).split())
    assert re.search("claim under test.*: Narrow is best. Found on words: .* is width=32,", text)
    assert "0.05: 1 of 2." in text
    assert re.findall(r"≤ 0\.\d+", text) == ["≤ 0.010"]
