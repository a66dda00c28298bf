"""Vectors under 64-bit keys: the fitted rows of features, and the results of remembered queries."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from querysim.sketches.arrays import Array, Floats, Ints, Keys, Mask, find

# Rows are stored as 16-bit steps, and no part of one is as large as 4.
_STEP = np.float32(4 / 32767)


@dataclass(frozen=True)
class KeyedRows:
    """Row i is under `keys[i]`, which rise. A serving copy leaves out the `private` ones."""

    keys: Keys
    steps: Array
    private: Mask

    @staticmethod
    def of(keys: Keys, rows: Floats, private: Mask) -> "KeyedRows":
        """Store these `rows`, which are overwritten."""
        rows /= _STEP
        steps = np.rint(rows, out=rows).clip(-32767, 32767, out=rows).astype(np.int16)
        return KeyedRows(keys, steps, private)

    @staticmethod
    def from_arrays(arrays: dict[str, Array]) -> "KeyedRows":
        keys, steps = arrays["keys"], arrays["steps"]
        shape = len(keys), len(steps) // max(len(keys), 1)
        return KeyedRows(keys, steps.reshape(shape), arrays["private"].view(np.bool_))

    def to_arrays(self) -> dict[str, Array]:
        private = self.private.view(np.uint8)
        return {"keys": self.keys, "steps": self.steps.ravel(), "private": private}

    def find(self, keys: Keys, private: bool) -> Ints:
        """The row under each of the `keys`, or -1. A private row is found only if `private`."""
        rows = find(self.keys, keys)
        return rows if private or not len(self.keys) else np.where(self.private[rows], -1, rows)

    def take(self, rows: Array) -> Floats:
        """The vectors in these `rows`."""
        return np.asarray(self.steps.take(rows, axis=0) * _STEP)

    def public(self) -> "KeyedRows":
        """Without the private rows."""
        kept = ~self.private
        return KeyedRows(self.keys[kept], self.steps[kept], self.private[kept])


class Fit(NamedTuple):
    """What a model has learnt of whole queries. Its `private` rows may be there but not in use."""

    features: KeyedRows
    remembered: KeyedRows
    private: bool = True
