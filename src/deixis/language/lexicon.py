"""The kinds of content word that the parser tells apart. A word in no list is taken for a noun."""

from deixis.language.grammar import word_set
from deixis.language.plurals import plural_of


def _with_plurals(words: str) -> frozenset[str]:
    """People also write wrong plurals, such as "sheeps", so some lists name those too."""
    singulars = word_set(words)
    return singulars | set(map(plural_of, singulars))


POSITIONS = word_set("""
    left right top bottom front back middle center centre rear upper lower far leftmost rightmost topmost
    bottommost frontmost uppermost foreground background forefront
""")
DISTANCES = word_set("""
    closest nearest farthest furthest closer nearer farther further close adjacent highest lowest higher
""")
COMPARATIVES = word_set("bigger larger smaller taller shorter")
_SIDES = {"left": "right", "leftmost": "rightmost", "lefthand": "righthand"}
OTHER_SIDE = _SIDES | {right: left for left, right in _SIDES.items()}
MIDDLE = word_set("middle center centre central between")
# A step across the frame and down it.
DIRECTIONS = (
    dict.fromkeys(_SIDES, (-1, 0))
    | dict.fromkeys(_SIDES.values(), (1, 0))
    | dict.fromkeys(word_set("top topmost upper uppermost highest above over atop"), (0, -1))
    | dict.fromkeys(word_set("bottom lower lowest under underneath beneath below"), (0, 1))
)
STATIONARY = word_set("standing sitting seated lying laying parked kneeling resting hanging")
PRESENT_VERBS = word_set("sits sleeps lies leans eats holds carries wears rides touches uses pulls pushes")
TRANSITIVE_VERBS = word_set("""
    holding carrying wearing riding touching petting using pulling pushing hugging feeding cutting driving throwing
    holds carries wears rides touches uses pulls pushes
""")
FRAME_PARTS = word_set("corner side edge row column distance oclock")
FRAMES = word_set("picture pic photo photograph image frame scene shot view")
PARTS = word_set("""
    corner side edge end part portion section half area inside outside tip surface profile bit sliver rest
""")

# A colour word's basic colour, as `encoders.colours.NAMES` spells it.
COLOUR_NAMES = {
    word: words.split()[0]
    for words in (
        *("black", "white", "green", "brown", "orange", "pink", "red maroon", "yellow gold", "purple violet"),
        *("grey gray silver", "beige tan khaki cream", "blue navy teal"),
    )
    for word in words.split()
}
COLOURS = frozenset(COLOUR_NAMES) | word_set("""
    golden turquoise burgundy blond blonde aqua lavender magenta olive peach lime neon
    bronze camo camouflage plaid rainbow dark light pale bright color colour colored coloured colorful
    multicolored multi
""")
ADJECTIVES = word_set("""
    big bigger large larger small smaller little tiny huge giant tall taller short shorter long longer wide
    wider tinier littler narrow thin thinner thick thicker fat skinny slim chubby heavy medium mid mini
    miniature sized high low old older young younger elderly new newer modern antique vintage adult teenage bald
    asian african american indian caucasian round square rectangular circular oval triangular flat straight vertical
    horizontal upright diagonal upside sideways empty full open whole entire partial half single double lone
    main other same different similar identical visible hidden blurry clear shiny dirty clean wet dry hot
    cold warm fresh ripe raw plain fancy pretty cute ugly beautiful nice good bad weird happy sad angry funny
    furry fuzzy fluffy hairy curly leafy grassy snowy sandy rusty dusty cloudy foggy sunny rocky muddy cheesy
    darker lighter brighter wooden metallic plastic metal leather ceramic steel denim concrete wicker floral
    polka vacant unknown broken frozen fallen eaten bitten taken torn worn cut cutoff shown seen held lit
    bent bare naked nude alone apart asleep awake busy ready able soft hard smooth solid transparent electric
    electronic digital decorative male female big real actual regular normal distant central inner outer
    sleeve tilted actually backwards forward ahead together again now still slender sharp rotten
    sexy lil lazy stripey stripy cool creepy dead sleepy curvy drunk ornate fake special invisible barefoot
    mature classic compact commercial public grown blur blury shaggy wooly woolly messy tasty yummy juicy
    crispy creamy bushy smiley pointy spotty chunky stocky healthy dull faint obvious strange odd nearby
    chinese japanese indian mexican italian canadian british european hispanic non burnt sunlit unripe
    comfortable fashionable elegant cozy ancient spicy rubbery tartan paisley argyle glossy matte greasy smoky
    bumpy wavy spiky leaky soggy moldy mouldy mossy misty rainy stormy scruffy shabby skimpy baggy frilly lacy silky
    sparkly glittery bulky flimsy sturdy scary expensive cheap massive enormous gigantic oblong hollow steep rough
    loose defective faulty unsafe intact idle available portable foldable inflatable disposable reusable
    translucent opaque fluorescent reflective rustic wild unlit uncut unmade eyed aged shaven storey longest narrower
""")
# Modifiers that name a thing when nothing follows them: "the orange", "a light", "the adult".
ALSO_NOUNS = word_set("""
    orange peach lime olive cream light rainbow adult male female blonde blond square sleeve
""")
MATERIALS = word_set(
    "glass wood brick stone paper cardboard wool cloth rubber marble iron wire porcelain bamboo cement"
)
STAND_INS = word_set("""
    one ones thing things thingy object objects item items something anything everything stuff piece pieces
    slice slices spot space blob shape number whatever way place anywhere
""")

