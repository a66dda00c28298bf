"""The common words of a language, which a teacher gives a meaning though no dump holds them."""

from itertools import islice

import wordfreq

from querysim.neural.pretrained import SentenceEncoder
from querysim.settings import TextSettings
from querysim.text.tokens import Lexicon

# The code of each value of `text.language` for which wordfreq (Speer 2022) has a list.
_LANGUAGES = """arabic:ar catalan:ca czech:cs danish:da dutch:nl english:en finnish:fi french:fr
    german:de greek:el hindi:hi hungarian:hu indonesian:id italian:it lithuanian:lt norwegian:nb
    persian:fa polish:pl portuguese:pt romanian:ro russian:ru serbian:sh spanish:es swedish:sv
    tamil:ta turkish:tr"""
_CODES = dict(pair.split(":") for pair in _LANGUAGES.split())


def common_words(text: TextSettings, encoder: SentenceEncoder, most: int) -> list[str]:
    """At most `most` words as `text` reads them, commonest first, without stop words or numbers.

    For a language without a list, they are the whole words in the `encoder`'s own vocabulary.
    """
    code, lexicon = _CODES.get(text.language), Lexicon(text)
    listed = islice(wordfreq.iter_wordlist(code), 2 * most) if code else encoder.whole_words()
    words = list(dict.fromkeys(word for entry in listed for word in lexicon.split(entry)))
    pairs = zip(words, lexicon.keys(words).stop, strict=True)
    return [it for it, stop in pairs if not stop and not any(map(str.isdigit, it))][:most]
