"""Which encoder a model's teacher is, and whether it is still the same."""

from contextlib import suppress
from pathlib import Path

from querysim.errors import ModelError
from querysim.neural.pretrained import SentenceEncoder
from querysim.store.manifest import Teacher


def appoint(name: str) -> Teacher:
    """The record of the encoder `name`, a folder or a hub name. It fails if that cannot run."""
    # A scheduler may run the next update from another folder.
    name = str(Path(name).absolute()) if Path(name).is_dir() else name
    return Teacher(name, SentenceEncoder(name).files.checksum())


def load_teacher(teacher: Teacher, threads: int = 0) -> SentenceEncoder:
    """The encoder that `teacher` records, on so many `threads`. It must not have changed."""
    advice = "Put it back, or run `querysim derive` with --teacher ENCODER or --teacher none."
    # A copy in the local cache needs no network, and stays as it was when the hub's copy changes.
    with suppress(ModelError):
        encoder = SentenceEncoder(teacher.name, threads, download=False)
        if encoder.files.checksum() == teacher.checksum:
            return encoder
    try:
        encoder = SentenceEncoder(teacher.name, threads)
    except ModelError as error:
        raise ModelError(f"the model's teacher is missing: {error}\n{advice}") from None
    if encoder.files.checksum() != teacher.checksum:
        raise ModelError(f"the files of the model's teacher {teacher.name} have changed. {advice}")
    return encoder
