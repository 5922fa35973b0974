"""From raw text to lower-case words, refusing what the model cannot read."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from deixis.errors import DeixisError
from deixis.language.grammar import FUNCTION_WORDS, NUMBERS, ORDINAL_VALUES, QUOTE, VIEWERS
from deixis.language.identification import NotEnglishError, foreign_language
from deixis.language.quoting import pieces_of
from deixis.language.spelling import correct, split_camel_case, without_gloss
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
_LETTERS_OR_PAUSE = re.compile(r"[^\W_]+|[,;.]")
_QUOTED_WORD = re.compile(r"(?<=\w)'[^\W_]+|[^\W_]+")
_INITIALS = r"(?<![\w.'])(?:ph|[a-z])(?:\.[a-z])+(?!\w)"
_SPACED_INITIALS = re.compile(r"(?<![^ ])[a-z](?: ?\. [a-z])+ ?\.")  # corpora write "u . s ."
_ABBREVIATION = re.compile(
    rf"({_INITIALS}|\b(?:st|dr|mr|mrs|ms|jr|sr|mt|prof|sgt|capt|ft|oz|lbs?|approx|vs|inc|ltd|co|dept|ave|blvd|rd)"
    r"|(?<![^ ])[b-z](?=\. \w))\.|(?<=\w)\.(?=(?:com|org|net)\b)"
)
_NUMBER_SIGN = re.compile(r"(?:#|\b(?:no|nr|num)\.|^no(?= \d+\b)) ?(?=\d)")
_TOKEN = re.compile(rf"'s\b|{_INITIALS}|\d+(?:[.:]\d+)+|[^\W_]+|[,;:.!?()]")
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
_BLACK_AND_WHITE = re.compile(r"\bb ?[&/] ?w\b")
_FROM_THE_END = re.compile(
    r"(?:(?:^|(?<=the )|(?<=is ))next|\b(second|2nd|third|3rd|fourth|4th))[ -](?:to|from)[ -](?:the )?last\b"
    r"|\bnext[ -]to[ -]last(?= (?:on|from|at)\b)|\bpenultimate\b|\blast but one\b"
)
_FROM_A_SIDE = r"from (?:the )?(?:left|right|top|bottom)"
_COUNTING = re.compile(rf"\b(?:when |if you )?(?:count(?:ing|ed)?|starting) (?={_FROM_A_SIDE})")
_NUMBERED = re.compile(rf"\bnumber (10|[1-9]|{'|'.join(list(NUMBERS)[:10])})(?= {_FROM_A_SIDE})")
_SPLIT_SUPERLATIVE = re.compile(r"\b(left|right|top|bottom|front|upper)[ -]{1,3}most\b")


def read_words(text: str) -> tuple[str, ...]:
    """The words of the description itself, without the question or command around it."""
    return unmarked(read_marked_words(text))


def read_marked_words(text: str) -> list[str]:
    """The same, with `QUOTE` before each word that is quoted from a sign or a label."""
    if not isinstance(text, str):
        raise DeixisError(f"the description is of type {type(text).__name__}, not text: pass a str")
    if len(text) > MAX_CHARACTERS:
        raise _refusal(text, f"has {len(text):,} characters", f"shorten it to {MAX_WORDS} words")
    return [*_marked_words(text)]


@lru_cache(256)  # `alternatives` and `parse` read the same text in turn
def _marked_words(text: str) -> tuple[str, ...]:
    tidy = without_gloss(_tidy(text))
    _check_readable(text, _plain(tidy))
    pieces = pieces_of(tidy)
    words = _unwrapped(text, pieces)
    if all(word.startswith(QUOTE) or word in (",", "and", "or") for word in words):  # 'find "the left mug"'
        pieces = [" ".join(pieces)]
        words = _unwrapped(text, pieces)
    _check_english(text, " ".join(pieces[::2]))
    return tuple(words)


def masked(marked: Sequence[str]) -> tuple[str, ...]:
    return tuple(QUOTE if word.startswith(QUOTE) else word for word in marked)


def unmarked(marked: Sequence[str]) -> tuple[str, ...]:
    return tuple(word.removeprefix(QUOTE) for word in marked)


def written(marked: Sequence[str]) -> str:
    """A text that is read as these words."""
    runs = [
        (is_quoted, " ".join(unmarked([*run]))) for is_quoted, run in groupby(marked, lambda word: word[0] == QUOTE)
    ]
    text = " ".join(QUOTE + run + QUOTE if is_quoted else run for is_quoted, run in runs)
    return text.strip(", ").replace(" ,", ",").replace(" '", "'")


def split_words(text: str) -> list[str]:
    """Words as the parser spells them. Hyphens separate words, and every pause becomes a comma."""
    return _split_plain(_plain(_tidy(text)))


def _unwrapped(text: str, pieces: Sequence[str]) -> list[str]:
    words: list[str] = []
    for index, piece in enumerate(map(_plain, pieces)):
        words += [QUOTE + word for word in _QUOTED_WORD.findall(piece)] if index % 2 else _split_plain(piece)
    if len(words) > 3 * MAX_WORDS:  # hyphens can hide many words in one
        raise _refusal(text, f"has over {MAX_WORDS} words", "shorten it")
    return unwrap(words)


def _tidy(text: str) -> str:
    """Plain marks and single spaces, also for the joints of "no_helmet" and "NoHelmet". Capitals stay."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_PLAIN_MARKS))
    return " ".join(split_camel_case(text).replace("`", "'").replace("_", " ").split())


