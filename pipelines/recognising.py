"""The job that tells what a file is, by hashing its content."""

from collections.abc import Sequence

from querysim import tables
from querysim.dumps import arrivals
from querysim.pipelines.launch.runner import Runner
from querysim.store.draft import Draft
from querysim.store.manifest import digest
from querysim.transforms.read import STRETCH_BYTES, Hashed, HashFiles
from querysim.transforms.work import Spread


def hash_files(dumps: Sequence[tables.Dump], draft: Draft, runner: Runner) -> dict[str, str]:
    """From the stamp of each file to the hash of its content."""
    found = {file.path: file for dump in dumps for file in dump.files}
    stretches = [
        (file.path, offset)
        for file in found.values()
        for offset in range(0, max(file.size, 1), STRETCH_BYTES)
    ]
    if not stretches:
        return {}
    hashed = runner.run(
        lambda root: root | Spread(stretches) | HashFiles(),
        Hashed,
        draft.at(draft.new("scratch")),
        doing="Recognising",
        steps=len(stretches),
    )
    digests: dict[str, list[str]] = {}
    for stretch in sorted(hashed, key=lambda stretch: stretch.offset):
        digests.setdefault(stretch.path, []).append(stretch.digest)
    return {arrivals.stamp(file): digest(digests[path]) for path, file in found.items()}
