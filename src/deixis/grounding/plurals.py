"""Whether several things are there, judged also by asking for one.

Plurals in training are nearly all true, so on its own word the finder boxes a third of absent ones.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from deixis.errors import DeixisError
from deixis.grounding.inference import FinderOutput
from deixis.language import Expression, parse
from deixis.language.plurals import singular_of


def singulars_of(expressions: Sequence[Expression]) -> dict[int, Expression]:
    """The bare noun of each plural, by the plural's index."""
    nouns = {}
    for index, expression in enumerate(expressions):
        if expression.plural and (noun := expression.noun(expression.subject)):
            with suppress(DeixisError):
                nouns[index] = parse(singular_of(noun))
    return nouns


def with_singulars(answers: list[FinderOutput], plurals: Collection[int]) -> list[FinderOutput]:
    """The answers end with those for the plurals' nouns. A plural's logit of presence becomes the mean of both."""
    asked = answers[: len(answers) - len(plurals)]
    for index, singular in zip(plurals, answers[len(asked) :], strict=True):
        asked[index] = replace(asked[index], present=(asked[index].present + singular.present) / 2)
    return asked
