"""Takes the question or command off a description, so that how a person asks makes no difference."""

import re
from itertools import pairwise, takewhile

from deixis.language import lexicon
from deixis.language.grammar import ARTICLES, AUXILIARIES, COPULAS, PARTICLES, PREPOSITIONS, QUANTIFIERS, RELATIVES
from deixis.language.vocabulary import is_english
from deixis.language.word_classes import NOUN_KINDS, Kind, is_verb, kind_of, lacks_object

# "Show", "point" and "spot" are nouns too ("show dog"): they command only before one of these.
_OPENER = r"(?=(?:the|a|an|all|every|each|both|any|my|his|her|that|this|those|these|one of) )"
_PHOTO = r"(?:photo|photograph|picture|pic|image|scene|screenshot|snapshot)"
_SHOWING = r"(?:of|with|showing|containing|featuring|where|in\ which|(?:that\ |which\ )?(?:have|has|shows?|contains?))"
_NOT_FRAMED = r"(?!.*\b(?:wall|frame|framed|hanging|fridge)\b)"  # "a picture of a dog on the wall" is a thing
# What a robot or a photo editor is told to do with the thing. The first ones also take a destination.
_PUT = r"(?:put|place|drop|stack|insert|pour)"
_MOVE = r"(?:move|bring|take|carry|give|hand|pass|push|drag|deliver)"
_COMMAND = rf"""(?:
      {_PUT} | {_MOVE} | show | pick | choose | mark | circle | spot | get | grab | outline | segment | crop | label
    | tap | fetch | lift | press | open | close | clean | empty | remove | erase | blur | count | describe | read
    | track | follow | find | (?:pick|lift|clean|wipe|put)\ (?:up|down|away) | (?:turn|switch)\ (?:on|off)
    | reach\ for | (?:cut|crop|blur|take)\ out | (?:go|walk|drive|move|navigate|come)\ (?:to|towards?)
)"""
_EXCLAMATION = r"""(?:
      oh\ (?:no|dear|boy|man|well) | oh+ | ah+ | uh+ | um+ | hm+ | wow | whoa | ugh | omg | oops | alright
    | sorry(?:\ about\ that)? | my\ bad
    | maybe | perhaps | probably | actually | basically | literally | obviously | honestly | anyway | gosh | geez | jeez
    | damn | dang | good\ (?:grief|lord|god|heavens) | my\ (?:god|gosh|goodness) | for\ \w+(?:\ 's)?\ sake
    | never\ mind | come\ on | (?:all\ right|great|thank\ god)(?=\ ,)
    | (?:wait|look|yes|yeah|no|holy\ \w+)(?=\ (?:,|the|that)\ )
)"""
_LEADING = re.compile(
    rf"""(?:
        , | please | kindly | (?:hi|hey|hello)\ there | hey | hi(?!\ vis)
      | ok(?:ay)?(?:\ cool|(?!\ sign)) | hello(?!\ kitty)
      | {_EXCLAMATION} | now | so | well(?=\ ,) | good\ (?:morning|afternoon|evening) | just(?=\ (?:find|show|point))
      | excuse\ me | thanks | thank\ you | in\ (?:this|the)\ {_PHOTO}(?=\ (?:,|find|where|which|who|what))
      | (?:can|could|would|will|do)\ (?:you|u|i|we)(?:\ (?:see|spot|know|have|get))?
      | (?:i|we)\ (?:want|need|would\ like)(?:\ you)?(?:\ to(?:\ (?:see|know))?)?
      | (?:(?:i\ am|we\ are)\ )(?:looking|searching)\ for | (?:look|looking|search)\ for
      | (?:i|we)\ (?:was|am|were|are)\ (?:wondering|hoping|trying)(?:\ (?:if|whether|to))?
        (?:\ you\ (?:could|can|would))?
      | (?:i|we)\ (?:have\ |just\ )?(?:lost|misplaced|can\ not\ (?:find|see)|am\ missing|think|believe|mean)
      | (?:i|we)\ would\ (?:really\ like|love)(?:\ you)?(?:\ to(?:\ (?:see|know))?)?
      | mind\ (?:finding|showing\ me|locating|pointing\ (?:to|at|out)) | be\ (?:able|so\ kind\ as|kind\ enough)\ to
      | (?:what|how)\ about | help(?=\ ,)
      | (?:is\ it|would\ it\ be)\ possible\ to | any\ (?:idea|chance)(?:\ you\ (?:could|can))? | have\ you\ seen
      | (?:(?:show|get|list)\ )?(?:(?:all|any|some)\ (?:of\ )?(?:the\ |my\ )?|my\ |our\ |which\ )?{_PHOTO}s
        \ {_SHOWING}{_NOT_FRAMED}
      | an?\ (?:close\ up\ )?{_PHOTO}\ {_SHOWING}{_NOT_FRAMED} | (?:the\ )?{_PHOTO}\ of(?=\ (?:my|our)\ ){_NOT_FRAMED}
      | (?:the|that)\ {_PHOTO}\ (?:where|in\ which) | how\ many(?:\ of(?=\ the\ ))?
      | what\ (?:colou?r|size|brand|breed|kind|type)\ (?:is|are) | what\ (?:kind|type|sort|breed|brand)\ of
      | what\ (?:does|do)(?=\ .*\ (?:say|show|look\ like)$) | where\ did\ (?:i|we)\ (?:put|leave) | which\ way\ is
      | (?:does|do)\ (?:this|the)\ {_PHOTO}\ (?:have|show|contain)
      | help\ me(?:\ to)? | tell\ (?:me|us) | try\ (?:to|and) | let\ (?:'s|me|us)(?:\ see)? | go\ to
      | where(?:\ in\ (?:this|the)\ {_PHOTO})?(?:\ exactly)?(?:\ (?:is|are|was|were))?
      | (?:is|are)\ there | there\ (?:is|are) | (?:this|it|that|here)\ is(?=\ (?:the|a|an)\ )
      | (?:which(?:\ ones?)?|who|what(?!.*ing(?:\ (?:on|in|at))?$))\ (?:is|are)(?=\ (?:the|a|an|my)\ )
      | (?:find|locate|detect|identify|select|highlight)(?:\ (?:for\ )?(?:me|us))?
      | (?:show|give|get|bring|hand|pass)\ (?:me|us) | point\ (?:me\ )?(?:to|at|out|towards?)
      | (?:click|tap|zoom\ in|focus)\ on(?=\ (?:the|a|an)\ ) | click(?:\ on)? | pick\ out | look\ at
      | (?:draw|put)\ a\ (?:bounding\ )?(?:box|rectangle|circle)\ (?:around|round|on|over)
      | (?:\w+\ ,\ (?:please\ )?)?{_COMMAND}(?=\ {_OPENER}(?!that\ (?!one\ )|all\ the\ way\ ))
      | show(?=\ (?:left|right|top|bottom|middle)\ )
      | (?:show|mark|circle|pick|choose)(?=\ (?:where|which)\ )
    )\ """.replace(_OPENER, _OPENER.replace(" ", r"\ ")),
    re.VERBOSE,
)
_TRAILING = re.compile(
    rf" (?:,|etc|please|thanks|thank you|for me|in this {_PHOTO}|in the image|located|(?:can|could|will) you"
    r"|(?:thanks|thank you) (?:a lot|so much|very much|in advance)|if (?:you can|possible))$"
)
_SPEAKER = re.compile(r"\b(?:i|we|you|my|our|hi|hello|hey|please|sorry|question)\b")
# A request that follows small talk: "..., so please take your time and find the cup".
_REQUEST = re.compile(
    r"""(?: (?<=,\ ) | (?<=\band\ ) | (?<=\bso\ ) | (?<=\bbut\ ) | (?<=\bplease\ ) | (?<=\byou\ )
          | (?<=\bme\ ) | (?<=\bto\ )(?=(?:find|locate|know)\ ) | (?=i\ ) )
        (?: (?:just\ )?(?:find|locate|detect|identify|highlight|spot|(?:show|tell)\ me|point\ (?:to|at|out))
          | where\ (?:is|are) | know\ where | i\ (?:am\ looking\ for|can\ not\ find)
          | i\ (?:need|want)(?=\ (?:the|an?|my)\ ) )
        \ (?!(?:where\ )?(?:it|them|him|he|she|they|one|that|this|her)(?:\ (?:,|for|is|are|in|please)\b|\ ,|$))""",
    re.VERBOSE,
)
# What no photo shows: a second request for "it", and when or why the speaker met the thing.
_SMALL_TALK = re.compile(
    r""" \ ,(?:\ (?:so|and|please))*\ (?:(?:can|could|would|do)\ you|where\ (?:is|are)\ (?:it|they|he|she)
              |any\ idea|help|(?:find|locate)\ (?:it|them|him|her)|thanks|i\ (?!think|believe|mean))(?:(?!\ ,).)*
       | (?:\ (?:that|which))?\ (?:i|we)\ (?:saw|bought|got|had|found|lost|took|met|used)
         (?=$|\ ,|\ (?:during|when|last|yesterday|for))(?:(?!\ ,).)*
       | \ (?:because|since)\ (?:i|we|my)\b(?:(?!\ ,).)* | (?<=\ ,)\ i\ (?:think|believe)
       | \ (?:from\ )?(?:yesterday|last\ (?:night|week|month|year|summer|winter))\b""",
    re.VERBOSE,
)
_NO_SIDE = r"(?! (?:the |my |your )?(?:far |very )?(?:left|right|top|bottom|middle|center|front|back)\b)"
# An opener, and the words after the description that belong to it. The block is not yet "in the bowl".
_CLOSERS = [
    (r"where", r" (?:is|are|at)$"),  # "show me where the mug is"
    (rf"{_PHOTO}s? ", r" in (?:it|them)$"),  # "photos with a dog in them"
    (r"what do", r" (?:say|show|look like)$"),
    (r"how many|what \w+ of", r" (?:(?:is|are) (?:there|this|that|these|it|here|visible)|(?:do|can) you see)$"),
    (rf"\b{_PUT} $", rf"(?<! is)(?<! are) (?:on top of|(?:in|into|inside|on|onto|under|next to){_NO_SIDE}) .*"),
    (rf"\b{_MOVE} $", rf"(?<!next)(?<!close)(?<!est) (?:to|into|onto){_NO_SIDE} .*"),
]
_ASKED_ABOUT = {"who": ["the", "person"], "what": ["the", "thing"], "which": ["the", "one"]}
_VAGUE = lexicon.PARTS | lexicon.PORTIONS | lexicon.FRAME_PARTS | lexicon.STAND_INS
_LONGEST_TRAILER = 24  # characters; searching only the tail keeps the work linear


