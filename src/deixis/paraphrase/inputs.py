"""From what a caller gives `same` and `group` to phrases, refusing what cannot be compared."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from deixis.errors import DeixisError
from deixis.paraphrase.phrases import Phrase, noun_phrases, on_its_own, within

MAX_PHRASES = 1000


@dataclass(frozen=True)
class InputPhrase:
    phrase: Phrase
    text: str
    index: int
    """Which of the caller's texts it is, or stands in."""


def read_pair(first: str, second: str, context: Sequence[str] | None) -> list[InputPhrase]:
    if context is None:
        phrases = [on_its_own(first), on_its_own(second)]
    elif isinstance(context, tuple | list) and len(context) == 2:
        phrases = [within(first, context[0]), within(second, context[1])]
    else:
        raise DeixisError("context is not two captions; give the caption of each phrase, or leave it out.")
    return [InputPhrase(phrases[0], first, 0), InputPhrase(phrases[1], second, 1)]


def read_many(texts: Iterable[str], are_captions: bool) -> list[InputPhrase]:
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        raise DeixisError(f"texts is one {type(texts).__name__}; give a list of phrases or captions.")
    too_many = DeixisError(f"there are over {MAX_PHRASES:,} phrases to group; give fewer at a time.")
    texts = list(islice(texts, MAX_PHRASES + 1))
    if len(texts) > MAX_PHRASES:
        raise too_many
    if not are_captions:
        return [InputPhrase(on_its_own(text), text, index) for index, text in enumerate(texts)]
    found: list[InputPhrase] = []
    for index, caption in enumerate(texts):
        found += [InputPhrase(phrase, phrase.written(), index) for phrase in noun_phrases(caption)]
        if len(found) > MAX_PHRASES:
            raise too_many
    return found
