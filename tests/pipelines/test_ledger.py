"""Whatever was added, shared, moved or forgotten, a model equals a rebuild from what remains."""

import bz2
import gzip
import json
import os
import random
import shutil
from functools import partial
from pathlib import Path

import pyarrow.csv
import pytest

import querysim
from querysim import pipelines
from querysim.errors import InputError, SettingsError
from querysim.store.manifest import checksum, digest, read_manifest
from querysim.tables import ReadOptions
from tests.dumps import make_pairs, make_rows, total_counts

update = partial(pipelines.update, "model", settle=0)
forget = partial(pipelines.forget, "model")


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Listing every process's open files is slow, and has its own test.
    monkeypatch.setattr("querysim.dumps.arrivals._open_for_writing", set)


def write(path, seed, bots=30):
    """A dump with a word of its own, and copies of a row that all dumps have."""
    rows = [(query, f"{text} only{seed}x") for query, text in make_rows(20, seed)]
    rows += [("cat fur", "cat fur diesel bread")] * bots
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("query,snippet\n" + "".join(f"{q},{text}\n" for q, text in rows))
    return path


def compress(path, module=gzip, ending=".gz"):
    Path(f"{path}{ending}").write_bytes(module.compress(Path(path).read_bytes()))
    Path(path).unlink()


def names():
    return [os.path.relpath(dump["name"]) for dump in querysim.describe("model")["dumps"]]


def assert_holds(*inputs, **arguments):
    pipelines.build(inputs, "rebuilt", overwrite=True, **arguments)
    assert total_counts("model") == total_counts("rebuilt")
    assert querysim.describe("model")["stats"] == querysim.describe("rebuilt")["stats"]
    querysim.verify("model")


def twice(command):
    """Run a command, and again, which must change nothing."""
    summary, stored = command(), Path("model/manifest.json").read_bytes()
    assert not command().changed
    assert Path("model/manifest.json").read_bytes() == stored
    return summary


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_changes_equals_a_rebuild(seed):
    """Folders grow, nest, share files and are compressed. The oracle is a set of paths."""
    chance, numbers = random.Random(seed), iter(range(100, 999))
    folders = ["eu", "us", "eu/north", "eu/north/far", "us/parts"]

    def units(folder):
        found = (str(it).removesuffix(".gz") for it in Path(folder).rglob("*.csv*"))
        return {"us/parts" if "/parts/" in it else it for it in found}

    def on_disk(paths):
        return [it if Path(it).exists() else f"{it}.gz" for it in sorted(paths)]

    def grow(folder):
        if folder == "us/parts":
            write(f"{folder}/part-{(number := next(numbers))}.csv", number)
        else:  # There are few contents, so that folders share them.
            write(f"{folder}/{next(numbers)}.csv", chance.randrange(6))

    for folder in folders * 2:
        grow(folder)
    pipelines.build([write("base.csv", 99), "eu"], "model")
    held = units("eu")
    for step in chance.sample(
        ["update", "update", "forget", "forget", "merge", "compress"] * 2, 10
    ):
        folder, shards = chance.choice(folders), {"run.shards": chance.choice([1, 2])}
        if step == "update":
            grow(folder)
            twice(partial(update, folder, shards, restore=True))
            held |= units(folder)
        elif step == "merge":
            pipelines.build(folder, "other", settings=shards, overwrite=True)
            pipelines.merge(chance.sample(["model", "other"], 2), "model", overwrite=True)
            held |= units(folder)
        elif step == "compress":
            for path in list(Path(folder).rglob("*.csv")):
                compress(path)
            assert not update([*on_disk(held), "base.csv"]).changed
        elif held:
            name = chance.choice([*sorted(held), *(it for it in folders if held & units(it))])
            twice(partial(forget, name, shards))
            held = {it for it in held if not f"{it}/".startswith(f"{name}/")}
    assert_holds("base.csv", *on_disk(held))
    expected = querysim.load("rebuilt").score(*make_pairs(100))
    assert querysim.load("model").score(*make_pairs(100)) == pytest.approx(expected, abs=1e-4)


def test_a_whole_path_never_stands_for_the_ending_of_another():
    pipelines.build([write("export.csv", 1), write("archive/export.csv", 2)], "model")
    assert twice(partial(forget, "export.csv")).removed == [str(Path("export.csv").absolute())]
    assert names() == ["archive/export.csv"]
    with pytest.raises(SettingsError, match="cannot be empty"):
        forget("")


