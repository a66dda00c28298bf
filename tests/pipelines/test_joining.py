"""A log of ids with its catalogue counts as the same rows would, had they been joined by hand."""

import json
import random
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import querysim
from querysim import pipelines
from querysim.dumps.clicks import ACTION_WEIGHTS
from querysim.dumps.layouts import kind_of
from querysim.dumps.remembered import Remembered
from querysim.dumps.units import Unit
from querysim.errors import InputError, ModelError
from querysim.tables import ReadOptions, find_dumps
from tests.dumps import make_rows, total_counts

update = partial(pipelines.update, "model", settle=0)
PRODUCTS = {f"p{n}": f"{text} only{n}x" for n, (_, text) in enumerate(make_rows(40))}
QUERIES = [query for query, _ in make_rows(15, seed=1)]


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("querysim.dumps.arrivals._open_for_writing", set)


def save(path, header, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pyarrow.csv.write_csv(pa.table([*map(list, zip(*rows, strict=True))], header.split()), path)
    return path


def catalogue(products=PRODUCTS, path="products.csv"):
    return save(path, "sku title", products.items())


def clicks(seed, ids=(*PRODUCTS, "gone")):
    chance = random.Random(seed)
    return [(chance.choice(QUERIES), chance.choice(ids), chance.randint(1, 3)) for _ in range(40)]


def assert_counts_as(logs, products=PRODUCTS, options=None):
    """The oracle: a dump for each log, joined here, and one of the products that nobody clicked."""
    tables = [[(q, products[id_], n) for q, id_, n in log if id_ in products] for log in logs]
    clicked = {id_ for log in logs for _, id_, _ in log}
    tables.append([("", text, 1) for id_, text in products.items() if id_ not in clicked])
    weight = options.columns["weight"] if options else "n"
    dumps = [
        save(f"oracle{n}.csv", f"query snippet {weight}", it) for n, it in enumerate(tables) if it
    ]
    config = querysim.load("model").config
    pipelines.build(
        dumps,
        "oracle",
        config,
        {"context.weight_scale": config.context.weight_scale},
        options=options,
        overwrite=True,
    )
    assert total_counts("model") == total_counts("oracle")
    querysim.verify("model")


@pytest.mark.parametrize("run_bytes", [300, 1 << 20])
def test_a_joined_build_equals_that_of_rows_joined_beforehand(monkeypatch, run_bytes):
    monkeypatch.setattr("querysim.transforms.join.RUN_BYTES", run_bytes)
    log = clicks(1) + [("cat fur", id_, 2) for id_ in PRODUCTS] + [("cat fur", "p1", 1)] * 99
    options = ReadOptions(columns={"weight": "clicks"})
    save("clicks.csv", "query product_id clicks", [*log, ("no click", "NULL", 0), ("a", "gone", 1)])
    summary = pipelines.build("clicks.csv", "model", catalogue=catalogue(), options=options)
    assert summary.counters["unmatched_ids"] == 1 + sum(id_ == "gone" for _, id_, _ in log)
    assert summary.counters["clicks_without_id"] == 1
    assert_counts_as([log], options=options)


def test_updates_forgetting_and_a_new_catalogue_stay_exact_without_the_old_files():
    logs = [clicks(seed) for seed in range(3)]
    paths = [save(f"landing/{n}.csv", "query sku position", log) for n, log in enumerate(logs)]
    pipelines.build(paths[0], "model", catalogue=catalogue(path="landing/products.csv"))
    assert len(update("landing").added) == 2
    assert not update("landing").changed
    assert_counts_as(logs)

    Path(paths[1]).unlink()
    products = {**PRODUCTS, "p1": "cheese soup", "gone": "diesel truck", "new": "oven parser"}
    del products["p2"]
    catalogue(products, "landing/products.csv")
    update("landing")
    Path("landing/products.csv").unlink()
    pipelines.forget("model", keep=2)
    assert_counts_as(logs[1:], products)
    with pytest.raises(ModelError, match="catalogue cannot be forgotten"):
        pipelines.forget("model", "products.csv")


def test_only_the_logs_whose_products_changed_are_counted_again():
    logs = [clicks(1, ["p1", "p2"]), clicks(2, ["p3", "p4"])]
    paths = [save(f"{n}.csv", "query sku position", log) for n, log in enumerate(logs)]
    pipelines.build(paths, "model", catalogue=catalogue())
    summary = update(catalogue=catalogue(PRODUCTS | {"p3": "bread oven"}, "new.csv"))
    assert (
        summary.counters["snippets_read"] == len(logs[1]) + summary.counters["products_unclicked"]
    )


def test_models_merge_if_they_have_the_same_catalogue():
    logs = [clicks(1), clicks(2)]
    for name, log in zip("ab", logs, strict=True):
        pipelines.build(save(f"{name}.csv", "query sku position", log), name, catalogue=catalogue())
    pipelines.merge(["a", "b"], "model")
    assert_counts_as(logs)
    pipelines.update("b", catalogue=catalogue(PRODUCTS | {"p1": "soup"}), settle=0)
    with pytest.raises(ModelError, match="different catalogues"):
        pipelines.merge(["a", "b"], "other")


def test_id_columns_can_be_named_and_are_remembered(run):
    save("products.csv", "id ref title", [(n, *it) for n, it in enumerate(PRODUCTS.items())])
    for n in range(2):
        save(f"{n}.csv", "query chosen id", clicks(n))
    flags = ["--catalogue", "products.csv", "--id-column", "chosen"]
    with pytest.raises(InputError, match=r"only 0 of 40 clicks.*--catalogue-id-column"):
        options = ReadOptions(columns={"id": "chosen"})
        pipelines.build("0.csv", "model", catalogue="products.csv", options=options)
    told = run("build", "0.csv", "-o", "model", *flags, "--catalogue-id-column", "ref").stderr
    assert "whose id is not in the catalogue" in told
    update("1.csv")
    assert_counts_as([clicks(0), clicks(1)])
    # A dump's own flags leave the catalogue alone, and hold for the next dump like it.
    dumps = [save(f"d/{n}.csv", "query shown id", [("cat", "cat fur", n)]) for n in range(2)]
    options = ReadOptions(columns={"id": "none", "snippet": "shown"}, encoding="cp1252")
    assert update(dumps[0], options=options).counters["snippets_read"] == 1
    assert update(dumps[1]).counters["snippets_read"] == 1


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("query,snippet\ncat,cat fur", "dump"),
        ("query,snippet,sku\ncat,cat fur,p1", "clicks"),
        ("cat fur,p1\ndog vet,p2", "clicks"),
        ("p1\np2", "dump"),
        ("query_id,user_query,action_name,product_id\n7,cat,click,p1", "clicks"),
        ("_id,query_id,user_query\na,7,cat", "ubi-queries"),
        ("_id,query_id,user_query,action_name\na,7,cat,hover", "ubi-events"),
        ("user_query,action_name,event_attributes.object.object_id\ncat,click,p1", "ubi-events"),
    ],
)
def test_a_table_shows_its_kind_by_its_columns(text, kind):
    Path("table.csv").write_text(text)
    unit = Unit(find_dumps(["table.csv"])[0], "dump", {}, {}, {})
    assert kind_of(unit, Remembered((), None)) == kind


