"""The topic of each cluster: the phrase that its queries share, correctly spelt.

A phrase scores by how many of a cluster's queries hold it, and by how much rarer it is in the whole
log. This is the pointwise KL divergence of Tomokiyo and Hurst, "A Language Model Approach to
Keyphrase Extraction" (2003), with a bonus for length.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.results.rewriting import Rewriter
from querysim.score.vector_model import VectorModel
from querysim.sketches.arrays import Array, Ints, Mask, Ragged, ranges, runs, starts_of
from querysim.sketches.hashing import scramble
from querysim.text.tokens import Lexicon, WordKeys

# What a phrase of one to four words is worth, all else being equal.
_WORTH = (1, 3, 4, 4.5)
# The share of a cluster's queries from which a phrase of several words may speak for it.
_MOST = 0.4
# What is left of a word's worth once a larger cluster has it as its topic.
_TAKEN = 0.1
# A word that the log has this many times as often as its correction is taken to be right.
_JARGON = 3
_AROUND_WORDS = "\"'“”„‘’«»()[]{}<>,.;:!?¿¡-–—=*"


def name_topics(
    model: VectorModel, texts: pa.Array, groups: Ints, weights: Array, labels: pa.Array
) -> pa.Array:
    """A topic for each of `labels`. Where no phrase is shared, it is the label, correctly spelt.

    `labels` come largest first. `texts` are different queries. `groups` holds the place in `labels`
    of each one's cluster, and `weights` how much it was searched.
    """
    both = pa.concat_arrays([texts, labels.cast(texts.type)])
    model = getattr(model, "model", model)  # A blend spells as its own model does.
    queries, words = _spelt_words(model, both, len(texts))
    keys = Lexicon(model.config.text).keys(words.to_pylist())
    firsts, lengths = queries.starts[len(texts) : -1].copy(), queries.lengths[len(texts) :]
    # A much searched query has more say in the name, but cannot outvote a whole cluster.
    votes = 1 + np.log1p(np.maximum(weights, 0))
    # Phrases are matched without stop words, and shown with those that lie inside them.
    logged = Ragged(queries.starts[: len(texts) + 1], queries.items[: queries.starts[len(texts)]])
    telling = ~keys.stop[logged.items]
    members, positions, best = logged.where(telling), np.flatnonzero(telling), np.zeros(len(labels))
    # "x" or "1/2" alone is no topic.
    lettered = np.asarray(pc.match_substring_regex(words, r"\pL\pM*\pL|\p{Lo}"))
    for length in range(len(_WORTH), 0, -1):
        named, places, scores = _shared(
            members, keys, lettered | (length > 1), groups, votes, length
        )
        if length == 1:
            # Of several clusters about a "door", all but the largest had better say which kind.
            first = np.unique(keys.contexts[members.items[places]], return_index=True)[1]
            scores *= np.where(np.isin(np.arange(len(named)), first), 1, _TAKEN)
        better = scores > best[named]
        named, places = named[better], places[better]
        best[named], firsts[named] = scores[better], positions[places]
        lengths[named] = positions[places + length - 1] - positions[places] + 1
    chosen = words.take(queries.items[ranges(firsts, lengths)]).cast(pa.string())
    topics = pc.binary_join(pa.LargeListArray.from_arrays(starts_of(lengths), chosen), " ")
    return pc.if_else(lengths > 0, topics, labels.cast(pa.string()))


def _spelt_words(model: VectorModel, texts: pa.Array, count: int) -> tuple[Ragged, pa.Array]:
    """Each text's words, corrected, as numbers into an array of the different words.

    The first `count` texts are the log's queries.
    """
    queries, typed = _words(texts)
    listed, rewrite = typed.to_pylist(), Rewriter(model).rewrite
    meant = [rewrite(word).corrected for word in listed]
    # The model may not know the log's own jargon. So a word stays if several queries have it, and
    # far fewer have its correction.
    counts = np.bincount(queries.items[: queries.starts[count]], minlength=len(listed))
    uses = dict(zip(listed, counts.tolist(), strict=True))
    for at, word in enumerate(listed):
        if uses[word] > max(1, _JARGON * min(uses.get(it, 0) for it in meant[at].split(" "))):
            meant[at] = word
    pieces, words = _words(pa.array(meant, pa.large_string()))
    return queries.expand(pieces), words


def _words(texts: pa.Array) -> tuple[Ragged, pa.Array]:
    """Words as they are written, "1/2" and "node.js" too, since a topic is for people to read."""
    lists = pc.utf8_split_whitespace(pc.utf8_lower(texts))
    words = pc.utf8_trim(lists.flatten(), _AROUND_WORDS)
    filled = np.flatnonzero(pc.not_equal(words, ""))
    numbered = words.take(filled).dictionary_encode()
    starts = np.searchsorted(filled, lists.offsets.to_numpy())
    return Ragged(starts, numbered.indices.to_numpy()), numbered.dictionary


def _shared(
    queries: Ragged, keys: WordKeys, leading: Mask, groups: Ints, votes: Array, length: int
) -> tuple[Ints, Ints, Array]:
    """The clusters that have a phrase of `length` words in two queries or more, where in
    `queries.items` the commonest form of the best such phrase starts, and its score.

    Only the words that `leading` marks may begin a phrase.
    """
    owners, words = queries.owners(), queries.items
    places = np.flatnonzero(np.arange(len(words)) + length <= queries.starts[owners + 1])
    places = places[leading[words[places]]]
    stems = forms = np.zeros(len(places), np.uint64)
    for offset in range(length):
        # A sum, so that "json diff" and "diff json" count as one phrase.
        stems = stems + scramble(keys.contexts[words[places + offset]])
        forms = scramble(forms ^ keys.forms[words[places + offset]])
    once = np.unique(stems ^ scramble(owners[places]), return_index=True)[1]
    places, stems, forms = places[once], stems[once], forms[once]
    clusters, cast = groups[owners[places]], votes[owners[places]]

    def total(kinds: Array, values: Array) -> Array:
        which = np.unique(kinds, return_inverse=True)[1]
        return np.asarray(np.bincount(which, values)[which])

    own = scramble(clusters)
    share = total(stems ^ own, cast) / np.bincount(groups, votes)[clusters]
    # The 1 keeps a score positive in a log of one cluster, where no phrase stands out.
    rarity = np.log(1 + share * votes.sum() / total(stems, cast))
    # A long phrase says more, but one that few of the queries hold says too much.
    scores = share * rarity * _WORTH[length - 1] * np.minimum(1, share / _MOST) ** (2 * length - 2)
    # A phrase that ends queries is complete: "air conditioner" does, and "air" does not.
    ends = places + length == queries.starts[owners[places] + 1]
    scores *= 1 + total(stems ^ own, cast * ends) / total(stems ^ own, cast)
    scores *= total(stems ^ own, np.ones(len(own))) > 1
    order = np.lexsort((places, -total(forms ^ own, cast), -scores.round(9), clusters))
    tops = order[runs(clusters[order])[:-1]]
    return clusters[tops], places[tops], scores[tops]
