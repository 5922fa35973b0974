"""Splits a description into the parts that can be checked against a region, one by one.

Place, order and size are no parts: the finder judges those from the boxes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from itertools import groupby, pairwise

from deixis.language import grammar, lexicon
from deixis.language.expression import Expression, SubExpression
from deixis.language.grammar import word_set
from deixis.language.inscriptions import inscriptions_of
from deixis.language.modifiers import FEATURES, compounds_joined, descriptive, listed
from deixis.language.plurals import SINGULARS_IN_S, singular_of
from deixis.language.states import State, states_of
from deixis.language.word_classes import Kind, kind_of

# Of the subject, the finder judges these against the others. Of what it has, they are plain to see: "short hair".
_SIZES = word_set("big large huge giant small little tiny tall short longer longest")
# These verbs say how a thing looks only with one of their particles.
_PHRASAL = dict.fromkeys(("looking", "facing"), ("up", "down", "away")) | {
    "turned": ("on", "off", "away"),
    "switched": ("on", "off"),
    "crouched": ("down",),
}
_HAVING = word_set("with wearing wears holding holds carrying carries")
_WEARING = word_set("with in wearing wears")
_ABOUT_ITSELF = _WEARING | word_set("of dressed all painted dyed")
# People say where a thing is with these, as in "at noon on the screen", and a photo shows none of them.
_NO_THINGS = word_set("air focus screen others rest noon pm oclock") | {"o clock"}
_HEADWEAR = word_set("hat hardhat cap helmet beanie hood crown")
_TOUCHING = word_set("on in at under inside atop")
_POSITIVE = dict.fromkeys(("without", "has", "have", "having"), "with")
_LEADS_TO_A_THING = _HAVING | _WEARING | _POSITIVE.keys() | grammar.PREPOSITIONS
_SILENT = grammar.RELATIVES | grammar.COPULAS | grammar.NEGATIONS | grammar.CONJUNCTIONS | grammar.AUXILIARIES
_SILENT |= grammar.SUBJECT_PRONOUNS | grammar.DEGREES | {"it"}
LONGEST = 8  # words in a part; a longer run is chat, or was parsed wrongly
POSES = (
    *("standing", "sitting", "walking", "running", "jumping", "lying", "kneeling", "crouching", "sleeping"),
    *("swimming", "climbing", "dancing"),
)
_MASS_NOUNS = word_set("hair clothing attire gear water grass snow sand food soccer golf hockey rugby ppe")
_MASS_NOUNS |= word_set("wood brick stone cardboard wool rubber marble porcelain bamboo cement")
# The plainest word for each that tells an age or a sex.
AGES_AND_SEXES = {
    word: name
    for name, words in {
        "man": "man guy dude gentleman father dad groom grandpa",
        "woman": "woman lady gal chick mother mom bride grandma",
        "male": "male",
        "female": "female",
        "boy": "boy son",
        "girl": "girl daughter",
        "child": "child kid toddler",
        "baby": "baby infant",
    }.items()
    for word in words.split()
}


class PartKind(StrEnum):
    NOUN = "noun"
    PERSON = "age or sex"
    COLOUR = "colour"
    ATTRIBUTE = "attribute"
    ACTION = "action"
    INTERACTION = "interaction"
    POSSESSION = "worn or held"
    ANCHOR = "anchor"


@dataclass(frozen=True, slots=True)
class Part:
    """A statement about the subject, always in its positive form."""

    kind: PartKind
    text: str
    """What it says: "wearing a red hat"."""
    prompt: str
    """The same as a caption: "a person wearing a red hat"."""
    baseline: str
    """The caption that it is contrasted with: "a person"."""
    phrase: str
    """The thing that it names, for a detector: "a red hat"."""
    noun: str
    """The same without modifiers: "a hat"."""
    negated: bool = False
    is_headwear: bool = False
    """Whether the thing must be on the head. A person "with" a helmet may also hold it."""

    @property
    def colours(self) -> set[str]:
        """The basic colours that it names. In "an orange" there is none."""
        words = self.text.split() if self.kind == PartKind.COLOUR else self.phrase.split()[:-1]
        return {lexicon.COLOUR_NAMES[word] for word in words if word in lexicon.COLOUR_NAMES}


@lru_cache(2048)
def parts_of(expression: Expression) -> tuple[Part, ...]:
    """The subject's noun comes first, if it has one."""
    expression = _without(expression, {at for each in inscriptions_of(expression) for at in each.words})  # read apart
    states = list(states_of(expression))
    stated = {at for each in states for at in each.words}
    expression = _without(expression, stated)
    noun = _noun(expression, expression.subject)
    kind = _bare_kind(expression, noun)
    bare = with_article(kind)
    parts = [noun_part(kind)] if noun else []
    if noun and noun != kind:
        own = with_article(AGES_AND_SEXES.get(noun, noun))
        is_age_or_sex = noun in AGES_AND_SEXES
        parts.append(Part(PartKind.PERSON if is_age_or_sex else PartKind.ATTRIBUTE, own, own, bare, own, bare))
    chunk = expression.chunks[expression.subject]
    if not chunk.is_place:
        named = {*expression.noun(expression.subject).split()}
        words = [
            word for word in expression.words[chunk.start : chunk.end] if named.isdisjoint((word, singular_of(word)))
        ]
        words = [word for before, word in pairwise(["", *words]) if word != "hand" or before not in ("left", "right")]
        garments = [at for at, word in enumerate(words) if kind == "person" and kind_of(word) == Kind.CLOTHING]
        if garments:  # "red shirt guy"
            parts.append(_other_thing([], descriptive(words[: garments[0]]), words[garments[0]], kind, False))
        parts += _modifiers(words[garments[0] + 1 :] if garments else words, kind)
    for step in expression.sub_expressions:
        if expression.chunks[step.object].head not in stated:
            parts += _relation(expression, step, kind)
    parts += [_state_part(state, kind) for state in states]
    for words in _loose_ends(expression):
        parts += _predicate(words, kind, not grammar.NEGATIONS.isdisjoint(words))
    return tuple(part for part in dict.fromkeys(parts) if len(part.text.replace(" and ", " ").split()) <= LONGEST)


