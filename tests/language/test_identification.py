import pytest

from deixis.language import NotEnglishError, parse, parse_each
from deixis.language.vocabulary import WORD_LIST, is_english, is_plausible


@pytest.mark.parametrize(
    "text",
    [
        *("der Hund", "Mann mit Hut", "der Löffel neben der Tasse", "la girafe à droite", "chat noir", "perro negro"),
        *("el casco delante de la mujer", "uomo a sinistra", "o cachorro", "de man links", "czerwony samochód"),
        *("pes vlevo", "un chat", "eine Person", "ragazza bionda", "собака"),
    ],
)
def test_other_languages_are_refused(text):
    with pytest.raises(NotEnglishError, match="English"):
        parse(text)
    assert not parse_each([text])


def test_a_refusal_names_the_language():
    with pytest.raises(NotEnglishError, match="seems to be in Dutch"):
        parse("de vrouw met de hoed")


def test_typos_names_and_borrowed_words_are_english():
    texts = [
        *(
            "plad jaket",
            "crème brûlée",
            "pico de gallo",
            "Louis Vuitton",
            "Las Vegas sign",
            "la jolla beach",
            "uno cards",
            "UN flag",
            "die cut sticker",
        ),
        *(
            "zorp",
            "zorp on a blick",
            "gyoza, edamame, tonkatsu",
            "the El Camino",
            'sign saying "Einfahrt für die Gäste"',
        ),
    ]
    assert [*parse_each(texts)] == texts


def test_nonsense_is_not_plausible():
    plausible = ["zorp", "umbrlla", "pizzzzza", "xiaomi", "dslr", "tchotchke", "keffiyeh", "jalapeño", "r2d2"]
    nonsense = ["asdfgh", "hjkl", "zzzzz", "fjdksla", "sdfsdf", "xqzvw", "ksjdhf"]
    assert [*filter(is_plausible, plausible + nonsense)] == plausible


def test_the_word_list_is_searched_to_both_ends():
    words = WORD_LIST.read_text(encoding="utf-8").split()
    assert all(map(is_english, [*words[::500], words[-1]]))
    assert not any(map(is_english, ["aaaaaa", "zzzzzz", "giraff"]))