MALE, FEMALE = word_set("man guy boy"), word_set("woman lady girl")
PLAIN_PEOPLE = MALE | FEMALE | word_set("person kid child dude")
PEOPLE = _with_plurals("""
    man woman guy girl boy lady person kid child baby dude gal chick toddler teen teenager adult male female
    gentleman player batter catcher pitcher umpire ump referee skier snowboarder surfer skater skateboarder
    rider biker cyclist driver passenger worker chef cook officer cop policeman soldier bride groom mother mom
    father dad son daughter grandma grandpa friend spectator runner goalie coach jockey student doctor nurse
    waiter waitress traveler pedestrian someone somebody human infant brunette redhead fellow persons babys
""")
ANIMALS = _with_plurals("""
    animal dog puppy cat kitten kitty horse pony cow bull calf sheep lamb ram goat elephant giraffe zebra bear
    cub teddy bird duck goose chicken hen pigeon parrot seagull donkey pig deer monkey rabbit
    sheeps deers gooses calfs puppys kittys ponys teddys
""") | {"cattle"}
CLOTHES = _with_plurals("""
    shirt tshirt tee jacket coat sweater sweatshirt hoodie hood vest suit dress skirt blouse jersey uniform
    outfit apron robe gown tux tuxedo blazer wetsuit bikini swimsuit hat cap helmet beanie visor bandana
    headband scarf tie necktie glove shoe boot sneaker sandal sock sleeve pant trouser belt mask polo costume
    necklace earring bracelet backpack scarfs
""") | word_set("jeans shorts khakis glasses sunglasses goggles shades clothes clothing attire gear leggings")
HAIRSTYLES = word_set("long short curly wavy straight")
WORN = CLOTHES | word_set("hardhat facemask seatbelt harness ppe hairnet")
BODY_PARTS = _with_plurals("""
    head face hair beard mustache ponytail eye ear nose mouth tongue neck shoulder arm elbow hand finger
    thumb wrist leg knee lap chest belly torso body butt tail trunk tusk horn paw mane wing back foot teeth bodys bellys
""")
# With the body parts, the things that are always on something larger, which must never be given in their place.
COMPONENTS = _with_plurals("""
    handle wheel tire tyre headlight taillight windshield windscreen bumper lid knob strap buckle label tag badge
    whisker beak hoof fin lip eyebrow chin cheek toe antenna propeller pedal handlebar saddle spout shoelace
""") | {"licence plate", "license plate", "number plate", "side mirror", "wing mirror", "tail light"}
# Parts that only some things have, and those things.
_OWNERS = {
    "sail mast oar hull": "boat sailboat ship yacht canoe kayak catamaran",
    "wheel tire tyre headlight taillight windshield windscreen bumper siren": """
        car truck bus van taxi suv jeep tractor train motorcycle motorbike scooter bike bicycle cart vehicle
    """,
    "propeller wing": "plane airplane aeroplane aircraft jet helicopter drone",
    "handle lid spout cork straw": """
        cup mug jug pitcher pot pan teapot kettle jar bottle glass bucket basket bin bag suitcase knife
    """,
    "collar leash": "dog puppy cat kitten",
    "saddle bridle": "horse pony donkey camel",
    "beard mustache moustache goatee tattoo": " ".join(PEOPLE),
}
OWNERS = {
    part: things
    for parts, things in zip(_OWNERS, map(_with_plurals, _OWNERS.values()), strict=True)
    for part in _with_plurals(parts)
}
MARKINGS = _with_plurals("""
    stripe dot spot logo letter lettering number word writing text print pattern design collar button pocket
    trim flower star zipper
""")

