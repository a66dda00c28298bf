"""Larger batches, for work that costs something for each."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from querysim.tables.batches import Batch


def gather(batches: Iterable[Batch], size: int) -> Iterator[Batch]:
    """Neighbouring batches with the same columns, joined until they hold `size` bytes."""
    held: list[Batch] = []
    total = 0
    for batch in batches:
        if held and (total >= size or batch.roles.schema != held[0].roles.schema):
            yield join(held)
            held, total = [], 0
        held.append(batch)
        total += (batch.roles if batch.original is None else batch.original).nbytes
    if held:
        yield join(held)


def join(batches: Sequence[Batch]) -> Batch:
    """`batches` that have the same columns, as one."""
    originals = [batch.original for batch in batches if batch.original is not None]
    return Batch(
        pa.concat_tables(batch.roles for batch in batches),
        pa.concat_tables(originals) if originals else None,
        [row for batch in batches for row in batch.bad_rows],
    )
