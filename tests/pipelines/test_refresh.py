import os
import shutil
import threading
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pytest

import querysim
from querysim import pipelines
from querysim.errors import BusyError, InputError, ModelError, QualityError, SettingsError
from querysim.store.draft import edit
from querysim.tables import ReadOptions
from tests.dumps import TOPICS, make_pairs, make_rows, total_counts, write_dump

update = partial(pipelines.update, settle=0)


@pytest.fixture
def model(model_path, tmp_path):
    return shutil.copytree(model_path, tmp_path / "model")


def night(folder, seed, name=None):
    """A dump with a word that no other has."""
    rows = [(query, f"{text} only{seed}x") for query, text in make_rows(40, seed)]
    return write_dump(folder / (name or f"night{seed}.parquet"), rows)


def names(model):
    return [dump["name"].rpartition("/")[2] for dump in querysim.describe(model)["dumps"]]


def assert_equals_rebuild(model, dumps):
    rebuilt = model.with_name("rebuilt")
    pipelines.build(dumps, rebuilt, overwrite=True)
    assert total_counts(model) == total_counts(rebuilt)
    expected = querysim.load(rebuilt).score(*make_pairs(100))
    assert querysim.load(model).score(*make_pairs(100)) == pytest.approx(expected, abs=1e-4)
    querysim.verify(model)


def test_a_word_that_is_rare_in_each_dump_but_common_in_all_gets_its_vector(model, tmp_path):
    for at, others in enumerate(["cat fur", "dog paws", "puppy vet"]):
        assert "ferret" not in querysim.load(model).words()["word"].to_pylist()
        update(model, write_dump(tmp_path / f"{at}.parquet", [("pets", f"ferret {others}")]))
    loaded = querysim.load(model)
    assert "ferret" in loaded.words()["word"].to_pylist()
    assert loaded.similarity("ferret", "kitten") > loaded.similarity("ferret", "diesel")


def test_a_landing_folder_counts_each_content_once(model, dump, tmp_path):
    landing = tmp_path / "landing"
    fresh = [night(landing, 1), *(night(landing / f"d{n}", n, "part-0.parquet") for n in (2, 3))]
    shutil.copy(dump, landing / "renamed.parquet")
    shutil.copy(fresh[0], landing / "twin.parquet")
    (landing / "README.md").write_text("Dumps land here.")
    (landing / "later.parquet.part").write_text("half")
    summary = update(model, landing)
    assert (len(summary.added), len(summary.known), len(summary.waiting)) == (3, 2, 1)
    assert names(model) == ["dump.parquet", "d2", "d3", "night1.parquet"]
    assert_equals_rebuild(model, [dump, *fresh])


def test_with_nothing_new_no_dump_is_read_and_nothing_is_written(model, tmp_path, monkeypatch):
    night(tmp_path / "landing", 1)
    update(model, tmp_path / "landing")
    manifest = (model / "manifest.json").stat()
    monkeypatch.setattr("querysim.files.open_read", None)
    monkeypatch.setattr("querysim.pipelines.launch.runner.Runner.run", None)
    assert not update(model, tmp_path / "landing").changed
    assert (model / "manifest.json").stat().st_mtime_ns == manifest.st_mtime_ns


def test_a_folder_that_was_built_whole_can_be_a_landing_folder(tmp_path):
    dumps = [night(tmp_path / "landing", at) for at in (1, 2)]
    pipelines.build(tmp_path / "landing", tmp_path / "model")
    dumps.append(night(tmp_path / "landing", 3))
    assert update(tmp_path / "model", tmp_path / "landing").added == [str(dumps[2])]
    assert_equals_rebuild(tmp_path / "model", dumps)
    night(tmp_path / "landing", 9, dumps[0].name)
    with pytest.raises(InputError, match="--add"):
        update(tmp_path / "model", tmp_path / "landing")


@pytest.mark.parametrize("on_change", ["add", "replace"])
def test_new_content_under_a_counted_path_is_never_guessed(model, dump, tmp_path, on_change):
    first = night(tmp_path, 1)
    update(model, export := shutil.copy(first, tmp_path / "export.parquet"))
    night(tmp_path, 2, export.name)
    with pytest.raises(InputError, match=r"--add.*--replace"):
        update(model, export)
    update(model, export, on_change=on_change)
    assert not update(model, export).changed
    assert_equals_rebuild(model, [dump, export, *[first] * (on_change == "add")])