# "A slice of pizza" is pizza to a detector. One portion is one thing, however many it is made of.
PORTIONS = _with_plurals("""
    slice piece bit chunk hunk half part portion section sliver bunch stack pile heap set cluster bundle row
    patch loaf stalk sprig clump kind type sort sheet batch amount halfs loafs
""")
GROUPS = _with_plurals("group pair couple herd flock crowd team lot number trio")

# Compounds that are kept whole although their first word looks like a modifier or a verb.
_COMPOUNDS = """
    side mirror, wing mirror, tail light, licence plate, license plate, number plate,
    hard hat, hot dog, hot tub, hot sauce, hot chocolate, dining table, dining chair, parking meter,
    parking lot, cutting board, chopping board, frying pan, washing machine, sewing machine, vending machine,
    rocking chair, folding chair, sleeping bag, shopping cart, shopping bag, swimming pool, bathing suit,
    wedding cake, wedding dress, living room, watering can, rolling pin, serving spoon, walking stick,
    fishing rod, potted plant, stuffed animal, stuffed toy, stuffed bear, high chair, high heel,
    orange juice,
    olive oil, green bean, ice cream, whipped cream, sour cream, light bulb, light switch, light pole,
    traffic light, street light, stop light, stop sign, tank top, crop top, table top, counter top, stove top,
    lap top, desk top, bottle top, back pack, paper towel, remote control, t shirt, trash can, garbage can,
    soda can, beer can, wet suit, french fries, mashed potatoes, double decker, polar bear, teddy bear,
    fire hydrant, cell phone, flip phone, wine glass, tennis racket, baseball bat, hair dryer, hair drier,
    tooth brush, skate board, surf board, snow board, suit case, love seat, arm chair, microwave oven,
    fire place, lady bug, girl scout, boy scout, child seat, man hole, parking spot, parking space,
    top hat
"""
COMPOUNDS = frozenset(
    (first, form) for first, second in map(str.split, _COMPOUNDS.split(",")) for form in (second, plural_of(second))
)

# Nouns that end like a participle or an adjective.
LOOKALIKE_NOUNS = word_set("""
    building ceiling painting drawing railing awning clothing frosting icing topping dressing filling pudding
    dumpling stuffing bedding earring string spring swing sling thing something anything everything writing
    lettering opening duckling stocking legging carving siding seasoning wing ring king sibling moped seaweed
    steed speed breed bunkbed flatbed flowerbed bobsled forest chest crest guest priest armrest headrest
    footrest backrest harvest contest radish danish relish garnish polish goldfish starfish jellyfish catfish
    butterfly dragonfly family belly jelly lily doily trolly dolly holly assembly handful spoonful
""")
