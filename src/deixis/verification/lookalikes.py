"""Which of the backbone's labels exclude each other.

That another label suits a region better says little by itself, since it may be a part, a synonym or a finer kind.
"""

from deixis.encoders.owlvit.spec import LABELS
from deixis.language.parts import with_article
from deixis.language.plurals import singular_of

_MAMMALS = """dog, cat, horse, sheep, cow, elephant, bear, zebra, giraffe, goat, pig, deer, camel, donkey, monkey, lion,
    tiger, rabbit, squirrel, fox"""
_FAMILIES = (
    f"{_MAMMALS}, bird, fish, dolphin, turtle, frog, snake, lizard, crab, butterfly, bee, spider",
    f"{_MAMMALS}, duck, goose, swan, chicken, pigeon, seagull, parrot, owl, penguin",
    "car, truck, bus, train, airplane, helicopter, boat, bicycle, motorcycle, tractor, excavator, forklift, rocket",
    "traffic light, stop sign, fire hydrant, parking meter, street light, traffic cone, mailbox, trash can",
    "tower, bridge, rocket, crane, tent, fountain",
    "hat, helmet, headphones, headband",
    "cap, helmet, headphones, headband",
    "tie, scarf, necklace",
    "backpack, handbag, suitcase, basket, umbrella",
    "skis, snowboard, sled, skateboard, surfboard",
    "baseball bat, tennis racket, golf club, hockey stick, fishing rod, paddle",
    "soccer ball, basketball, tennis ball, baseball, volleyball, frisbee, kite, balloon, baseball glove",
    "guitar, violin, cello, piano, drum, trumpet, saxophone, flute, accordion",
    "fork, knife, spoon, chopsticks, spatula, scissors, toothbrush, pen",
    "bottle, wine glass, cup, bowl, plate, vase, teapot, pan, bucket",
    "bottle, wine glass, mug, bowl, saucer, vase, kettle, pan, bucket",
    """banana, apple, orange, lemon, lime, pear, peach, grapes, strawberry, pineapple, watermelon, avocado, coconut,
    broccoli, carrot, tomato, potato, onion, pepper, cucumber, lettuce, corn, mushroom, pumpkin""",
    "salad, sandwich, hot dog, pizza, fries, donut, cake, cookie, ice cream, sushi, rice, pasta, soup",
    "coffee, beer, wine, juice",
    "chair, couch, bed, table, toilet, bathtub, sink, bookcase",
    "microwave, oven, toaster, refrigerator, blender, coffee maker, dishwasher, washing machine, hair drier",
    "tv, laptop, keyboard, mouse, remote, cell phone, camera, printer, book, clock",
    "hammer, wrench, screwdriver, drill, saw, shovel, broom",
)
_SYNONYMS = {"bike": "bicycle", "motorbike": "motorcycle", "plane": "airplane", "phone": "cell phone", "sofa": "couch"}
_SYNONYMS |= {"fridge": "refrigerator", "puppy": "dog", "kitten": "cat", "television": "tv", "doughnut": "donut"}
_ALSO_MEANS = {"bike": "motorcycle"}
_ROWS = [{LABELS.index(" ".join(name.split())) for name in family.split(",")} for family in _FAMILIES]
_BY_NOUN = {with_article(singular_of(label)): row for row, label in enumerate(LABELS)}
_BY_NOUN |= {with_article(word): LABELS.index(label) for word, label in _SYNONYMS.items()}


def lookalikes_of(noun: str) -> list[int]:
    """Indices into the labels, for a noun with its article. A noun in no family has none."""
    name = singular_of(noun.removeprefix("a ").removeprefix("an "))
    row, also = _BY_NOUN.get(with_article(name)), _ALSO_MEANS.get(name)
    return sorted({x for family in _ROWS if row in family for x in family if x != row and LABELS[x] != also})
