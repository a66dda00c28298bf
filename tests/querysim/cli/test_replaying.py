import csv
import json

import pyarrow.parquet as pq
from click.testing import CliRunner

from querysim.cli.replaying import replay
from querysim.evaluation import is_held_out
from tests.hardware import shop_rows


def test_mined_rules_help_and_a_bad_rule_is_named_with_its_queries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(shop_rows(), "shop.parquet")
    queries = shop_rows()["query"].unique().to_pylist()
    held = [it for it, out in zip(queries, is_held_out(queries), strict=True) if out]
    report = json.loads(CliRunner().invoke(replay, ["shop.parquet", "--json"]).stdout)
    assert report["queries"] == len(held)
    plain, ruled = report["searches"]["as typed"], report["searches"]["rules"]
    assert ruled["found"] > plain["found"] and ruled["change"] > 0
    assert report["searches"]["rewrite"]["found"] >= plain["found"]

    victim = next(it for it in held if it.endswith(("range", "refrigerator", "drill")))
    (tmp_path / "ours.txt").write_text(f"{victim} => toilet\n")
    done = CliRunner().invoke(replay, ["shop.parquet", "--rules", "ours.txt", "-o", "rules.csv"])
    assert f"{victim} => toilet: 0 better, 1 worse ({victim})" in done.stdout
    with (tmp_path / "rules.csv").open(encoding="utf-8-sig") as table:
        assert [row["hurt"] for row in csv.DictReader(table)] == [victim]