def test_kept_rows_hold_nothing_private_and_damage_to_them_is_found():
    products = PRODUCTS | {"p1": "cat fur call (202) 555-0177 or vet@example.org diesel truck"}
    log = [*clicks(1), ("cat 2025550199", "p1", 1)]
    frame = pyarrow.csv.read_csv(catalogue(products))
    pipelines.build(save("0.csv", "query sku position", log), "model", catalogue=frame)
    assert_counts_as([log], products)
    runs = list(Path("model").glob("counts/*/*x*.parquet"))
    tables = map(pq.read_table, runs)
    kept = str([it["text" if "text" in it.column_names else "query"].to_pylist() for it in tables])
    assert "diesel truck" in kept
    assert not any(secret in kept for secret in ("0177", "0199", "example"))
    for run in runs:
        data = bytearray(run.read_bytes())
        data[100] ^= 1
        run.write_bytes(data)
    with pytest.raises(ModelError, match="damaged"):
        update(save("1.csv", "query sku position", clicks(2)))


def ubi(path, records):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def test_ubi_events_meet_their_queries_in_any_file():
    chance = random.Random(0)
    asked = {f"q{n}": query for n, query in enumerate(QUERIES)}
    queries = [
        {"_id": key, "query_id": key, "user_query": query, "query": '{"size": 10}'}
        for key, query in asked.items()
    ]
    actions = [*ACTION_WEIGHTS, "hover", "add_to_cart"]
    happened = [[chance.choice([*it]) for it in (asked, PRODUCTS, actions)] for _ in range(120)]
    events = [{"action_name": "page_exit", "query_id": "q1"}] + [
        {"action_name": action, "query_id": key}
        | {"event_attributes": {"object": {"object_id": id_}, "position": {"ordinal": 1}}}
        for key, id_, action in happened
    ]

    def assert_holds(known):
        rows = [(asked[q], id_, ACTION_WEIGHTS.get(it)) for q, id_, it in happened if q in known]
        assert_counts_as([[it for it in rows if it[2]]], options=ReadOptions({"weight": "score"}))

    with pytest.raises(InputError, match="query_id among the UBI queries"):
        pipelines.build(ubi("ubi/b.jsonl", events), "model", catalogue=catalogue())
    ubi("ubi/a.jsonl", queries[:10])
    counters = pipelines.build("ubi", "model", catalogue="products.csv").counters
    assert counters["events_ignored"] == 1 + sum(it not in ACTION_WEIGHTS for *_, it in happened)
    assert counters["events_without_query"]
    update(ubi("ubi/c.jsonl", queries[8:]))
    assert_holds(asked)
    pipelines.forget("model", "a.jsonl")
    assert_holds([*asked][8:])
