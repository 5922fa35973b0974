import re

import numpy as np
import pytest
from PIL import ImageColor

from deixis.drawing import PALETTE
from deixis.explaining import describe

expect = pytest.importorskip("playwright.sync_api").expect

COFFEE = (600, 400)


def css(colour):
    return "rgb({}, {}, {})".format(*ImageColor.getrgb(colour))


def test_the_box_follows_the_text_and_absence_is_said_plainly(visit, photos, model, coffee):
    tab = visit()
    page = tab.page
    tab.pick((photos / "coffee.jpg").read_bytes())
    assert page.input_value("#text") == "" and not tab.boxes(COFFEE)

    page.keyboard.type("the spoon")
    tab.settle()
    assert tab.boxes(COFFEE) == {"the spoon": pytest.approx(model.find(coffee, "the spoon").best.xyxy, abs=1)}
    page.keyboard.type(" on the saucer")
    tab.settle()
    spoon, saucer = model.find(coffee, "the spoon on the saucer").trace.chunk_boxes
    assert tab.boxes(COFFEE) == {"the spoon": pytest.approx(spoon, abs=1), "the saucer": pytest.approx(saucer, abs=1)}
    for text, colour in ("the spoon", PALETTE[0]), ("the saucer", PALETTE[1]):
        expect(page.locator("#expression .chunk", has_text=text)).to_have_css("background-color", css(colour))
        expect(page.locator(".mark", has_text=text).locator(".box")).to_have_css("border-top-color", css(colour))
    expect(page.locator("#expression .relation")).to_have_css("text-decoration-color", css(PALETTE[1]))

    tab.type("a dog")
    assert page.inner_text("#verdict").startswith("Not there.") and not tab.boxes(COFFEE)
    page.get_by_role("button", name="Show the closest candidate").click()
    closest = model.find(coffee, "a dog").closest
    assert tab.boxes(COFFEE) == {f"closest: {closest.label}": pytest.approx(closest.xyxy, abs=1)}

    tab.type("???")
    assert "has no words" in page.inner_text("#find-result") and not tab.boxes(COFFEE)


def test_the_stepper_shows_the_real_trace(visit, photos, model, coffee):
    tab, text = visit(), "the spoon on the saucer under the cup"
    page, answer = tab.page, model.find(coffee, text)
    tab.pick((photos / "coffee.jpg").read_bytes())
    tab.type(text)
    assert len(answer.trace.steps) == 2
    for step, described in zip(answer.trace.steps, describe(answer)["steps"], strict=True):
        page.click("#next-step")
        assert described["text"] in page.text_content("#stepper label:has(:checked)")
        gates = {"Kept": step.node_weights.any(axis=0), "Visual": step.gates[0], "Categorical": step.gates[1]}
        for name, is_on in gates.items():
            page.locator(".segments").get_by_role("radio", name=name).check()
            views = page.locator(".tiles label:not(.off) svg").evaluate_all(
                "all => all.map(({ viewBox: { baseVal: b } }) => [b.x, b.y, b.x + b.width, b.y + b.height])"
            )
            distances = np.abs(np.array(views)[:, None] - answer.trace.xyxy).max(axis=2)
            assert sorted(distances.argmin(axis=1)) == np.flatnonzero(is_on).tolist() and distances.min(1).max() < 0.1
            assert page.locator("#overlay .outline").count() == is_on.sum()
        assert page.locator("#overlay .arrow").count() == len(described["edges"]) > 0
        strongest = step.edge_weights[:, described["edges"][0]["to"]].mean(axis=0).max()
        assert page.locator(".mark.edge").first.text_content().endswith(f" {strongest:.0%}")
    page.click("#next-step")
    assert page.locator("#overlay *").count() == 0
    assert f"{answer.trace.presence:.0%}" in page.inner_text("#step-detail")


