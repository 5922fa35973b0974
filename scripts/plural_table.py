"""Writes src/deixis/language/plurals.json: the nouns for which `inflect` differs from the regular endings.

`inflect` takes seconds to import, so deixis ships this table in its place.
"""

import json

import inflect

from deixis.encoders.owlvit.spec import LABELS
from deixis.language.grammar import word_set
from deixis.language.plurals import SINGULARS_IN_S, TABLE, regular_plural, regular_singular

# `inflect` lists most of its exceptions. These it inflects by their endings, so its lists lack them.
BY_ENDING = word_set("""
    policeman policewoman fireman fisherman businessman businesswoman snowman salesman postman mailman
    cameraman horseman batsman baseman doorman workman craftsman salesperson ox tooth louse
    calf half elf wolf bookshelf loaf wife life penknife pocketknife hero superhero mango volcano
    domino mosquito tornado torpedo flamingo echo goldfish starfish jellyfish catfish reindeer aircraft spacecraft
    cactus octopus walrus platypus hippopotamus minibus schoolbus circus virus campus gas oasis axe quiz
    menu emu tutu guru selfie smoothie beanie onesie necktie bowtie veggie bus
""")
MISSED = {"gentleman": "gentlemen", "grandchild": "grandchildren", "hoof": "hooves"}  # by `inflect`
# Without such a word before it, "glasses" are worn.
GLASSES = [f"{kind} glass" for kind in ("wine", "beer", "water", "champagne", "drinking", "shot")]


def main():
    engine = inflect.engine()
    listed = [*inflect.pl_sb_uninflected_complete, *inflect.pl_sb_singular_s_complete]
    listed += [plural.removesuffix("s") for plural in (*inflect.si_sb_ies_ie, *inflect.si_sb_ches_che)]
    labels = [label for label in LABELS if not label.endswith("s") and label != "people"]
    table = MISSED | {glass: glass + "es" for glass in GLASSES}
    for noun in {*listed, *labels, *BY_ENDING} - (SINGULARS_IN_S - {"lens", "gas", "canvas"}):
        plural = engine.plural_noun(noun)
        is_regular = regular_plural(noun) == plural and regular_singular(plural) == noun
        if noun.isalpha() and noun.islower() and not is_regular:
            table[noun] = plural
    TABLE.write_text(json.dumps(table, indent=0, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