def test_a_folder_is_forgotten_with_all_that_joined_it_but_not_what_others_share():
    for path, seed in {"eu/a.csv": 1, "eu/both.csv": 2, "us/both.csv": 2, "us/b.csv": 3}.items():
        write(path, seed)
    Path("us/empty.csv").write_text("")
    assert pipelines.build(["eu", "us"], "model").counters["snippets_read"] == 3 * 50
    write("eu/later.csv", 4), write("eu/deep/er/c.csv", 5)
    update("eu")
    assert "us/both.csv has the same content" in twice(partial(forget, "eu")).notes[0]
    assert_holds("us")
    assert b"/eu" not in Path("model/manifest.json").read_bytes()
    assert len(update("eu").forgotten) == 4
    update(write("base.csv", 9))
    forget("us")
    assert_holds("base.csv")


@pytest.mark.parametrize("first", ["eu", "us"])
@pytest.mark.parametrize("seeds", [(2, 3), (1, 2, 3)])
def test_folders_of_parts_may_share_some(first, seeds):
    for folder, own in {"eu": (1, 2), "us": seeds}.items():
        for seed in own:
            write(f"{folder}/part-{seed}.csv", seed)
    assert pipelines.build(["eu", "us"], "model").counters["snippets_read"] == 3 * 50
    forget(first)
    assert_holds(*{"eu", "us"} - {first})


def test_a_folder_of_parts_is_counted_again_whole():
    pipelines.build(Path(write("day/part-0.csv", 1)).parent, "model")
    write("day/part-1.csv", 2)
    assert twice(partial(update, "day")).counters["snippets_read"] == 2 * 50
    assert_holds("day")
    with pytest.raises(SettingsError, match="as a part of"):
        forget("day/part-0.csv")
    Path("day/part-0.csv").unlink()
    assert not update("day").changed
    twice(partial(update, "day", on_change="replace"))
    assert_holds("day")


def test_a_folder_whose_file_was_swapped_is_replaced_as_one_dump():
    write("landing/day/a.csv", 1), write("landing/day/b.csv", 2)
    pipelines.build("landing/day", "model")
    Path("landing/day/b.csv").unlink()
    write("landing/day/fixed.csv", 3)
    with pytest.raises(InputError, match="--replace"):
        update("landing")
    twice(partial(update, "landing", on_change="replace"))
    assert names() == ["landing/day"]
    assert_holds("landing")


def test_a_dump_stays_the_same_when_it_is_compressed_or_moved():
    pipelines.build([write(f"landing/{n}.csv", n) for n in range(4)], "model")
    forget("0.csv")
    for n, way in enumerate([(gzip, ".gz"), (bz2, ".bz2"), (gzip, ".gz")]):
        compress(f"landing/{n}.csv", *way)
    Path("landing/3.csv").rename("landing/three.csv")
    summary = update("landing")
    assert (summary.changed, len(summary.known), len(summary.forgotten)) == (False, 3, 1)
    forget(["landing/1.csv", "three.csv"])
    assert_holds("landing/2.csv.gz")


def as_format_1(forgotten):
    """Rewrite the manifest as format 1 would have it, which hashed compressed files as stored."""
    manifest, plain = read_manifest("model"), json.loads(Path("model/manifest.json").read_text())
    for entry, stored in zip(manifest.dumps, plain["dumps"], strict=True):
        [place] = stored.pop("places")
        stored |= {"id": entry.id, "paths": [place["path"]], "date": place["date"]}
        stored |= {"contents": list(entry.old_hashes or entry.contents), "files": [place["path"]]}
    plain |= {"format_version": 1, "seen": {}}
    contents = [digest([checksum(Path(forgotten).read_bytes())])]
    plain["forgotten"] = [stored | {"paths": [forgotten], "contents": contents, "parts": []}]
    del plain["checksum"]
    Path("model/manifest.json").write_text(json.dumps(plain | {"checksum": digest(plain)}))


