"""From raw text to lower-case words, refusing what the model cannot read."""

import re
import unicodedata

from deixis.errors import DeixisError
from deixis.language.grammar import NUMBERS, ORDINAL_VALUES
from deixis.language.spelling import correct
from deixis.language.wrappers import unwrap

MAX_WORDS = 200
MAX_WORD_LENGTH = 60
MAX_CHARACTERS = 100 * MAX_WORDS
_EXAMPLE = 'describe the object in English words, such as "the mug on the left"'

_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'")
    | dict.fromkeys("\u2013\u2014\u2026", ",")
    | dict.fromkeys("\u00ad\u200c\u200d\u2060\ufeff", "")
)
_WRITTEN_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")
_TOKEN = re.compile(r"'s\b|\d+(?:[.:]\d+)+|[^\W_]+|[,;:.!?()]")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r" ?' ?(s|t|m|d|re|ve|ll|clock)\b", r"'\1"),  # corpora write "woman ' s"
        (r"\bcan't\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"'m\b", " am"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"'ll\b", " will"),
        (r"'d\b", " would"),
        (r"\bo'clock\b", "oclock"),
        (r"\b(with|on|in|of|to|has|around|at|by|under|over|behind) it's\b", r"\1 its"),
        (r"\b(it|that|who|he|she|where|what|there|here)'s\b", r"\1 is"),
        (r"^([^']*s) ?'(?= [^']*$)", r"\1's"),  # "the boys' hats"; a second apostrophe would be a quotation
    ]
]
_WITHOUT = re.compile(r"\bw ?/ ?o(?:ut)?\b|\bwith out\b")
_FROM_THE_END = re.compile(
    r"(?:(?:^|(?<=the )|(?<=is ))next|\b(second|2nd|third|3rd|fourth|4th))[ -](?:to|from)[ -](?:the )?last\b"
    r"|\bnext[ -]to[ -]last(?= (?:on|from|at)\b)|\bpenultimate\b|\blast but one\b"
)
_FROM_A_SIDE = r"from (?:the )?(?:left|right|top|bottom)"
_COUNTING = re.compile(rf"\b(?:when |if you )?(?:count(?:ing|ed)?|starting) (?={_FROM_A_SIDE})")
_NUMBERED = re.compile(rf"(?:\bnumber |#)(10|[1-9]|{'|'.join(list(NUMBERS)[:10])})(?= {_FROM_A_SIDE})")
_SPLIT_SUPERLATIVE = re.compile(r"\b(left|right|top|bottom|front|upper)[ -]{1,3}most\b")


def read_words(text: str) -> tuple[str, ...]:
    """The words of the description itself, without the question or command around it."""
    if not isinstance(text, str):
        raise DeixisError(f"the description is of type {type(text).__name__}, not text: pass a str")
    if len(text) > MAX_CHARACTERS:
        raise _refusal(text, f"has {len(text):,} characters", f"shorten it to {MAX_WORDS} words")
    plain = _plain(text)
    _check_readable(text, plain)
    words = _split_plain(plain)
    if len(words) > 3 * MAX_WORDS:  # hyphens can hide many words in one
        raise _refusal(text, f"has over {MAX_WORDS} words", "shorten it")
    return tuple(unwrap(words))


def split_words(text: str) -> list[str]:
    """Words as the parser spells them. Hyphens separate words, and every pause becomes a comma."""
    return _split_plain(_plain(text))


def _plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_PLAIN_MARKS))
    return " ".join(text.lower().replace("`", "'").replace("\u0307", "").split())


def _split_plain(text: str) -> list[str]:
    if "'" in text:
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
    text = _WITHOUT.sub("without", text).replace("&", " and ")
    text = _COUNTING.sub("", _FROM_THE_END.sub(lambda match: f"{match[1] or 'second'} last", text))
    text = _NUMBERED.sub(lambda match: list(ORDINAL_VALUES)[int(NUMBERS.get(match[1], match[1])) - 1], text)
    words: list[str] = []
    for token in _TOKEN.findall(_SPLIT_SUPERLATIVE.sub(r"\1most", text)):
        if token not in ",;:.!?()":
            words.extend(correct(token))
        elif words[-1:] != [","]:
            words.append(",")
    return words


def _check_readable(text: str, plain: str) -> None:
    if not plain:
        raise _refusal(text, "is empty", _EXAMPLE)
    letters = [character for character in set(plain) if character.isalpha()]
    if not letters:
        raise _refusal(text, "has no words", _EXAMPLE)
    if not plain.isascii() and not all(unicodedata.name(letter, "").startswith("LATIN") for letter in letters):
        raise _refusal(text, "has letters outside the Latin script", _EXAMPLE)
    written = _WRITTEN_WORD.findall(plain)
    if len(written) > MAX_WORDS:
        raise _refusal(text, f"has {len(written):,} words", f"shorten it to {MAX_WORDS}")
    if (longest := max(map(len, written))) > MAX_WORD_LENGTH:
        raise _refusal(text, f"has a word of {longest:,} characters", "put spaces between its words")


def _refusal(text: str, cause: str, way_out: str) -> DeixisError:
    shown = text if len(text) <= 40 else text[:37] + "..."
    return DeixisError(f"the description {shown!r} {cause}: {way_out}")