@pytest.mark.parametrize("on_change", ["add", "replace"])
def test_a_part_that_joins_a_counted_folder_counts_once(model, dump, tmp_path, on_change):
    night(tmp_path / "day", 1, "part-0.parquet")
    update(model, tmp_path / "day")
    night(tmp_path / "day", 2, "part-1.parquet")
    update(model, tmp_path / "day", on_change=on_change)
    assert_equals_rebuild(model, [dump, tmp_path / "day"])


def test_a_file_that_is_open_for_writing_waits(model, tmp_path):
    (tmp_path / "landing").mkdir()
    with (tmp_path / "landing/log.csv").open("w") as log:
        print("query,snippet\ncat,cat fur paws", file=log, flush=True)
        assert update(model, tmp_path / "landing").waiting == [log.name]
        with pytest.raises(BusyError, match="still being written"):
            update(model, log.name)
        assert names(model) == ["dump.parquet"]
        print("dog,dog leash vet", file=log)
    assert update(model, tmp_path / "landing").counters["snippets_read"] == 2


def test_a_file_that_grows_while_it_is_counted_is_not_half_counted(model, tmp_path):
    (log := tmp_path / "log.csv").write_text("query,snippet\ncat,cat fur paws\n")

    def append(doing, share):
        if (doing, share) == ("Counting", 1):
            log.write_text(log.read_text() + "dog,dog leash vet\n")

    with pytest.raises(BusyError, match="still being written"):
        update(model, log, progress=append)
    assert names(model) == ["dump.parquet"]


def test_update_waits_for_a_fresh_file_to_settle(model, tmp_path):
    (log := tmp_path / "log.csv").write_text("query,snippet\ncat,cat fur paws\n")
    os.utime(log, (time.time() + 60,) * 2)
    threading.Timer(1, log.write_text, ["query,snippet\ndog,dog leash vet\n"]).start()
    with pytest.raises(BusyError, match="still being written"):
        pipelines.update(model, log, settle=2)


def test_a_forgotten_dump_leaves_no_text_and_does_not_come_back(model, dump, tmp_path):
    def on_disk():
        return any(b"only1x" in path.read_bytes() for path in model.rglob("*") if path.is_file())

    gone = night(tmp_path / "landing", 1)
    update(model, tmp_path / "landing")
    assert on_disk()
    assert pipelines.forget(model, "landing/night1.parquet").removed == [str(gone)]
    assert not on_disk()
    assert_equals_rebuild(model, [dump])
    assert not pipelines.forget(model, gone.name).changed
    gone.rename(gone.with_name("again.parquet"))
    assert len(update(model, tmp_path / "landing", on_change="add").forgotten) == 1
    assert not on_disk()


def test_a_window_slides_by_count_or_by_age(model, tmp_path):
    for days in (40, 10, 20):
        update(model, night(tmp_path, days), date=datetime.now(UTC) - timedelta(days))
    pipelines.forget(model, older_than="30d")
    assert names(model) == ["dump.parquet", "night10.parquet", "night20.parquet"]
    pipelines.forget(model, keep=2)
    assert names(model) == ["dump.parquet", "night10.parquet"]
    with pytest.raises(InputError, match="no dump would be left"):
        pipelines.forget(model, older_than="0s")
    for wrong in ({"dumps": "t10.parquet"}, {"keep": 0}, {"older_than": "3m"}, {}):
        with pytest.raises(SettingsError):
            pipelines.forget(model, **wrong)


def test_an_ambiguous_name_forgets_nothing(model, tmp_path):
    update(model, [night(tmp_path / f"d{n}", n, "log.parquet") for n in (1, 2)])
    with pytest.raises(SettingsError, match="could be any of"):
        pipelines.forget(model, "log.parquet")
    pipelines.forget(model, querysim.describe(model)["dumps"][1]["id"][:12])
    assert querysim.describe(model)["dumps"][1]["name"].endswith("d2/log.parquet")


