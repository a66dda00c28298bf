import csv
from pathlib import Path

from tests.hardware import build_shop

RELEASED = Path(__file__).parents[1] / "store/released/v1"


def test_a_review_and_a_teams_rules_shape_the_next_file(run, tmp_path):
    build_shop(tmp_path / "model")
    (tmp_path / "ours.txt").write_text("fridge, refrigerator\nmailbox => mail box\n")
    first = run("synonyms", "model", "--review", "may.csv", "--existing", "ours.txt").stdout
    assert "stove => stove, range\n" in first
    assert "fridge" not in first and "mailbox" not in first
    assert "may hold a review" in run("synonyms", "model", "--review", "may.csv", code=2).stderr

    (tmp_path / "may.csv").write_text("accept,word,synonym\nno,stove,range\nyes,wire,cable\n")
    done = run("synonyms", "model", "--from-review", "may.csv")
    assert done.stdout == "wire => wire, cable\ncable => cable, wire\n"
    done = run("synonyms", "model", "--from-review", "may.csv", "--review", "june.csv")
    assert "wire => " in done.stdout and "toliet => " in done.stdout and "stove" not in done.stdout
    with (tmp_path / "june.csv").open(encoding="utf-8-sig") as sheet:
        assert {row["word"] for row in csv.DictReader(sheet) if row["new"] == "no"} == {
            "stove",
            "wire",
        }


def test_a_format_1_model_gives_no_rules_and_says_why(run):
    done = run("synonyms", next(RELEASED.rglob("manifest.json")).parent)
    assert done.stdout == ""
    assert "Build it again" in done.stderr