def _plain(text: str) -> str:
    return text.lower().replace("\u0307", "").strip()


def _split_plain(text: str) -> list[str]:
    if "'" in text:
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
    text = _SPACED_INITIALS.sub(lambda match: match[0].replace(" ", ""), text)
    text = _ABBREVIATION.sub(r"\1 ", _NUMBER_SIGN.sub(" number ", text))
    text = _WITHOUT.sub("without", _BLACK_AND_WHITE.sub("black and white", text)).replace("&", " and ")
    text = _COUNTING.sub("", _FROM_THE_END.sub(lambda match: f"{match[1] or 'second'} last", text))
    text = _NUMBERED.sub(lambda match: list(ORDINAL_VALUES)[int(NUMBERS.get(match[1], match[1])) - 1], text)
    words: list[str] = []
    for token in _TOKEN.findall(_SPLIT_SUPERLATIVE.sub(r"\1most", text)):
        if "." in token and token[0].isalpha():  # "U.S.A." is "USA", but "U.S." is not "us"
            joined = token.replace(".", "")
            words.append(token if joined in FUNCTION_WORDS | VIEWERS else joined)
        elif token not in ",;:.!?()":
            words.extend(correct(token))
        elif words[-1:] != [","]:
            words.append(",")
    return words


def _check_readable(text: str, plain: str) -> None:
    if not text.strip():
        raise _refusal(text, "is empty", _EXAMPLE)
    letters = [character for character in set(plain) if character.isalpha()]
    if not letters:
        raise _refusal(text, "has no words", _EXAMPLE)
    if not plain.isascii() and not all(unicodedata.name(letter, "").startswith("LATIN") for letter in letters):
        raise _refusal(text, "has letters outside the Latin script", _EXAMPLE, NotEnglishError)
    spaced = _WRITTEN_WORD.findall(plain)
    if len(spaced) > MAX_WORDS:
        raise _refusal(text, f"has {len(spaced):,} words", f"shorten it to {MAX_WORDS}")
    if (longest := max(map(len, spaced))) > MAX_WORD_LENGTH:
        raise _refusal(text, f"has a word of {longest:,} characters", "put spaces between its words")


def _check_english(text: str, unquoted: str) -> None:
    """An acronym belongs to no language: "UN flag"."""
    tokens = _LETTERS_OR_PAUSE.findall(unquoted.replace("'s", ""))
    words = [_plain(token) for token in tokens if len(token) == 1 or not token.isupper() or unquoted.isupper()]
    if language := foreign_language(words):
        way_out = 'write it in English, or put "the" before a foreign name'
        raise _refusal(text, f"seems to be in {language}", way_out, NotEnglishError)


def _refusal(text: str, cause: str, way_out: str, error: type[DeixisError] = DeixisError) -> DeixisError:
    shown = text if len(text) <= 40 else text[:37] + "..."
    return error(f"the description {shown!r} {cause}: {way_out}")
