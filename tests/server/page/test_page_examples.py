"""Every text that the page suggests, in page/examples.js, gets the right answer."""

import pytest

# Model-labelled.
HAIR, NOSE, CAT, TABLE = (150, 15, 305, 150), (228, 215, 298, 275), (0, 0, 451, 300), (0, 0, 600, 400)
ROCKET, TOWERS = (305, 125, 340, 412), [(0, 0, 92, 427), (165, 120, 215, 415), (425, 120, 485, 415), (555, 0, 640, 427)]


@pytest.fixture(scope="module")
def meant(things):
    """For each example, the boxes of its texts in Find, Compare and Group. Texts with one box name one thing."""
    woman, flag, helmet, cup, spoon = map(things.get, ("woman", "flag", "helmet", "cup", "spoon"))
    return {
        "astronaut.jpg": ([things["shuttle"], helmet, HAIR], [woman, woman], [woman, flag, woman, helmet, flag]),
        "coffee.jpg": ([spoon, things["saucer"]], [cup, cup], [cup, spoon, cup, spoon, TABLE]),
        "rocket.jpg": ([TOWERS[2], TOWERS[0], TOWERS[3]], [TOWERS[0], TOWERS[3]], [ROCKET, TOWERS[0]] * 2),
        "chelsea.jpg": ([things["right eye"], things["left eye"], CAT], [CAT, CAT], [CAT, NOSE] * 2),
    }


def test_each_suggested_text_gets_the_right_answer(visit, server, meant, overlap):
    def fits(match, box):
        return match is not None and overlap(match["xyxy"], box) > 0.5

    def wrong_answers(example):
        scene = server.upload((name := example["file"], server.client.get(f"/examples/{name}").content))
        to_find, to_compare, to_group = meant[name]
        texts = [*example["find"], example["absent"]]
        *found, absent = server.client.post(f"{scene}/find", json={"texts": texts}).json()
        for answer, box in zip(found, to_find, strict=True):
            if not any(match["confidence"] >= 0.5 and fits(match, box) for match in answer["matches"]):
                yield answer
        if absent["matches"]:
            yield absent
        first, second = example["compare"]
        pair = server.client.post(f"{scene}/same", json={"first": first, "second": second}).json()
        if pair["same"] != (to_compare[0] == to_compare[1]) or not all(map(fits, pair["matches"], to_compare)):
            yield pair
        for group in server.client.post(f"{scene}/group", json={"texts": example["group"]}).json():
            box = to_group[group["indices"][0]]
            members = [index for index, each in enumerate(to_group) if each == box]
            if group["indices"] != members or not fits(group["match"], box):
                yield group

    examples = visit(fragment="examples.js", wait=False).page.evaluate(
        "import('./examples.js').then((module) => module.EXAMPLES)"
    )
    wrong = [str(answer) for example in examples for answer in wrong_answers(example)]
    assert not wrong, "\n".join(wrong)