def unwrap(words: list[str]) -> list[str]:
    """The description inside "can you show me ..., please". Something is always left."""
    text = _without_trailers(" ".join(words))
    start = _after_openers(text, 0)
    for request in _REQUEST.finditer(text):
        if request.start() >= start and _SPEAKER.search(text, start, request.start() + 1):
            start = _after_openers(text, request.end())
    inner = _SMALL_TALK.sub("", text[start:]).strip(", ") or text[start:]
    for opener, closer in _CLOSERS if start else ():
        if re.search(opener, text[:start]):
            inner = re.sub(closer, "", inner, count=1)
    words = inner.split()
    return _as_description(words[1:] if _opens_with_a_verb(words) else words)


def _opens_with_a_verb(words: list[str]) -> bool:
    """Any other command: "water the plant", but not "book the bird is on", "half the pizza" or "bowl the big one"."""
    first, *rest = words
    if rest[:1] not in (["the"], ["my"]) or kind_of(first) != Kind.OTHER or first in _VAGUE or not is_english(first):
        return False
    main = [*takewhile(lambda word: word not in RELATIVES, rest)]
    is_clause = lacks_object(rest) or any(word in COPULAS | AUXILIARIES or is_verb(word) for word in main[2:])
    return (
        not is_clause and "one" not in rest and any(kind_of(word) in NOUN_KINDS and word not in _VAGUE for word in rest)
    )


def _without_trailers(text: str) -> str:
    while match := _TRAILING.search(text, max(0, len(text) - _LONGEST_TRAILER)):
        if text[: match.start()] == ",":
            break
        text = text[: match.start()]
    return text


def _after_openers(text: str, start: int) -> int:
    while match := _LEADING.match(text, start):
        start = match.end()
    return start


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