def _without(expression: Expression, places: set[int]) -> Expression:
    return replace(expression, words=tuple("," if at in places else word for at, word in enumerate(expression.words)))


def _state_part(state: State, kind: str) -> Part:
    own = "their" if kind == "person" else "its"
    said = (own if word in ("his", "her") else word for word in state.said.split())
    return _action(" ".join(["with", own, state.thing, *said]), kind, state.negated)


def _action(text: str, kind: str, negated: bool) -> Part:
    bare = with_article(kind)
    return Part(PartKind.ACTION, text, f"{bare} {text}", bare, f"{bare} {text}", bare, negated)


def kind_sought(expression: Expression) -> str:
    return _bare_kind(expression, _noun(expression, expression.subject))


def noun_part(noun: str) -> Part:
    bare = with_article(noun)
    return Part(PartKind.NOUN, bare, bare, bare, bare, bare)


def with_article(phrase: str) -> str:
    head = phrase.split()[-1]
    if singular_of(head) != head or head in SINGULARS_IN_S or head in _MASS_NOUNS:
        return phrase
    return f"{'an' if phrase[0] in 'aeiou' and not phrase.startswith(('uni', 'use', 'ute')) else 'a'} {phrase}"


def _noun(expression: Expression, chunk: int) -> str:
    noun = expression.noun(chunk)
    return singular_of(noun) if chunk == expression.subject and expression.plural else noun


def _bare_kind(expression: Expression, noun: str) -> str:
    """All people are contrasted with "a person", so that a part says nothing of age or sex."""
    if noun:
        return "person" if kind_of(noun.split()[-1]) == Kind.PERSON or noun in AGES_AND_SEXES else noun
    kinds = [kind_of(word) for word in expression.words]
    return "person" if Kind.CLOTHING in kinds or kinds[0] == Kind.PARTICIPLE else "object"


