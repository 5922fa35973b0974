import base64
import io
import re

import numpy as np
import pytest
from PIL import Image, ImageColor

from deixis.drawing import PALETTE
from deixis.explaining import describe
from deixis.masks.cutout import as_png

expect = pytest.importorskip("playwright.sync_api").expect

COFFEE = (600, 400)
# A spreadsheet puts a picture of the cell beside its text.
COPY_A_CELL = """async (text) => {
    const canvas = new OffscreenCanvas(80, 20);
    canvas.getContext("2d");
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": text, "image/png": canvas.convertToBlob() })]);
}"""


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

    tab.press("Hide the closest candidate")
    assert not tab.boxes(COFFEE)

    page.check("#all")
    tab.type("cup, spoon")
    assert set(tab.boxes(COFFEE)) == {"cup", "spoon"}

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
        assert page.inner_text(".conclusion") == described["conclusion"]
        gates = {"Kept": step.node_weights.any(axis=0), "Visual": step.gates[0], "Categorical": step.gates[1]}
        for name, is_on in gates.items():
            page.locator(".segments").get_by_role("radio", name=name).check()
            views = page.locator(".tiles label:not(.off) svg").evaluate_all(
                "all => all.map(({ viewBox: { baseVal: b } }) => [b.x, b.y, b.x + b.width, b.y + b.height])"
            )
            distances = np.abs(np.array(views)[:, None] - answer.trace.xyxy).max(axis=2)
            assert sorted(distances.argmin(axis=1)) == np.flatnonzero(is_on).tolist() and distances.min(1).max() < 0.1
            assert page.locator("#overlay .outline").count() == is_on.sum()
        edges = [edge for edge in described["edges"] if not edge["same_object"]]
        assert page.locator("#overlay .arrow").count() == len(edges) > 0
        strongest = step.edge_weights[:, edges[0]["to"], edges[0]["from"]].mean()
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
    tab.press("Dismiss")
    assert page.is_hidden("#photo-problem")


