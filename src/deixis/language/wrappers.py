"""Takes the question or command off a description, so that how a person asks makes no difference."""

import re
from itertools import pairwise

from deixis.language.grammar import ARTICLES, COPULAS, PARTICLES, PREPOSITIONS, QUANTIFIERS
from deixis.language.word_classes import Kind, kind_of

# "Show", "point" and "spot" are nouns too ("show dog"): they command only before one of these.
_OPENER = r"(?=(?:the|a|an|all|every|each|both|any|my|his|her|that|this|those|these|where|which) )"
_PHOTO = r"(?:photo|photograph|picture|pic|image|scene)"
_LEADING = re.compile(
    rf"""(?:
        , | please | kindly | hey | hi(?!\ vis) | ok(?!\ sign) | okay | hello(?!\ kitty)
      | now | just(?=\ (?:find|show|point))
      | excuse\ me | thanks | thank\ you | in\ (?:this|the)\ {_PHOTO}(?=\ (?:,|find|where|which|who|what))
      | (?:can|could|would|will|do)\ (?:you|i|we)(?:\ (?:see|spot|know|have|get))?
      | (?:i|we)\ (?:want|need|would\ like)(?:\ you)?(?:\ to(?:\ (?:see|know))?)?
      | (?:(?:i\ am|we\ are)\ )(?:looking|searching)\ for | (?:look|looking|search)\ for
      | help\ me(?:\ to)? | tell\ (?:me|us) | try\ (?:to|and) | let\ (?:'s|me|us)(?:\ see)? | go\ to
      | where(?:\ in\ (?:this|the)\ {_PHOTO})?(?:\ exactly)?(?:\ (?:is|are|was|were))?
      | (?:is|are)\ there | there\ (?:is|are) | (?:this|it|that|here)\ is(?=\ (?:the|a|an)\ )
      | (?:which(?:\ ones?)?|who|what(?!.*ing(?:\ (?:on|in|at))?$))\ (?:is|are)(?=\ (?:the|a|an|my)\ )
      | (?:find|locate|detect|identify|select|highlight)(?:\ (?:for\ )?(?:me|us))?
      | (?:show|give|get|bring|hand|pass)\ (?:me|us) | point\ (?:me\ )?(?:to|at|out|towards?)
      | (?:click|tap|zoom\ in|focus)\ on(?=\ (?:the|a|an)\ ) | click(?:\ on)? | pick\ out | look\ at
      | (?:draw|put)\ a\ (?:bounding\ )?(?:box|rectangle|circle)\ (?:around|round|on|over)
      | (?:show|pick\ up|pick|choose|mark|circle|spot|get|grab|outline|segment|crop|label|tap)(?=\ {_OPENER}
        (?!that\ )) | show(?=\ (?:left|right|top|bottom|middle)\ )
    )\ """.replace(_OPENER, _OPENER.replace(" ", r"\ ")),
    re.VERBOSE,
)
_TRAILING = re.compile(
    rf" (?:,|please|thanks|thank you|for me|in this {_PHOTO}|in the image|located|(?:can|could|will) you)$"
)
_ASKED_ABOUT = {"who": ["the", "person"], "what": ["the", "thing"], "which": ["the", "one"]}
_LONGEST_TRAILER = 24  # characters; searching only the tail keeps the work linear


def unwrap(words: list[str]) -> list[str]:
    """The description inside "can you show me ..., please". Something is always left."""
    text = " ".join(words)
    while match := _TRAILING.search(text, max(0, len(text) - _LONGEST_TRAILER)):
        if text[: match.start()] == ",":
            break
        text = text[: match.start()]
    start = 0
    while match := _LEADING.match(text, start):
        start = match.end()
    inner = text[start:].split()
    if "where" in text[:start] and len(inner) > 1 and inner[-1] in ("is", "are", "at"):
        inner.pop()  # "show me where the mug is"
    return _as_description(inner)


def _as_description(words: list[str]) -> list[str]:
    """Turns "which mug is on the left" into "the mug on the left"."""
    if words[0] not in _ASKED_ABOUT or len(words) == 1:
        return words
    asker, *rest = words
    if asker == "what" and len(rest) > 2 and rest[0] in COPULAS and rest[1] in ARTICLES:
        verb = -2 if rest[-1] in PREPOSITIONS else -1  # "what is the man holding" asks for what he holds
        if kind_of(rest[verb]) != Kind.PARTICIPLE:  # "what is the red building"
            return rest[1:]
        return [*_ASKED_ABOUT[asker], *rest[1:verb], rest[0], *rest[verb:]]
    if asker == "who" or rest[0] in COPULAS or rest[0] == "has":
        words = _ASKED_ABOUT[asker] + rest
    elif rest[0] == "of" or rest[0] in ARTICLES or rest[0] in QUANTIFIERS:
        words = ["the", "one", *rest]
    else:
        words = ["the", *rest]
    for index, (word, following) in enumerate(pairwise(words)):
        if word in COPULAS:
            relates = following in PREPOSITIONS or following in PARTICLES or following.endswith("ing")
            return words[:index] + words[index + 1 :] if relates or following == "not" else words
    return words
