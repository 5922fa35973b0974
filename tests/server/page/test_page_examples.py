"""Every text that the page suggests, in page/examples.js, gets the right answer."""

import pytest

# Model-labelled.
HAIR, CAT = (150, 15, 305, 150), (0, 0, 451, 300)
TOWERS = (0, 0, 92, 427), (180, 120, 215, 415), (432, 120, 468, 415), (545, 0, 640, 427)
SAME, DIFFERENT = True, False


@pytest.fixture(scope="module")
def answers(things):
    """For each example: the box of each text of Find, Compare's verdict, and each phrase's group."""
    return {
        "astronaut.jpg": ([things["shuttle"], things["helmet"], HAIR], SAME, [0, 1, 0, 2, 1]),
        "coffee.jpg": ([things["spoon"], things["saucer"]], SAME, [0, 1, 0, 1, 2]),
        "rocket.jpg": ([TOWERS[2], TOWERS[0], TOWERS[3]], DIFFERENT, [0, 1, 0, 1]),
        "chelsea.jpg": ([things["right eye"], things["left eye"], CAT], SAME, [0, 1, 0, 1]),
    }


def test_each_suggested_text_gets_the_right_answer(visit, server, answers, overlap):
    examples = visit(wait=False).page.evaluate("import('./examples.js').then((module) => module.EXAMPLES)")
    wrong = []
    for example in examples:
        scene = server.upload((name := example["file"], server.client.get(f"/examples/{name}").content))
        boxes, is_same, groups = answers[name]

        def ask(route, scene=scene, **body):
            return server.client.post(f"{scene}/{route}", json=body).json()

        *found, absent = ask("find", texts=[*example["find"], example["absent"]])
        for answer, box in zip(found, boxes, strict=True):
            if not any(each["confidence"] >= 0.5 and overlap(each["xyxy"], box) > 0.5 for each in answer["matches"]):
                wrong.append(answer)
        if absent["matches"]:
            wrong.append(absent)
        if (compared := ask("same", first=example["compare"][0], second=example["compare"][1]))["same"] != is_same:
            wrong.append(compared)
        grouped = ask("group", texts=example["group"])
        numbers = {
            index: number for number, group in enumerate(grouped) for index in group["indices"] if group["match"]
        }
        if numbers != dict(enumerate(groups)):
            wrong.append(grouped)
    assert not wrong, "\n".join(map(str, wrong))
