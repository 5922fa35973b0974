"""Tells a description in another language from English with typos, names and borrowed words.

`py3langid` decides. Loading it takes most of a second, so it is asked only about text that hardly looks English.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from deixis.errors import DeixisError
from deixis.language.grammar import word_set
from deixis.language.vocabulary import is_english, is_misspelt

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

ODDS, ODDS_WITH_COMMON_WORDS = 8, 0.25  # against English
NAMING_ODDS = 2  # against the next language

_NAMES = {
    **{"de": "German", "fr": "French", "es": "Spanish", "it": "Italian", "pt": "Portuguese", "nl": "Dutch"},
    **{"pl": "Polish", "cs": "Czech", "sk": "Slovak", "sv": "Swedish", "da": "Danish", "no": "Norwegian"},
    **{"fi": "Finnish", "hu": "Hungarian", "ro": "Romanian", "tr": "Turkish", "hr": "Croatian", "ca": "Catalan"},
    **{"id": "Indonesian", "vi": "Vietnamese"},
}
# Two or three words are too few for letter statistics alone. Articles, prepositions, sides and colours settle it.
_COMMON = {
    "de": word_set("""
        der die das den dem ein eine einen einem einer mit ohne und auf im vor neben hinter unter von wo ist mein meine
        links rechts linke linker linkes rechte rechter rechtes mitte rote roter rotes blaue blauer blaues schwarze
        schwarzer schwarzes weisse weisser weiße weißer weißes grüne grüner gelbe gelber kleine kleiner große großer
    """),
    "fr": word_set("""
        le la les l un une des du de au à avec sans et sur dans sous où est mon gauche droite rouge noir noire blanc
        blanche bleue vert verte jaune petit
    """),
    "es": word_set("""
        el la los las un una de del con sin y en dónde mi izquierda derecha rojo roja negro negra blanco blanca azul
        verde amarillo amarilla pequeño grande
    """),
    "it": word_set("""
        il lo la l gli le un una uno di del della con senza sul sulla al mio sinistra destra rosso rossa nero nera
        bianco bianca verde giallo piccolo grande
    """),
    "pt": word_set("""
        o os um uma de com sem em na à ao meu esquerda direita vermelho vermelha preto preta branco branca azul
        verde amarelo pequeno grande
    """),
    "nl": word_set("de het een met zonder en op naast mijn links rechts linker rechter rode zwarte witte blauwe grote"),
    "pl": word_set("z na po w się bez obok przy lewej prawej czarny biały czerwony czerwona mały duży"),
    "cs": word_set("v ve na se z bez vedle vlevo vpravo černý bílý červený červené malý velký"),
}
_ANY_COMMON = frozenset().union(*_COMMON.values())
_ONLY_ENGLISH = word_set("""
    the with without and that this which where what from left right near next behind wearing holding bottom
    middle corner black white yellow green brown purple woman girl people
""")


class NotEnglishError(DeixisError):
    """The description is in another language."""


def foreign_language(words: Sequence[str]) -> str | None:
    """The name of the language that lower-case words and commas are in, or None if they may well be English."""
    named = [word for word in words if word.isalpha()]
    if len(named) < 2 or not _ONLY_ENGLISH.isdisjoint(named):
        return None
    common, unknown = [word for word in named if word in _ANY_COMMON], _unknown(named)
    if 3 * sum(word in common or word in unknown for word in named) < len(named):
        return None
    if _is_name_before_noun(named, common, unknown):
        return None
    # In "cul de sac" and "Las Vegas sign", one small word is all that is foreign.
    is_telling = len(common) > 1 or any(
        word not in common or (len(named) == 2 if word == named[0] else len(word) > 2) for word in unknown
    )
    if common and is_telling:
        candidates = [code for code, own in _COMMON.items() if not own.isdisjoint(common)]
        least_odds = ODDS_WITH_COMMON_WORDS if max(map(len, common)) > 1 else ODDS
    elif _has_strange_phrase(words):
        candidates, least_odds = [*_NAMES], ODDS
    else:
        return None
    chances = dict(_identifier().rank(" ".join(named)))
    best = max(candidates, key=chances.__getitem__)
    if chances[best] <= least_odds * chances["en"]:
        return None
    is_clear = all(chances[best] > NAMING_ODDS * chances[code] for code in _NAMES if code != best)
    return _NAMES[best] if is_clear else "another language"


def _unknown(words: Iterable[str]) -> list[str]:
    return [word for word in words if word.isalpha() and len(word) > 1 and not is_english(word)]


def _is_name_before_noun(words: list[str], common: list[str], unknown: list[str]) -> bool:
    """As in "La Jolla beach", or in "Uno cards", where a singular article would stand before a plural."""
    if len(words) == 3:
        return common == words[:1] and unknown == words[1:2] and len(words[2]) > 3
    is_plural = [word.endswith("s") and len(word) > 4 for word in words]
    return common == unknown == words[:-1] and is_plural == [False, True]


def _has_strange_phrase(words: Sequence[str]) -> bool:
    """Whether unknown words, not all of them typos, stand together. A list of rare nouns has commas between them."""
    for _, group in groupby(words, ",".__eq__):
        phrase = [*group]
        unknown = _unknown(phrase)
        if all(map(str.isascii, unknown)) and sum(len(word) > 3 for word in {*phrase} - {*unknown}) >= len(unknown):
            continue  # "pikachu plushie toy shelf"
        if len(unknown) > 1 and not (
            len(unknown) < 4 and all(word.isascii() and is_misspelt(word) for word in unknown)
        ):
            return True
    return False


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(["en", *_NAMES])
    return identifier
