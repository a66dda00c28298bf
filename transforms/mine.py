"""Mining: from the logged queries to the rules that rewrite them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import pyarrow as pa

from querysim.learn.logged import Logged
from querysim.learn.spellers import commonest
from querysim.results.mining.mined import LEAST_SHARE, stored_rules
from querysim.settings import Config
from querysim.sketches.arrays import Cells
from querysim.store.blobs import Stored
from querysim.store.shards import Scratch, read_table
from querysim.transforms.store import Gather, Gathered
from querysim.transforms.work import Work


@dataclass
class MineRules(beam.PTransform):
    """Logged -> one Table of the accepted rules, in the published words of the stored `vectors`."""

    vectors: Stored
    config: Config
    scratch: Scratch

    def expand(self, logged: beam.PCollection) -> beam.PCollection:
        return logged | beam.Map(_to_arrays) | Gather(self.scratch) | Work(self._mine)

    def _mine(self, gathered: Gathered) -> Iterator[pa.Table]:
        shards = range(len(self.vectors))
        words = commonest(commonest([read_table(self.vectors, shard)]) for shard in shards)
        yield stored_rules(map(_from_arrays, gathered.parts()), words, self.config)


def _to_arrays(logged: Logged) -> dict[str, Any]:
    cells = logged.words.where(logged.words.values >= LEAST_SHARE)
    # Arrow packs booleans into bits, which numpy cannot read in place.
    arrays = vars(logged) | vars(cells) | {"public": logged.public.view("u1")}
    del arrays["words"]
    return arrays


def _from_arrays(arrays: dict[str, Any]) -> Logged:
    cells = Cells(*map(arrays.pop, ("starts", "columns", "values")))
    arrays |= {"public": arrays["public"].view("?"), "words": cells}
    return Logged(**arrays)
