"""One shard of word vectors, mixed with a teacher's, and with rows for words that it lacked."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.learn.lessons import Lessons
from querysim.score.stored import TEACHER_SNIPPETS
from querysim.settings import Config
from querysim.sketches.arrays import Array, Floats, Ints, Keys
from querysim.sketches.neighbourhood import narrowing, rotation
from querysim.sketches.reduction import unit
from querysim.store import vectors
from querysim.store.blobs import Stored
from querysim.store.vectors import STEP, Vectors, by_shard
from querysim.text.spelling import add_spelling
from querysim.text.tokens import Lexicon, WordKeys

# With this much support, the dumps get half of the say that they have with plenty.
_HALF_SAY = 20
# A common word has at least the support that keeps it from being corrected.
_TRUSTED = 10
# A teacher's vector is as sure as this much support would make it, and takes as much spelling.
_TEACHER_SUPPORT = 100


class Tutor:
    """The `stored` lessons, for a model with this `config` and so many `shards` of words."""

    def __init__(self, stored: Stored, config: Config, shards: int) -> None:
        self.lessons = Lessons(stored)
        self._config, self._shard_count = config, shards

    def products(self, shard: int, table: pa.Table) -> Array:
        """This `shard`'s part of what `projection` needs, from its `table` of word vectors."""
        rows, targets, forms = self._words(shard)
        own = Vectors.of(table)
        places = own.match(targets, forms)
        both = np.flatnonzero(np.append(own.forms, np.uint64(0))[places] == forms)
        rows, places = rows[both], places[both]
        theirs = self.lessons.centred_words(rows) * _say(own.support[places])[:, None]
        return np.asarray(theirs.T @ (self._vectors(own, places).astype(np.float64)))

    def projection(self, products: Array) -> Floats:
        """The matrix that takes the teacher's vectors to the model's space.

        It keeps their cosines, and brings each word as near as it can to the dumps' vector of it.
        """
        narrow = narrowing(self.lessons.commonest, self._config.vectors.dimensions)
        return np.asarray(narrow @ rotation(narrow.T @ products), np.float32)

    def teach(self, shard: int, table: pa.Table, projection: Floats, logged: pa.Table) -> pa.Table:
        """This `shard`'s `table` with the teacher's words, taken to its space by `projection`.

        A word that only the teacher knows is used but not listed, so that it is never proposed as
        a synonym or a correction. A model with no words of its own lists those that were
        `logged`, which has the labels of a table of vectors.
        """
        rows, targets, forms = self._words(shard)
        own = Vectors.of(table)
        places = own.match(targets, forms)
        support = np.append(own.support, 0)[places]
        words = [self.lessons.words[row] for row in rows.tolist()]
        theirs = unit(self.lessons.word_meanings(rows) @ projection)
        theirs = add_spelling(theirs, words, targets, np.full(len(rows), _TEACHER_SUPPORT))
        say = ((1 - self._config.teacher.share) * _say(support)).astype(np.float32)[:, None]
        mixed = unit(self._vectors(own, places) * np.sqrt(say) + theirs * np.sqrt(1 - say))

        is_new = np.append(own.forms, np.uint64(0))[places] != forms
        listed = table.take(pa.array(places, mask=is_new))
        if len(logged):
            listed = logged.take(pc.index_in(forms, logged["form"]))
            support = listed["support"].fill_null(0).to_numpy()
        # By Zipf's law, the n-th commonest word is in about one in n snippets.
        usual = np.maximum(TEACHER_SNIPPETS // (rows + 10), _TRUSTED)
        support = np.maximum(support + usual * self.lessons.is_common[rows], 1)
        labels = {"key": targets, "form": forms, "word": listed["word"]}
        labels |= {"snippets": listed["snippets"].fill_null(0), "support": support}
        if "private" in table.column_names:
            labels["private"] = np.zeros(len(rows), np.bool_)
        taught = vectors.table(pa.table(labels), mixed)
        if not len(table):
            return taught.sort_by("key")
        # A taught row takes the place of the dumps' own, and a new one follows those of its stem.
        kept = np.setdiff1d(np.arange(len(table)), places[~is_new])
        order = np.append(kept, np.where(is_new, len(table) + rows, places))
        both = pa.concat_tables([table.take(kept), taught.cast(table.schema)])
        return both.take(np.lexsort((order, both["key"].to_numpy())))

    def _words(self, shard: int) -> tuple[Ints, Keys, Keys]:
        """The rows in `lessons.words` of a `shard`'s words, and their targets and forms."""
        rows, keys = self._by_shard.get(shard, np.zeros(0, np.int64)), self._keys
        # Of several spellings of one form, the first is the commonest.
        rows = np.sort(rows[~keys.stop[rows]])
        rows = np.sort(rows[np.unique(keys.forms[rows], return_index=True)[1]])
        return rows, keys.targets[rows], keys.forms[rows]

    def _vectors(self, own: Vectors, places: Ints) -> Floats:
        """The rows of `own` at `places`, or zeros for -1."""
        found = np.zeros((len(places), self._config.vectors.dimensions), np.float32)
        if (there := places >= 0).any():
            found[there] = own.matrix.take(places[there], axis=0) * STEP  # type: ignore[call-arg,operator]
        return found

    @cached_property
    def _keys(self) -> WordKeys:
        return Lexicon(self._config.text).keys(self.lessons.words)

    @cached_property
    def _by_shard(self) -> dict[int, Ints]:
        return dict(by_shard(self._keys.targets, self._shard_count))


def _say(support: Ints) -> Array:
    return np.asarray(support / (support + _HALF_SAY))
