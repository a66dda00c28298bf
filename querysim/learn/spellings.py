"""Pool the counts of the spellings of one form, such as "straße" and "strasse"."""

from dataclasses import replace

import numpy as np

from querysim.learn.views import TALLY
from querysim.settings import TextSettings
from querysim.sketches.arrays import runs
from querysim.sketches.hashing import fingerprints
from querysim.store.counts import Counts
from querysim.text.tokens import Lexicon


def pool_spellings(counts: Counts, settings: TextSettings) -> Counts:
    """One row for each form in a shard of total `counts`, under its commonest spelling.

    Counts keep the spellings apart, because only their total tells which is the commonest.
    """
    folded = Lexicon(settings).respelt(counts.words)
    if settings.bigrams:  # A bigram's key is not the hash of its text.
        folded = {at: form for at, form in folded.items() if " " not in form}
    if not folded:
        return counts
    forms = counts.forms.copy()
    forms[list(folded)] = fingerprints(list(folded.values()))
    snippets = counts.views[TALLY.name].to_dense()[:, 0]
    order = np.lexsort((-snippets, forms, counts.targets))
    groups = runs(forms[order])
    firsts = order[groups[:-1]]
    return replace(
        counts,
        targets=counts.targets[firsts],
        forms=forms[firsts],
        words=counts.words.take(firsts),
        views={name: rows.add(order, groups) for name, rows in counts.views.items()},
    )