def test_format_1_knows_its_compressed_files_again():
    for n in range(2):
        compress(write(f"landing/{n}.csv", n))
    pipelines.build("landing/*", "model")
    shutil.copytree("model", "new")
    compress(write("landing/private.csv", 2))
    as_format_1(forgotten="landing/private.csv.gz")
    pipelines.merge(["model", "new"], "both")
    assert total_counts("both") == total_counts("new")
    assert not update("landing").changed
    assert b"private.csv" not in Path("model/manifest.json").read_bytes()
    Path("landing/0.csv").write_bytes(gzip.decompress(Path("landing/0.csv.gz").read_bytes()))
    assert not update("landing").changed


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ({"day-10": 0, "day-8": 0, "day-9": 0}, ["day-10", "day-9"]),
        ({"2026-02-01": 1, "2026-01-30": 3, "2026-01-31": 2}, ["2026-02-01", "2026-01-31"]),
        ({"fri": 9000, "thu": 5000, "wed": 1000}, ["fri", "thu"]),
        ({"fri": 1, "thu": 2, "wed": 3}, None),
        ({"01.02": 9000, "30.01": 1000, "31.01": 5000}, None),
    ],
)
def test_keep_orders_dumps_of_one_date_by_what_is_sure_or_refuses(written, left):
    for seed, (name, second) in enumerate(written.items()):
        os.utime(write(f"{name}.csv", seed), (second, second))
    pipelines.build([f"{name}.csv" for name in written], "model")
    if left:
        twice(partial(forget, keep=2))
        assert names() == [f"{name}.csv" for name in left]
    else:
        with pytest.raises(SettingsError, match="cannot tell"):
            forget(keep=2)


def test_replace_undoes_a_mistake_but_brings_back_nothing_that_was_forgotten():
    pipelines.build([write("base.csv", 9), write("export.csv", 1)], "model")
    for seed in (2, 1):
        assert twice(partial(update, write("export.csv", seed), on_change="replace")).changed
    assert_holds("base.csv", "export.csv")
    update(write("export.csv", 3), on_change="add")
    twice(partial(forget, querysim.describe("model")["dumps"][-1]["id"][:8]))
    assert update("export.csv", on_change="replace").forgotten


def test_an_edit_that_keeps_size_and_time_is_seen():
    pipelines.build(path := Path(write("export.csv", 1)), "model")
    before = path.stat()
    path.write_text(path.read_text().replace("diesel", "garage"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match="--replace"):
        update(path)
    update(path, on_change="replace")
    assert_holds(path)


def test_a_model_remembers_how_its_dumps_were_read():
    for n, encoding in enumerate(["cp1252", "cp1252", "utf-8"]):
        lines = [f"{query},{text} café,secret {text}\n" for query, text in make_rows(20, n)]
        Path(f"{n}.csv").write_text("".join(["query,shown,body\n", *lines]), encoding)
    shown = ReadOptions(columns={"snippet": "shown"}, encoding="cp1252")
    pipelines.build("0.csv", "model", options=shown)
    assert "--snippet-column shown --encoding cp1252" in update("1.csv").notes[0]
    assert_holds("0.csv", "1.csv", options=shown)
    update("2.csv")
    words = {word for _, word in total_counts("model")}
    assert "secret" not in words
    assert len([word for word in words if word.startswith("caf")]) == 1
    with pytest.raises(InputError, match="reads dumps with --snippet-column shown"):
        update(write("plain.csv", 1))

    forget("2.csv")
    body = ReadOptions(columns={"snippet": "body"}, encoding="cp1252")
    assert "--replace counts it again" in update("0.csv", options=body).notes[0]
    twice(partial(update, ["0.csv", "1.csv"], options=body, on_change="replace"))
    assert_holds("0.csv", "1.csv", options=body)


def test_forget_says_when_a_store_keeps_old_versions(monkeypatch):
    pipelines.build([write("a.csv", 1), write("b.csv", 2)], "model")

    def refuse(folder):
        assert not any(b"only2x" in it.read_bytes() for it in Path(folder).rglob("*.parquet"))
        return "deleted files stay recoverable."

    monkeypatch.setattr("querysim.files.erase_versions", refuse)
    assert forget("b.csv").notes == ["deleted files stay recoverable."]


def test_data_frames_are_dumps():
    frames = [pyarrow.csv.read_csv(write(f"{n}.csv", n)) for n in range(2)]
    pipelines.build(frames[0], "model")
    [name] = twice(partial(update, frames[1])).added
    assert_holds("0.csv", "1.csv")
    forget(name)
    assert_holds("0.csv")
