import io
import zipfile

import pytest
from PIL import ExifTags, Image

from deixis.datasets import read_examples

expect = pytest.importorskip("playwright.sync_api").expect


def on_screen(page, x, y, size):
    frame = page.locator("#photo").bounding_box()
    return frame["x"] + x / size[0] * frame["width"], frame["y"] + y / size[1] * frame["height"]


def drag(page, box, size):
    page.mouse.move(*on_screen(page, *box[2:], size))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *box[:2], size), steps=2)
    page.mouse.up()


def correct(tab, text):
    tab.type(text)
    tab.page.get_by_role("button", name="Correct it").click()


def finish(page, button="Save"):
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.locator("#correcting")).to_be_hidden()


def downloaded(tab, folder):
    """The download as `deixis train` reads it, by text."""
    tab.view("Corrections")
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(folder)
    examples = list(read_examples(folder / "corrections.jsonl", check=True))
    assert set((folder / "photos").iterdir()) == {example.image for example in examples}
    assert len({example.text for example in examples}) == len(examples)
    return {example.text: example for example in examples}


def test_corrections_download_as_training_reads_them(visit, photos, things, overlap, tmp_path):
    tab, size = visit(), (600, 400)
    page = tab.page
    exif, turned = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(photos / "coffee.jpg").transpose(Image.Transpose.ROTATE_90).save(turned, "JPEG", exif=exif, quality=95)
    tab.hand_over("paste", turned.getvalue())

    correct(tab, "the cup")
    finish(page, "It is not there")  # a slip, which the next one replaces
    correct(tab, " the  cup")
    drag(page, things["cup"], size)
    finish(page)
    correct(tab, 'the "café" spoon')
    areas = []
    for _ in range(2):
        page.mouse.click(*on_screen(page, 360, 290, size))
        [(x1, y1, x2, y2)] = tab.boxes(size).values()
        assert x1 < 360 < x2 and y1 < 290 < y2
        areas.append((x2 - x1) * (y2 - y1))
    assert areas[0] < areas[1]
    finish(page)
    correct(tab, "the crockery")
    drag(page, things["cup"], size)
    page.get_by_role("button", name="Add a box").click()
    page.get_by_label("Left", exact=True).fill("9000")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#correcting-problem")).to_contain_text("within the photo")
    drag(page, things["saucer"], size)
    finish(page)

    tab.hand_over("paste", cat := (photos / "chelsea.jpg").read_bytes())  # under the same name
    correct(tab, "a dog")
    finish(page, "It is not there")
    tab.pick((photos / "rocket.jpg").read_bytes())
    correct(tab, "the rocket")
    finish(page)

    page.reload()
    tab.view("Corrections")
    page.get_by_role("button", name="Remove “the rocket”").click()
    expect(page.locator("#correction-count")).to_have_text("4")
    rows = downloaded(tab, tmp_path)
    assert set(rows) == {"the cup", 'the "café" spoon', "the crockery", "a dog"}
    assert rows["the cup"].boxes == (pytest.approx(things["cup"], abs=2),)
    assert rows["the crockery"].boxes == tuple(pytest.approx(things[name], abs=2) for name in ("cup", "saucer"))
    assert overlap(rows['the "café" spoon'].boxes[0], (x1, y1, x2, y2)) > 0.97
    assert rows["a dog"].boxes == ()
    assert rows["a dog"].image.read_bytes() == cat and rows["the cup"].image.read_bytes() == turned.getvalue()


def test_a_correction_of_a_search_result_fits_its_smaller_picture(visit, start_server, model, photos, tmp_path):
    from deixis.index.core import Index

    (tmp_path / "large").mkdir()
    Image.open(photos / "coffee.jpg").resize((2400, 1600)).save(tmp_path / "large" / "coffee.webp", method=0)
    index = Index(tmp_path / "index", model)
    index.update(tmp_path / "large")
    tab = visit(start_server(index=index), "#search")
    tab.page.fill("#query", "the cup")
    tab.page.keyboard.press("Enter")
    tab.page.locator("#hits button").click()
    expect(tab.page.locator("#expression")).to_have_text("the cup")
    correct(tab, "the cup")
    drag(tab.page, (600, 400, 1800, 1200), (2400, 1600))
    finish(tab.page)
    [row] = downloaded(tab, tmp_path / "out").values()
    width, height = Image.open(row.image).size
    assert width < 2400 and row.image.suffix == ".jpg"
    assert row.boxes == (pytest.approx((width / 4, height / 4, 0.75 * width, 0.75 * height), abs=4),)


def test_phrases_and_file_names_stay_text(visit, photos, tmp_path):
    text, name = "the cup <img src=x onerror=alert(1)> <i>on</i> the saucer", "..<i onclick=alert(1)>&amp;.<u>.jpg"
    tab = visit()
    page = tab.page
    tab.pick((photos / "coffee.jpg").read_bytes(), name)
    assert page.inner_text("#credit") == name
    correct(tab, text)
    drag(page, (100, 100, 300, 300), (600, 400))
    assert list(tab.boxes((600, 400))) == [text]
    finish(page)
    tab.type("<i>кот</i>")
    assert "<i>кот</i>" in page.inner_text("#find-result")
    tab.view("Compare")
    tab.type(text, "#first")
    tab.type("a cup", "#second")
    assert text in page.inner_text("#comparison")
    tab.view("Group")
    tab.type(f"{text}\na cup", "#phrases")
    assert text in page.inner_text("#groups")
    tab.pick(b"no picture", name)
    assert name in page.inner_text("#photo-problem")

    [row] = downloaded(tab, tmp_path).values()
    assert row.text == text and row.image.name.startswith("i-onclick-alert-1-amp-u-")
    assert text in page.inner_text("#correction-list") and name in page.inner_text("#correction-list")
    assert page.locator("i, u, [onerror], [onclick]").count() == 0
