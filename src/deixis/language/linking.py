"""Links the chunks into sub-expressions, and finds the subject."""

from collections.abc import Sequence
from dataclasses import replace

from deixis.language import grammar
from deixis.language.attachment import Node, antecedent, host_of
from deixis.language.expression import Chunk, SubExpression
from deixis.language.lexicon import ALSO_NOUNS, DISTANCES, STATIONARY
from deixis.language.word_classes import MODIFIER_KINDS, NOUN_KINDS, Kind, is_verb, kind_of, lacks_object

_SILENT = grammar.ASIDES | {","}
_COORDINATORS = grammar.word_set("and or nor but ,")
_LOCATING = STATIONARY | DISTANCES | grammar.word_set("facing looking dressed located positioned placed")


def link_chunks(words: Sequence[str], chunks: Sequence[Chunk]) -> tuple[int, tuple[SubExpression, ...]]:
    """The subject's index, and sub-expressions that connect every chunk to it."""
    builder = _GraphBuilder(words, chunks)
    builder.build()
    return builder.subject.index, tuple(builder.steps)


class _GraphBuilder:
    def __init__(self, words: Sequence[str], chunks: Sequence[Chunk]) -> None:
        self.words = words
        self.chunks = chunks
        self.groups = self._possessive_groups()
        self.subject_group = self._subject_group()
        self.subject = self.groups[self.subject_group][-1]
        self.steps: list[SubExpression] = []
        self.step_into: dict[int, int] = {}  # chunk index -> the step that attached it

    def build(self) -> None:
        previous = self.subject
        end = 0
        for position, group in enumerate(self.groups):
            node = group[-1]
            gap = range(end, self.chunks[group[0].index].start)
            if position < self.subject_group:
                self._attach(self.subject, node, gap)
            elif position > self.subject_group:
                previous, gap = self._resolve_pronouns(gap, previous)
                self._relate(node, gap or self._leading_relation(position), previous)
                previous = node
            for owned, owner in zip(group[:0:-1], group[-2::-1], strict=True):
                mark = self.chunks[owner.index].end
                self._attach(owned, owner, [mark])
            end = max(self.chunks[node.index].end, end)
        self._finish(self._resolve_pronouns(range(end, len(self.words)), previous)[1], previous)

    def _possessive_groups(self) -> list[list[Node]]:
        """Runs such as "the woman 's dog 's collar". The last of a run stands for it in other relations."""
        groups: list[list[Node]] = []
        end = 0
        for index, chunk in enumerate(self.chunks):
            node = Node(index, self.words[chunk.start : chunk.end], self.words[chunk.head], chunk.is_place)
            if groups and self.words[end : chunk.start] == (grammar.POSSESSIVE_MARK,) and not node.is_place:
                groups[-1].append(node)
            else:
                groups.append([node])
            end = chunk.end
        return groups

    def _subject_group(self) -> int:
        """The first, unless the text opens by saying where: "on the left, a man"."""
        first = self.groups[0][-1]
        is_fronted = self.words[0] in grammar.PREPOSITIONS and self.chunks[0].start > 0
        is_unnamed = first.is_place or (kind_of(first.head) in MODIFIER_KINDS and first.head not in ALSO_NOUNS)
        for position, (group, following) in enumerate(zip(self.groups, self.groups[1:], strict=False)):
            node, next_node = group[-1], following[-1]
            gap = self.words[self.chunks[node.index].end : self.chunks[following[0].index].start]
            is_pause = all(word in _SILENT or word in grammar.COPULAS for word in gap)
            names_thing = kind_of(next_node.head) in NOUN_KINDS or next_node.head == "one"
            if (is_fronted or is_unnamed) and is_pause and names_thing and not next_node.is_place:
                return position + 1
            if not gap and node.is_worn and len(next_node.words) == 1 and next_node.is_alive:
                return position + 1  # "blue shirt guy"
            if not (is_fronted or is_unnamed) or not next_node.is_place:
                break
        return 0

    def _leading_relation(self, position: int) -> range:
        """In "behind the dog", the relation also stands in for the missing subject."""
        first = self.chunks[0]
        is_stand_in = position == 1 and self.subject_group == 0 and first.start == 0
        return range(first.end if is_stand_in and first.end == 1 and self._relates(self.words[0]) else 0)

    @staticmethod
    def _relates(word: str) -> bool:
        return word in grammar.FUNCTION_WORDS or kind_of(word) == Kind.PARTICIPLE

    def _relate(self, node: Node, gap: range, previous: Node) -> None:
        gap_words = self.words[gap.start : gap.stop]
        is_listed = bool(gap_words) and _COORDINATORS.issuperset(gap_words)
        if gap_words == ("and",) and not node.is_worn and (first := self._awaits_partner(previous)):
            previous = first
        if is_listed and previous.parent is not None and previous.is_place == node.is_place:
            shared = self.steps[self.step_into[previous.index]].relation  # "in a hat and a coat"
            self._attach(previous.parent, node, shared)
            if previous.words[0] in ("no", "neither") and gap_words[-1] in ("or", "nor"):  # "with no hat or scarf"
                self.steps[-1] = replace(self.steps[-1], negated=True)
        else:
            host = host_of(node, gap_words, previous, self.subject)
            if (end := self._end_of_denial(gap, node)) is not None:
                self._add_step(host, host, range(gap.start, end))
                gap = range(end, gap.stop)
            self._attach(host, node, gap)

    def _awaits_partner(self, previous: Node) -> Node | None:
        """The woman in "between the woman in red and", although "red" came last."""
        is_first = sum("between" in (self.words[at] for at in step.relation) for step in self.steps) == 1
        return next((node for node in previous.lineage() if is_first and "between" in node.relation), None)

    def _end_of_denial(self, gap: range, node: Node) -> int | None:
        """In "not smiling on the left" only the smile is denied. "Not sitting on the left" is denied whole."""
        for at in gap[2:]:
            negation, predicate, link = self.words[at - 2 : at + 1]
            kind = kind_of(predicate)
            if negation != "not" or kind not in (Kind.PARTICIPLE, Kind.ADJECTIVE) or predicate in _LOCATING:
                continue
            says_where = link in ("on", "in") and (node.is_place or node.is_worn or kind == Kind.ADJECTIVE)
            if says_where or link in ("and", "but", ",", "next", "near", "behind", "beside", "left", "right"):
                return at
        return None

    def _resolve_pronouns(self, gap: range, previous: Node) -> tuple[Node, range]:
        """Turns "on it" into a step back to an earlier chunk, and returns what is left of the gap."""
        start = gap.start
        for at in gap:
            word = self.words[at]
            is_object = at > start and self.words[at - 1] not in grammar.CONJUNCTIONS | grammar.RELATIVES
            if word in grammar.OBJECT_PRONOUNS and is_object:
                host = host_of(None, self.words[start:at], previous, self.subject)
                target = antecedent(word, host) or self._owner(host)
                if target is not None:
                    self._add_step(host, target, range(start, at))
                    previous = target if host.parent else host
                    start = at + 1
        return previous, range(start, gap.stop)

    def _owner(self, node: Node) -> Node | None:
        group = self.groups[self.subject_group]
        return group[-2] if node is self.subject and len(group) > 1 else None

    def _attach(self, host: Node, node: Node, relation: Sequence[int]) -> None:
        node.parent = host
        node.relation = frozenset(self.words[at] for at in relation) - _SILENT
        self.step_into[node.index] = len(self.steps)
        self._add_step(host, node, relation)

    def _add_step(self, host: Node, node: Node, relation: Sequence[int]) -> None:
        relation = tuple(at for at in relation if self.words[at] not in _SILENT)
        negated = (node is not host and node.words[0] in ("no", "neither")) or self._negates(relation)
        self.steps.append(SubExpression(host.index, node.index, relation, negated))

    def _negates(self, relation: Sequence[int]) -> bool:
        """In "not smiling and holding a cup", the cup is held."""
        negated = False
        for at in relation:
            negated = self.words[at] in grammar.NEGATIONS or (negated and self.words[at] not in ("and", "but"))
        return negated

    def _finish(self, tail: range, previous: Node) -> None:
        """Gives the words after the last chunk a step, where they belong to one."""
        if not self.steps:
            self._add_step(self.subject, self.subject, [*range(self.chunks[0].start), *tail])
            return
        last = self.steps[-1]
        has_verb = any(is_verb(self.words[at]) for at in tail) or lacks_object([self.words[at] for at in tail])
        lacks_verb = previous.relation <= grammar.RELATIVES and not (previous.is_place or previous.is_worn)
        is_clause = bool(previous.relation) or not tail or self.words[tail.start] in grammar.COPULAS
        if last.object == previous.index and has_verb and lacks_verb and (is_clause or not self._negates(tail)):
            # "the cow that the man is petting"
            relation = (*last.relation, *(at for at in tail if self.words[at] not in _SILENT))
            self.steps[-1] = replace(last, relation=relation, negated=self._negates(relation))
        elif self._negates(tail):  # "the man in a hat who is not smiling"
            is_relative = self.words[tail.start] in grammar.RELATIVES
            host = host_of(None, self.words[tail.start :], previous, self.subject) if is_relative else self.subject
            self._add_step(host, host, tail)
