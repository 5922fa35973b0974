"""Generated expressions and negatives say true things about their boxes."""

import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto
from deixis.datasets.negatives import negatives_for
from deixis.language import parse
from deixis.training.data.cases import Case, Layout
from deixis.training.data.mixture import DataMixture
from deixis.training.settings import MIX
from deixis.training.synthetic.box_expressions import ExpressionGenerator
from deixis.training.synthetic.caption_expressions import from_captions
from deixis.training.synthetic.collage import side_by_side
from deixis.training.synthetic.synthetic_scenes import ObjectBank


def test_generated_expressions_agree_with_the_boxes(coffee):
    checked = set()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        corners = rng.uniform(0, 0.8, (5, 2))
        boxes = np.hstack([corners, corners + rng.uniform(0.12, 0.2, (5, 2))]).astype(np.float32)
        layout = Layout(lambda: coffee, boxes, ("cup",) * 4 + ("laptop",))
        x = boxes[:, 0] + boxes[:, 2]
        for case in ExpressionGenerator(layout, random.Random(seed)).cases(20):
            expression = parse(case.text)
            assert expression.noun(expression.subject).removesuffix("s") in {case.category, ""}
            own = case.boxes[:, 0] + case.boxes[:, 2]
            rules = {
                r"leftmost cup": own == x[:4].min(),
                r"(second|2nd) cup from the right": own == np.sort(x[:4])[-2],
                r"cup (to the )?left of (the )?laptop": (own < x[4]) if len(own) else (x[:4] >= x[4]),
                r"every cup": len(own) == 4,
            }
            for pattern, holds in rules.items():
                if re.fullmatch(f"(the )?{pattern}", case.text):
                    assert np.all(holds), case.text
                    checked.add(pattern)
    assert len(checked) == 4


def test_a_synthetic_scene_puts_real_regions_on_the_new_boxes(coffee, things, overlap):
    bank = ObjectBank([Layout(lambda: coffee, np.array([things["cup"]]) / coffee.frame, ("cup",))])
    wanted = np.array([[0.05, 0.5, 0.25, 0.9], [0.6, 0.1, 0.9, 0.4]])
    scene = bank.layout(wanted, ("cup", "cup"), np.random.default_rng(0)).scene()
    for box in wanted:
        cups = [own for own, label in zip(scene.xyxy, scene.labels, strict=True) if label in {"cup", "mug"}]
        assert max(overlap(box, own) for own in cups) > 0.8
    assert bank.layout(wanted, ("zebra", "zebra"), np.random.default_rng(0)) is None


def test_borrowed_regions_teach_places_but_no_appearance(model, astronaut, things):
    spatial = ["person on the left", "the biggest person", "second from right", "the person next to the orange"]
    appearance = ["red shirt", "left woman", "person sitting", "the person on the left light brown", "person in a hat"]
    appearance += ["the person left of the peeled orange", "the person by the window", "person without glasses"]
    size, boxes = (astronaut.width, astronaut.height), (things["woman"], things["helmet"])
    photo = AnnotatedPhoto(size=size, boxes=np.array(boxes), categories=("person", "orange"))
    real = Example(
        id="0", dataset="own", image=Path("a.jpg"), text="red shirt", boxes=boxes[:1], image_id="real", size=size
    )
    rows = [real, *(replace(real, image=None, image_id="lost", text=text) for text in spatial + appearance)]
    mixture = DataMixture(rows, {real.image: lambda: astronaut}, {"real": photo, "lost": photo}, model.eye, seed=0)
    cases = mixture.cases(dict.fromkeys(MIX, 0) | {"rows without photos": 1})
    assert {case.text for case in cases["rows without photos"]} == set(spatial)
    assert [case.text for case in cases["rows"]] == ["red shirt"]


def test_photos_side_by_side_keep_the_texts_that_tell_them_apart(coffee, astronaut, things, overlap):
    def cases(scene, thing, *texts):
        box, source = np.array([things[thing]]) / scene.frame, lambda: scene
        return [Case(source, text, box, category="thing") for text in texts]

    given = cases(coffee, "cup", "white cup", "shiny thing", "left cup") + cases(
        astronaut, "helmet", "black helmet", "shiny thing"
    )
    made = list(side_by_side(given, 1, random.Random(0)))
    assert {case.text for case in made} == {"white cup", "black helmet"}
    assert overlap(made[0].boxes[0], made[1].boxes[0]) == 0
    for case in made:
        assert max(overlap(case.boxes[0], box) for box in case.scene().xyxy) > 0.7


def example(text, image_id="1", category="dog", box=(0, 0, 9, 9), **more):
    return Example(
        id=text,
        image=Path(image_id),
        text=text,
        boxes=(box,),
        dataset="d",
        image_id=image_id,
        category=category,
        **more,
    )


@pytest.mark.parametrize("seed", range(5))
def test_negatives_go_to_photos_that_lack_the_thing(seed):
    holds = {"1": ("dog", "couch"), "2": ("dog", "chair"), "3": ("dog", "tv"), "4": ("cat", "couch")}
    annotations = {key: AnnotatedPhoto((9, 9), np.zeros((2, 4)), names) for key, names in holds.items()}
    rows = [example("black dog on the couch"), example("white dog", "2"), example("brown dog", "3"), example("it", "4")]
    made = {
        each.kind: each.example()
        for each in negatives_for(rows, rows, annotations, random.Random(seed))
        if each.source is rows[0]
    }
    assert made["absent"].image_id == "4"
    assert made["anchor"].image_id == "3"  # a chair might be called a couch
    assert made["attribute"].text == "white dog on the couch"
    assert all(each.boxes == () for each in made.values())


def test_clothes_name_their_wearer_and_their_lack_names_the_other():
    man, woman = (0, 0, 40, 100), (60, 0, 100, 100)
    phrases = [
        example("a man", category="people", box=man, chain=1),
        example("a woman", category="people", box=woman, chain=2),
        example("a red hat", category="clothing", box=(10, 0, 30, 15), chain=3),
    ]
    about_hats = [each for each in from_captions(phrases, random.Random(0)) if "hat" in each.text]
    assert {(each.boxes[0], "red" in each.text) for each in about_hats} == {(man, True), (woman, False)}
