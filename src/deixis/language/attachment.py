"""Decides which chunk a relation describes: in "man in a red shirt holding a cup", the man holds it."""

from collections.abc import Sequence
from dataclasses import dataclass

from deixis.language import grammar, lexicon
from deixis.language.grammar import word_set
from deixis.language.word_classes import Kind, kind_of

# What a thing has, wears or holds describes it, and the description then returns to the thing itself.
_HAVING = word_set("with without has have having wearing wears holding holds carrying carries and or")
_CONTACT = word_set("on in around over to at under behind up down across inside")
_LANDMARKS = lexicon.DISTANCES | word_set("of next near beside behind under below above beneath underneath by")
_APART = _LANDMARKS - {"of", "by"} | word_set("left right front")
_MAIN_CLAUSE = grammar.SUBJECT_PRONOUNS | word_set("is are was were has have it ,")
_VIEWPOINTS = grammar.VIEWERS | {"camera", "cam"}
_NOT_VERBS = grammar.FUNCTION_WORDS | lexicon.POSITIONS | lexicon.FRAME_PARTS | lexicon.DISTANCES


@dataclass
class Node:
    """A chunk while its graph is being built."""

    index: int
    words: Sequence[str]
    head: str
    is_place: bool
    parent: "Node | None" = None
    relation: frozenset[str] = frozenset()

    @property
    def is_alive(self) -> bool:
        return kind_of(self.head) in (Kind.PERSON, Kind.ANIMAL)

    @property
    def is_worn(self) -> bool:
        """Clothes, and a bare colour, as in "the man in red"."""
        is_top = self.head == "top" and not self.is_place
        return (is_top or kind_of(self.head) in (Kind.CLOTHING, Kind.COLOUR)) and not self.is_apart

    @property
    def is_apart(self) -> bool:
        """Whether it lies somewhere else than its parent: "left of the tie" names no tie that is worn."""
        is_own = self.is_place or self.words[0] in grammar.POSSESSIVES
        return not is_own and not self.relation.isdisjoint(_APART)

    @property
    def is_body_part(self) -> bool:
        return self.head in lexicon.BODY_PARTS and not self.is_place

    @property
    def is_attribute(self) -> bool:
        """Whether it only describes its parent."""
        is_contents = self.relation == {"of"} and self.parent is not None and not self.parent.is_part
        is_had = self.head == grammar.QUOTE or not self.relation or not self.relation.isdisjoint(_HAVING)
        return (self.is_place or self.is_worn or self.is_body_part or is_contents or is_had) and not self.is_apart

    @property
    def is_part(self) -> bool:
        return self.is_body_part or self.head in lexicon.PARTS or self.head in lexicon.POSITIONS

    def lineage(self) -> "list[Node]":
        """Itself, the few chunks above it, and the subject; the limit keeps the work linear."""
        nodes = [self]
        while (parent := nodes[-1].parent) is not None and len(nodes) < 8:
            nodes.append(parent)
        return nodes


def host_of(node: Node | None, gap: Sequence[str], previous: Node, subject: Node) -> Node:
    """The chunk that `gap` relates to `node`, which is None for a pronoun. `previous` precedes the gap."""
    first = gap[0] if gap else ""
    lineage = previous.lineage()
    if first == "of":
        return previous
    if first in _MAIN_CLAUSE:
        return subject
    if first in grammar.CONJUNCTIONS:
        return _described(previous.parent or previous)
    if first in grammar.RELATIVES:
        alive = _nearest_alive(lineage) if first.startswith("who") else None
        return alive or next((above for above in lineage if not (above.is_place or above.is_worn)), subject)
    if not gap:
        return subject if node is None or node.is_place else _nearest_alive(lineage) or subject
    if node is None:  # "a plate with a fork on it"
        return _described(previous) if previous.is_place or previous.is_worn else previous
    if _is_detail(node, gap, previous):
        return previous
    if node.is_place:
        return subject if node.head in _VIEWPOINTS and not _verbs(gap) else _placed(gap, previous)
    if gap[-1] in ("with", "wearing") and (owner := _owner(node, lineage)):
        return owner
    verbs = _verbs(gap)
    if node.is_worn or node.is_body_part or (verbs and not all(verb.endswith("ed") for verb in verbs)):
        alive = _nearest_alive(lineage)
        if alive is not None:
            return alive
    return _described(previous)


def _owner(part: Node, lineage: Sequence[Node]) -> Node | None:
    """In "a boat on a beach with a sail" only the boat can have it, and a rider's hat is not the horse's."""
    if part.is_worn and lineage[0].is_alive and not lineage[0].relation.isdisjoint(("on", "riding")):
        return next((node for node in lineage if kind_of(node.head) == Kind.PERSON), None)
    owners = lexicon.OWNERS.get(part.head, frozenset())
    return next((node for node in lineage if node.head in owners), None)


def _verbs(gap: Sequence[str]) -> set[str]:
    return set(gap) - _NOT_VERBS


def _nearest_alive(lineage: Sequence[Node]) -> Node | None:
    return next((node for node in lineage if node.is_alive), None)


def _described(node: Node) -> Node:
    """The nearest chunk, from `node` upwards, that is a thing in its own right."""
    return next((above for above in node.lineage() if not above.is_attribute or not above.parent), node)


def _is_detail(node: Node, gap: Sequence[str], previous: Node) -> bool:
    """Whether the relation goes on about the attribute just named: "with a bag on her back"."""
    if previous.is_place:
        return False
    if gap[-1] == "with":
        return previous.is_worn and (node.head in lexicon.MARKINGS | {grammar.QUOTE} or node.head.isdecimal())
    if (gap[-1] not in _CONTACT and "top" not in gap) or previous.relation.isdisjoint(_HAVING):
        return False
    if node.is_place:
        return node.words == ("top",) or (node.head in _VIEWPOINTS and previous.is_body_part)
    is_owned = node.is_body_part or node.words[0] in grammar.POSSESSIVES
    return is_owned or (previous.is_body_part and previous.head != "hair" and not node.is_worn)


def _placed(gap: Sequence[str], previous: Node) -> Node:
    """A place says where the subject is, unless it picks out a landmark: "next to the man on the left"."""
    for node in previous.lineage():
        is_landmark = (node.is_alive or not node.relation.isdisjoint(_LANDMARKS)) and not node.is_attribute
        is_counted = gap[-1] == "from" and not grammar.ORDINALS.isdisjoint(node.words)
        is_excepted = "except" in node.relation  # the place in "except the brown one on the left" is not the subject's
        if node.parent is None or is_counted or is_excepted or (is_landmark and node.words[0] not in ("a", "an")):
            return node
    return previous


def antecedent(pronoun: str, host: Node) -> Node | None:
    """What "it" or "him" stands for, in a relation that describes `host`."""
    above = [node for node in host.lineage()[1:] if not node.is_place]
    if pronoun not in ("it", "itself", "them"):
        return _nearest_alive(above) or next(iter(above), None)
    return next((node for node in above if kind_of(node.head) != Kind.PERSON), next(iter(above), None))