def test_dropped_pasted_and_broken_photos(visit, photos, cups, tmp_path):
    tab = visit()
    page = tab.page
    cups(220, 220, 220)[0].save(tmp_path / "cups.jpg")
    tab.hand_over("drop", (tmp_path / "cups.jpg").read_bytes(), "cups.jpg")
    tab.type("every cup")
    page.get_by_label("All that fit").check()
    expect(page.locator(".mark.subject")).to_have_count(3)

    tab.hand_over("paste", (photos / "chelsea.jpg").read_bytes())
    assert page.input_value("#text") == "every cup" and page.inner_text("#verdict").startswith("Not there.")
    tab.type("the cat")
    tab.pick(b"no picture", "notes.jpg")
    assert "notes.jpg" in page.inner_text("#photo-problem")
    assert page.inner_text("#credit") == "image.png" and list(tab.boxes((451, 300))) == ["the cat"]


def test_comparing_and_grouping_show_both_gates(visit, photos, model, astronaut):
    def shows(holder, comparison):
        figures = comparison.probability, comparison.language_gate, comparison.vision_gate
        expect(page.locator(holder)).to_contain_text(
            re.compile("{:.0%} likely.*Language gate{:.0%}Vision gate{:.0%}".format(*figures))
        )

    tab = visit(fragment="#compare")
    page = tab.page
    tab.pick((photos / "astronaut.jpg").read_bytes())
    tab.type("a woman", "#first")
    tab.type("the flag", "#second")
    shows("#comparison", model.compare(astronaut, "a woman", "the flag"))
    assert "Different things." in page.inner_text("#comparison")
    assert list(tab.boxes((512, 512))) == ["a woman", "the flag"]

    tab.view("Group")
    tab.type("a woman\nthe flag\n\na smiling lady\na dog", "#phrases")
    rows = [row.locator("> *").all_inner_texts() for row in page.locator("#groups li").all()]
    assert rows == [["a woman", "a smiling lady"], ["the flag"], ["a dog", "not there"]]
    assert set(tab.boxes((512, 512))) == {"a woman = a smiling lady", "the flag"}
    shows("#pair", model.compare(astronaut, "a woman", "a smiling lady"))
    page.locator("#groups").get_by_text("the flag").click()
    shows("#pair", model.compare(astronaut, "a smiling lady", "the flag"))

    captions = "A woman stands beside a flag.", "A smiling lady poses for a portrait."
    page.get_by_label("whole captions").check()
    tab.type("\n".join(captions), "#phrases")
    shows("#pair", model.compare(astronaut, "a woman", "a smiling lady", context=captions))

    tab.view("Search")
    expect(page.locator("#no-index")).to_be_visible()


def test_a_search_gives_a_gallery_whose_photos_open_in_find(visit, indexed_server):
    [hit, *_] = hits = indexed_server.client.post("/api/search", json={"text": "a spoon"}).json()
    size, box = (hit["width"], hit["height"]), pytest.approx(hit["matches"][0]["xyxy"], abs=2)
    tab = visit(indexed_server, "#search")
    page = tab.page
    page.fill("#query", "a spoon")
    page.keyboard.press("Enter")
    expect(page.locator("#hits li")).to_have_count(len(hits))
    first = page.locator("#hits li").first
    expect(first.locator("img")).to_have_js_property("naturalWidth", 600)
    assert "coffee.jpg" in first.inner_text() and tab.box(first, first.locator("img").bounding_box(), size) == box
    first.click()
    expect(page.locator("#expression")).to_have_text("a spoon")
    assert tab.boxes(size) == {"a spoon": box}

    tab.view("Search")
    page.fill("#query", "a giraffe")
    page.keyboard.press("Enter")
    expect(page.locator("#hit-count")).to_contain_text("Not there.")


def test_each_example_does_what_it_suggests(visit):
    tab = visit()
    page = tab.page
    for example in page.locator("#examples button").all():
        example.click()
        tab.settle()
        verdicts = [page.inner_text("#verdict strong")]
        for suggestion in page.locator("#suggestions button").all():
            suggestion.click()
            tab.settle()
            verdicts.append(page.inner_text("#verdict strong"))
        assert set(verdicts[:-1]) == {"Found:"} and verdicts[-1] == "Not there.", (page.input_value("#text"), verdicts)


def test_the_page_has_the_palette_of_the_pictures(server):
    assert tuple(re.findall(r"--palette-\d: (#\w+)", server.client.get("/styles/base.css").text)) == PALETTE