def test_counts_of_different_settings_or_stemmers_never_mix(model, dump, tmp_path, monkeypatch):
    pipelines.build(dump, tmp_path / "other", settings={"context.window": 1, "sketch.seed": 7})
    with pytest.raises(ModelError, match=r"differ in context\.window, sketch\.seed"):
        pipelines.merge([model, tmp_path / "other"], tmp_path / "both")
    monkeypatch.setattr("Stemmer.version", lambda: "99")
    with pytest.raises(ModelError, match="PyStemmer 99"):
        update(model, night(tmp_path, 1))
    pipelines.build(dump, tmp_path / "other", overwrite=True)
    with pytest.raises(ModelError, match="how text is read"):
        pipelines.merge([model, tmp_path / "other"], tmp_path / "both")


def test_an_update_weighs_rows_as_the_build_did(tmp_path):
    dumps = [
        write_dump(tmp_path / f"{n}.parquet", [(*row, n + 1.5) for row in make_rows(30, n)])
        for n in range(2)
    ]
    options = ReadOptions(columns={"weight": "clicks"})
    pipelines.build(dumps, tmp_path / "both", "thesis", options=options)
    pipelines.build(dumps[0], tmp_path / "model", "thesis", options=options)
    update(tmp_path / "model", dumps[1])
    assert total_counts(tmp_path / "model") == total_counts(tmp_path / "both")


def test_a_second_writer_is_refused_and_a_reader_goes_on(model, tmp_path):
    with edit(str(model)), pytest.raises(BusyError, match="another command"):
        update(model, night(tmp_path, 1))
    reader, expected = querysim.load(model), querysim.load(model).score(*make_pairs(50))
    update(model, night(tmp_path, 1))
    assert reader.score(*make_pairs(50)) == expected
    assert querysim.load(model).score(*make_pairs(50)) != expected


def test_the_check_publishes_only_if_quality_holds(model, tmp_path):
    pets, cars = (TOPICS[topic].split()[4:12] for topic in ("pets", "cars"))
    lines = [f"{a},{b},1" for a in pets for b in pets if a < b]
    lines += [f"{a},{b},0" for a, b in zip(pets, cars, strict=True)]
    (rated := tmp_path / "rated.csv").write_text("\n".join(["left,right,score", *lines]))
    spam = [
        ("", f"{a} {a}x{n % 10} {b} {a}y{n // 10}")
        for a, b in zip(pets, cars, strict=True)
        for n in range(300)
    ]
    before = querysim.describe(model)
    with pytest.raises(QualityError, match="would fall"):
        update(model, write_dump(tmp_path / "spam.parquet", spam), check=rated, max_drop=0.1)
    assert querysim.describe(model) == before
    summary = update(model, night(tmp_path, 1), check=rated, max_drop=0.1)
    assert summary.changed
    assert summary.quality["after"] > 0.5


def test_saved_vectors_stay_comparable_only_with_the_basis_kept(tmp_path):
    model, queries = tmp_path / "model", ["cat fur", "diesel engine", "bread"]
    pipelines.build(night(tmp_path, 1), model, settings={"vectors.dimensions": 8})
    old = querysim.load(model)
    update(model, night(tmp_path, 2), keep_basis=True)
    new = querysim.load(model)
    assert new.space == old.space
    assert new.manifest.revision != old.manifest.revision
    assert np.argmax(new.encode(queries) @ old.encode(queries).T, axis=1).tolist() == [0, 1, 2]
    update(model, night(tmp_path, 3))
    assert querysim.load(model).space != old.space


def test_a_serving_copy_scores_alike_and_holds_no_private_word(model, tmp_path):
    update(model, write_dump(tmp_path / "a.parquet", [("hunter2", "cat s3cr3t fur")] * 5))
    querysim.export_serving(model, serving := tmp_path / "serving")
    # It lacks only what rests on a single search.
    expected = querysim.load(model).score(*make_pairs(50))
    assert querysim.load(serving).score(*make_pairs(50)) == pytest.approx(expected, abs=0.05)
    stored = b"".join(path.read_bytes() for path in serving.rglob("*") if path.is_file())
    assert not any(text in stored for text in (b"hunter2", b"s3cr3t", b"a.parquet", b"PAR1"))
    with pytest.raises(ModelError, match="serving copy"):
        update(serving, night(tmp_path, 1))
    with pytest.raises(ModelError, match="counts would be lost"):
        querysim.export_serving(model, model, overwrite=True)