def test_comparing_and_grouping_show_both_gates(visit, photos, model, astronaut):
    def shows(holder, comparison):
        figures = comparison.probability, comparison.language_gate, comparison.vision_gate
        # The API rounds to four places before the page rounds to a percent, so a figure near a half may go either way.
        percents = (f"({each - 1e-4:.0%}|{each + 1e-4:.0%})" for each in figures)
        expect(page.locator(holder)).to_contain_text(
            re.compile("{} likely.*Language gate{}Vision gate{}".format(*percents))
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
    assert rows == [["1", "a woman", "a smiling lady"], ["2", "the flag"], ["3", "a dog", "not there"]]
    assert set(tab.boxes((512, 512))) == {"1. a woman = a smiling lady", "2. the flag"}
    shows("#pair", model.compare(astronaut, "a woman", "a smiling lady"))
    page.locator("#groups").get_by_text("the flag").click()
    shows("#pair", model.compare(astronaut, "a smiling lady", "the flag"))

    captions = "A woman stands beside a flag.", "A smiling lady poses for a portrait."
    page.get_by_label("whole captions").check()
    tab.type("\n".join(captions), "#phrases")
    shows("#pair", model.compare(astronaut, "a woman", "a smiling lady", context=captions))

    tab.view("Search")
    expect(page.locator("#no-index")).to_be_visible()


def test_groups_and_their_phrases_can_be_told_apart(visit):
    tab = visit(fragment="#group")
    tab.type(
        "\n".join(f"a {each}" for each in ["woman", "flag", "helmet", "rocket", "dog", "cat", "boat", "tree", "pizza"]),
        "#phrases",
    )
    chips = tab.page.locator("#groups li > .chunk:nth-child(2)")
    colours = chips.evaluate_all("all => all.map((chip) => getComputedStyle(chip).backgroundColor)")
    assert len(set(colours)) == len(colours) > 6
    tab.page.check("#captions")
    tab.type("A woman smiles.\n\nA woman poses.", "#phrases")
    assert [each.lower() for each in tab.page.locator("#groups .chunk").all_inner_texts()] == [
        "a woman line 1",
        "a woman line 3",
    ]


def test_what_was_typed_outlasts_an_example_a_paste_and_a_reload(visit, photos):
    tab = visit(fragment="#group")
    page = tab.page
    tab.type("my own caption", "#phrases")
    tab.press("Example: A cat")
    assert page.input_value("#phrases") == "my own caption" and "eye" in page.input_value("#text")

    tab.view("Find")
    tab.pick((photos / "coffee.jpg").read_bytes())
    page.evaluate(COPY_A_CELL, "the spoon")
    page.locator("h1").click()
    page.keyboard.press("ControlOrMeta+V")
    expect(page.locator("#expression")).to_have_text("the spoon")
    before = tab.boxes(COFFEE)
    tab.reload()
    assert page.inner_text("#credit") == "mine.jpg" and tab.boxes(COFFEE) == before
    assert page.input_value("#phrases") == "my own caption"


def test_a_verdict_follows_the_figures_that_it_shows(visit):
    script = """async (cases) => {
        const { verdictOf } = await import("./verdicts.js");
        return cases
            .map((each) => verdictOf({ matches: each.map((confidence) => ({ label: "cup", confidence })) }, null))
            .map((parts) => parts.map((part) => part.textContent ?? part).join("").trim());
    }"""
    assert visit(wait=False).page.evaluate(script, [[0.497], [0.503], [0.49], [0.9, 0.8, 0.2], [0.3, 0.2]]) == [
        "Found: cup, 50% likely.",
        "Found: cup, 50% likely.",
        "Best guess: cup, 49% likely.",
        "Found 2 that fit. Also 1 guess under 50%.",
        "Nothing sure: 2 guesses under 50%.",
    ]


def test_the_failed_part_the_slider_masks_and_the_cut_out(visit, photos, model, coffee):
    tab = visit()
    page = tab.page
    tab.pick((photos / "coffee.jpg").read_bytes())
    tab.type(text := "a green cup")
    trace = model.find(coffee, text).trace
    assert trace.reason in page.inner_text("#verdict").lower()
    [failed] = [check.statement for check in trace.checks if check.failed]
    assert page.inner_text("#checks .meter:has(.problem)").startswith(failed)

    page.fill("#least", "0")
    tab.settle()
    assert page.inner_text("#verdict").startswith("Best guess") and len(tab.boxes(COFFEE)) == 1
    page.fill("#least", "100")
    tab.type("the spoon")
    assert page.inner_text("#verdict").startswith("Nothing reaches 100%")
    page.check("#masks")
    tab.press("Reset")
    answer = model.find(coffee, "the spoon", masks=True)
    painted = page.locator("#mask-layer").evaluate("(canvas) => canvas.toDataURL()").partition(",")[2]
    painted = np.array(Image.open(io.BytesIO(base64.b64decode(painted))).resize(COFFEE))[..., 3] > 127
    assert (painted & answer.best.mask).sum() / (painted | answer.best.mask).sum() > 0.95
    with page.expect_download() as download:
        page.click("#cutout")
    assert download.value.suggested_filename == "the-spoon.png"
    assert download.value.path().read_bytes() == as_png(answer.cutout())


def test_a_search_gives_a_gallery_whose_photos_open_in_find(visit, indexed_server):
    hits = indexed_server.client.post("/api/search", json={"text": "a spoon"}).json()
    [box] = [pytest.approx(hit["matches"][0]["xyxy"], abs=2) for hit in hits if hit["image"].endswith("coffee.jpg")]
    tab = visit(indexed_server)
    page = tab.page
    tab.search("a spoon")
    tab.reload()
    assert page.input_value("#query") == "a spoon" and page.locator("#hits li").count() == len(hits)
    card = page.locator("#hits li", has_text="coffee.jpg")
    expect(card.locator("img")).to_have_js_property("naturalWidth", 600)
    assert tab.box(card, card.locator("img").bounding_box(), COFFEE) == box
    card.locator("img").click(force=True)
    expect(page.locator("#expression")).to_have_text("a spoon")
    assert tab.boxes(COFFEE) == {"a spoon": box}

    tab.press("More like this")
    expect(page.locator("#hit-count")).to_contain_text("like the spoon in coffee.jpg")
    card.get_by_text("More like this").click()
    expect(page.locator("#hits .muted")).to_have_text(["large.jpg"])

    tab.search("eine Katze, die in die Kamera schaut")
    assert page.inner_text("#hits li").startswith("whole photo") and not page.locator("#hits .box").count()
    tab.search("a giraffe")
    assert "The index has nothing for “a giraffe”" in page.inner_text("#hit-count")
    assert not page.locator("#hits li, #more-hits:visible").count()


def test_the_page_has_the_palette_of_the_pictures(server):
    assert tuple(re.findall(r"--palette-\d: (#\w+)", server.client.get("/styles/base.css").text)) == PALETTE
