"""A model stored by any release opens, whole, in this one.

`released/vN` was written by `python -m tests.querysim.store.test_released` when format N was
current. Never write one again: add the next.
"""

import json
import shutil
import tempfile
from pathlib import Path

import msgspec
import pytest

import querysim
from querysim import pipelines
from querysim.store.manifest import FORMAT_VERSION, Manifest, encode, read_manifest
from querysim.text.tokens import reading
from tests.dumps import make_pairs, make_rows, total_counts, write_dump

RELEASED = Path(__file__).parent / "released"
SETTINGS = {"vectors.dimensions": 16, "run.shards": 2}
VERSIONS = sorted(int(path.stem[1:]) for path in RELEASED.glob("v*.json"))


def test_every_earlier_format_has_its_model():
    assert set(VERSIONS) >= set(range(1, FORMAT_VERSION))


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_model_scores_and_changes(tmp_path, version):
    model = shutil.copytree(RELEASED / f"v{version}", tmp_path / "model")
    lefts, rights, scores = json.loads((RELEASED / f"v{version}.json").read_text())
    querysim.verify(model)
    assert querysim.load(model).score(lefts, rights) == pytest.approx(scores, abs=1e-4)

    pipelines.derive(model, tmp_path / "derived")
    assert querysim.load(tmp_path / "derived").score(lefts, rights) == pytest.approx(
        scores, abs=1e-3
    )

    pipelines.forget(model, "1.parquet", keep_basis=True)
    stored = read_manifest(str(model))
    assert stored.reading.startswith(reading(stored.config.text).split(",")[0])
    pipelines.build(
        write_dump(tmp_path / "0.parquet", make_rows(40)), tmp_path / "new", stored.config
    )
    assert total_counts(model) == total_counts(tmp_path / "new")
    assert stored.format_version == FORMAT_VERSION


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_model_updates_and_merges_as_a_rebuild_would(tmp_path, version):
    model = shutil.copytree(RELEASED / f"v{version}", tmp_path / "model")
    config = read_manifest(str(model)).config
    dumps = [write_dump(tmp_path / f"{n}.parquet", make_rows(40, n)) for n in range(4)]
    pipelines.build(dumps, tmp_path / "all", config)
    pipelines.build(dumps[3], tmp_path / "other", config)
    pipelines.update(model, dumps[2], settle=0)
    pipelines.merge([model, tmp_path / "other"], tmp_path / "merged")
    assert total_counts(tmp_path / "merged") == total_counts(tmp_path / "all")


if __name__ == "__main__":
    target = RELEASED / f"v{FORMAT_VERSION}"
    with tempfile.TemporaryDirectory(prefix="dumps") as folder:
        dumps = [write_dump(Path(folder, f"{n}.parquet"), make_rows(40, n)) for n in range(2)]
        pipelines.build(dumps, target, settings=SETTINGS, date="2027-01-01")
    (target / ".lock").unlink(missing_ok=True)
    # The manifest keeps the dumps' paths, which should say nothing of this machine.
    plain = json.loads((target / "manifest.json").read_text().replace(folder, "/dumps"))
    (target / "manifest.json").write_bytes(encode(msgspec.convert(plain, Manifest)))
    pairs = make_pairs(30)
    target.with_suffix(".json").write_text(
        json.dumps([*pairs, querysim.load(target).score(*pairs)])
    )