def _modifiers(words: Sequence[str], kind: str, negated: bool = False) -> Iterator[Part]:
    """Neighbouring colours are one part ("dark blue"), and any other word is its own."""
    bare, denied = with_article(kind), {word for before, word in pairwise(words) if before in ("non", "not")}
    for is_colour, run in groupby(descriptive(words), lambda word: kind_of(word) == Kind.COLOUR):
        for text in [listed([*run])] if is_colour else run:
            *traits, last = text.split()
            if traits and last in FEATURES:
                yield _other_thing([], traits, FEATURES[last], kind, negated)
                continue
            prompt = f"{bare} {text}" if kind == "person" and text.endswith("ing") else with_article(f"{text} {kind}")
            if is_colour:
                part_kind = PartKind.COLOUR
                prompt = f"{bare} in {text}" if kind == "person" and not text.startswith("blond") else prompt
            else:
                part_kind = PartKind.ACTION if text.endswith("ing") else PartKind.ATTRIBUTE
            yield Part(part_kind, text, prompt, bare, prompt, bare, negated or text.split()[0] in denied)


def _predicate(words: Sequence[str], kind: str, negated: bool) -> Iterator[Part]:
    """Words that name no other thing: "lying down", "is empty"."""
    words, actions = ["sitting" if word == "seated" else word for word in words], []
    for word, following in pairwise([*words, ""]):
        if word in _PHRASAL:
            actions += [f"{word} {following}"] if following in _PHRASAL[word] else []
        elif word.endswith("ing") and word not in _HAVING and descriptive([word]):
            actions.append(f"{word} {following}" if following in ("up", "down") else word)
    yield from (_action(text, kind, negated) for text in actions)
    if not actions:
        qualities = [word for word in compounds_joined(words) if _is_quality(word)]
        # Among other words a participle is seldom about the subject: "with the stem pointed at us".
        said = [word for word in words if word not in _SILENT]
        is_state = len(said) == 1 and said[0].endswith("ed") and kind not in ("person", "object")
        yield from _modifiers(said if is_state else qualities, kind, negated)


def _is_quality(word: str) -> bool:
    is_adverb = word.endswith("ly") and word not in lexicon.ADJECTIVES
    return " " in word or (kind_of(word) in (Kind.COLOUR, Kind.ADJECTIVE) and not is_adverb)


def _relation(expression: Expression, step: SubExpression, kind: str) -> Iterator[Part]:
    chunk, is_own = expression.chunks[step.object], step.subject == expression.subject
    affirmed, said = _split_at_denial(expression, step)
    yield from _predicate(affirmed, kind, False) if is_own and affirmed else ()
    said = [_POSITIVE.get(word, word) for word in said]
    relation, words = [word for word in said if word not in _SILENT], expression.words[chunk.start : chunk.end]
    own_noun = expression.noun(expression.subject)
    noun = own_noun if expression.words[chunk.head] == "one" else expression.noun(step.object)
    sizes = _SIZES if is_own and _WEARING.issuperset(relation) and noun != own_noun else ()
    modifiers = descriptive([word for word in words[: chunk.head - chunk.start] if word not in noun.split()], sizes)
    if (
        step.object == expression.subject
        or chunk.is_place
        or (noun in _NO_THINGS and "with" not in relation)
        or "or" in said
    ):
        yield from _predicate(relation, kind, step.negated) if is_own else ()
    elif not noun or (noun == own_noun and relation == ["of"]):  # "the man in red", "the back of a brown van"
        if is_own and _ABOUT_ITSELF.issuperset(word for word in relation if not word.endswith("ing")):
            yield from _predicate(relation, kind, step.negated)
            yield from _modifiers([word for word in words if word not in noun.split()], kind, step.negated)
    elif is_own and expression.is_exception(step):
        is_alike = (kind == "person") == (_bare_kind(expression, noun) == "person")  # not "the man, not his bag"
        is_whole = all(each.subject != step.object for each in expression.sub_expressions)
        if is_alike and is_whole and (modifiers or singular_of(noun) != singular_of(own_noun)):
            other, bare = with_article(" ".join([*modifiers, noun])), with_article(kind)
            yield Part(PartKind.ATTRIBUTE, other, other, bare, other, bare, negated=True)
    elif is_own and expression.is_reversed(step):
        doer = _other_thing(["on"], modifiers, noun, kind, step.negated)
        verb = ["that", *relation] if relation[0] in lexicon.PRESENT_VERBS else relation
        text = " ".join(["with", doer.phrase, *verb, "it"])  # "with a lady sitting on it"
        yield replace(doer, text=text, prompt=f"{doer.baseline} {text}")
    elif is_own or not step.negated:
        if is_own and kind == "person" and not step.negated:  # one can be by a bench without sitting
            yield from _predicate([word for word in relation if word in (*POSES, "seated", "up", "down")], kind, False)
        if modifiers or noun != own_noun:  # a second one of its own kind is a matter of counting
            part = _other_thing(relation if is_own else ["near"], modifiers, noun, kind, step.negated)
            if not (part.negated and part.kind == PartKind.ANCHOR):  # "not left of the cup" does not deny the cup
                yield part


