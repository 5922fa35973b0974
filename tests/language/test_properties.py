"""What holds for any text, checked on seeded jumbles of the words that the rules know."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deixis import DeixisError
from deixis.language import alternatives, grammar, lexicon, parse
from deixis.language.inscriptions import inscriptions_of
from deixis.language.queries import query_of
from deixis.language.ranking import ranking_of, text_without

CONTENT = """
    man woman dog shirt hand cup table slice group pair red orange big left right top back side corner
    second closest picture camera holding sitting parked one two 12 can find show please hot us
    café 's says button number non hatless , of of the the haired missing nobody bigger leftmost among sky blue
"""
VOCABULARY = sorted(grammar.FUNCTION_WORDS) + CONTENT.split() * 5
KNOWN = sorted(lexicon.PARTS | lexicon.POSITIONS | lexicon.FRAMES | lexicon.GROUPS | lexicon.PORTIONS | lexicon.COLOURS)
ASKING = sorted(grammar.word_set("which what who where is are the a please thanks find show me you for located at"))
MARKS = [
    *"'.,:;!?()-&/_`\u2019\u2026\u00ad\u0307\u0301\u0130\u00df\u00b2\u00bd\u0663\u2167\ufb01\ud800\0\n",
    "'s",
    "n't",
    '"',
    "#",
    "w/o",
]
words = st.sampled_from(VOCABULARY) | st.sampled_from(ASKING) | st.sampled_from(KNOWN)
pieces = st.lists(st.tuples(words | st.sampled_from(MARKS), st.sampled_from([" ", " ", " ", ""])), max_size=12)
any_text = st.text(max_size=20) | pieces.map(lambda parts: "".join(map("".join, parts))) | st.lists(words).map(" ".join)


def jumbles(count, seed):
    rng = random.Random(seed)
    texts = (" ".join(rng.choices(VOCABULARY, k=rng.randint(1, 14))) for _ in range(count))
    return [text for text in texts if any(map(str.isalpha, text))]


def check_graph(expression):
    end = 0
    for chunk in expression.chunks:
        assert end <= chunk.start <= chunk.head < chunk.end <= len(expression.words)
        end = chunk.end
    assert expression.sub_expressions
    reached = {expression.subject}
    for step in expression.sub_expressions:
        # So evidence reaches the subject when the steps run last first.
        assert step.subject in reached
        assert all(0 <= at < len(expression.words) for at in step.relation)
        reached.add(step.object)
    assert reached == set(range(len(expression.chunks)))


def check_sound(expression):
    check_graph(expression)
    assert any(map(str.isalnum, "".join(expression.words))) and " ".join(expression.words).encode()
    assert all(any(map(str.isalnum, expression.phrase(index))) for index in range(len(expression.chunks)))
    assert expression.count is None or expression.count > 1
    rankings = filter(None, (ranking_of(expression, index) for index in range(len(expression.chunks))))
    for said in (*rankings, *inscriptions_of(expression)):
        assert {*said.words} <= {*range(len(expression.words))} and text_without(expression, said.words)
    assert all(alternatives(expression.text)) and query_of(expression).kind


def test_every_chunk_is_connected_to_the_subject():
    for text in jumbles(2000, seed=0):
        check_sound(parse(text))


@settings(
    max_examples=15 * int(os.environ.get("DEIXIS_FUZZ_ROUNDS", 40)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(any_text)
def test_any_text_gives_a_sound_graph_or_a_refusal(text):
    try:
        expression = parse(text)
    except DeixisError as error:
        assert "\n" not in str(error)
    else:
        check_sound(expression)


def test_case_spaces_and_a_command_change_nothing():
    for text in jumbles(500, seed=1):
        plain = parse(f"the {text} mug")
        asked = parse(f"Please find  THE {text.upper().replace(' ', '  ')} mug?")
        assert (asked.words, asked.chunks) == (plain.words, plain.chunks)


def test_threads_get_the_same_parses():
    texts = jumbles(600, seed=2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(parse, texts)) == [parse(text) for text in texts]


def test_parsing_imports_nothing_heavy():
    script = "import sys, deixis.language as language; language.parse('a mug'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"torch", "onnxruntime", "transformers", "py3langid"} & set(modules.stdout.split())
