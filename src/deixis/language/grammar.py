"""The closed classes of English: words that build a phrase and name nothing."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ARTICLES = word_set("a an the")
POSSESSIVES = word_set("his her its their my your our")
QUANTIFIERS = word_set("all every each both several many multiple")
DETERMINERS = ARTICLES | POSSESSIVES | QUANTIFIERS | word_set("this these those some any another no neither")
_NUMBER_NAMES = "one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {name: value for value, name in enumerate(_NUMBER_NAMES.split(), start=1)}
_ORDINAL_NAMES = """
    first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth
    sixteenth seventeenth eighteenth nineteenth twentieth
"""
_ENDINGS = {1: "st", 2: "nd", 3: "rd"}
ORDINAL_VALUES = {name: value for value, name in enumerate(_ORDINAL_NAMES.split(), start=1)}
ORDINAL_VALUES |= {
    f"{value}{_ENDINGS.get(value % 10 if value > 20 else value, 'th')}": value for value in range(1, 100)
}
ORDINALS = frozenset(ORDINAL_VALUES) | {"last"}

PREPOSITIONS = word_set("""
    about above across against along alongside amid among amongst around as at atop behind below beneath
    beside besides between beyond by during except for from in into of on onto over than through to toward
    towards under underneath upon with within without
""")
# These also occur inside chunks ("button down shirt", "the near one"), so the tagger decides.
PARTICLES = word_set("up down off out near next inside outside away past like opposite")
COPULAS = word_set("is are was were am be been being")
RELATIVES = word_set("that which who whom whose where what when")
CONJUNCTIONS = word_set("and or nor but while ,")
AUXILIARIES = word_set("has have had having does do did could will would should might")
NEGATIONS = word_set("not no without never neither nor except lacking lacks")
SUBJECT_PRONOUNS = word_set("i he she we they")
OBJECT_PRONOUNS = word_set("it him her them itself himself herself themselves")
VIEWERS = word_set("us me you viewer")
ASIDES = word_set("lol sorry oops yes yeah yep ok okay haha please thanks there here also if so because")
DEGREES = word_set("""
    very most more less least extreme extremely almost slightly hardly mostly partly partially barely fully
    completely totally directly immediately just only really kinda somewhat too
""")
POSSESSIVE_MARK = "'s"
QUOTE = '"'  # precedes a quoted word while it is read, and stands for it while it is parsed

NEVER_IN_A_CHUNK = (
    PREPOSITIONS
    | COPULAS
    | AUXILIARIES
    | SUBJECT_PRONOUNS
    | ASIDES
    | (RELATIVES - {"that"})
    | (OBJECT_PRONOUNS - {"her"})
    | {POSSESSIVE_MARK, "not", "never", "but", "while", "nor"}
)
FUNCTION_WORDS = NEVER_IN_A_CHUNK | DETERMINERS | CONJUNCTIONS | PARTICLES | RELATIVES | DEGREES