def _split_at_denial(expression: Expression, step: SubExpression) -> tuple[list[str], list[str]]:
    """The relation's words. One who is "standing without a hat" or "smiling with no hat" does stand or smile."""
    said = [expression.words[index] for index in step.relation]
    if not step.negated:
        return [], said
    openers = _LEADS_TO_A_THING if grammar.NEGATIONS.isdisjoint(said) else grammar.NEGATIONS
    cut = next((at for at, word in enumerate(said) if word in openers), len(said))
    return said[:cut], said[cut:]


def _other_thing(relation: Sequence[str], modifiers: Sequence[str], noun: str, kind: str, negated: bool) -> Part:
    """What the subject wears, holds or acts on is judged with it. A landmark only has to be there."""
    phrase, bare = with_article(f"{listed(modifiers)} {noun}".strip()), with_article(kind)
    is_garment = noun.split()[-1] in lexicon.WORN or noun == "top"
    is_headwear = singular_of(noun.split()[-1]) in _HEADWEAR and not {"wearing", "wears", "in"}.isdisjoint(relation)
    if is_garment and kind == "person" and _WEARING.issuperset(relation):
        relation = ["wearing"]
    text = " ".join([*(relation or ["with"]), phrase])
    if not relation or _HAVING & {*relation}:
        part_kind = PartKind.POSSESSION
    elif (
        _TOUCHING.issuperset(relation)
        or _is_likeness(relation)
        or any(word.endswith("ing") for word in descriptive(relation))
    ):
        part_kind = PartKind.INTERACTION
    else:
        text = f"of {phrase}" if relation == [grammar.POSSESSIVE_MARK] else text
        return Part(PartKind.ANCHOR, text, phrase, with_article(noun), phrase, with_article(noun), negated)
    return Part(part_kind, text, f"{bare} {text}", bare, phrase, with_article(noun), negated, is_headwear)


def _is_likeness(relation: Sequence[str]) -> bool:
    """What a thing is "made of", "shaped like" or "dressed as" is no second thing."""
    return relation[0] == "made" or relation[-1] in ("like", "as")


def _loose_ends(expression: Expression) -> Iterator[list[str]]:
    """Runs of words in no chunk and no relation, as in "a man in a hat, smiling"."""
    used = {index for chunk in expression.chunks for index in range(chunk.start, chunk.end)}
    used |= {index for step in expression.sub_expressions for index in step.relation}
    for is_used, run in groupby(range(len(expression.words)), used.__contains__):
        if not is_used:
            yield [expression.words[index] for index in run]


def appearance_of(expression: Expression) -> str:
    """The description as a caption, without what it denies."""
    denied = expression.denied_words()
    return " ".join(word for index, word in enumerate(expression.words) if index not in denied and word != ",")
