import io
import re
import zlib

import pytest
from PIL import ExifTags, Image

expect = pytest.importorskip("playwright.sync_api").expect

STORED_BY_0_2_0 = """([image, bytes, boxes]) => new Promise((resolve) => {
    const request = indexedDB.open("deixis corrections", 1);
    request.onupgradeneeded = () => {
        const rows = request.result.createObjectStore("rows", { keyPath: ["image", "text"] });
        for (const text in boxes) rows.put({ image, text, boxes: boxes[text], name: "a.jpg", width: 600, height: 400 });
        const file = new Blob([Uint8Array.from(bytes, (byte) => byte.charCodeAt())]);
        request.result.createObjectStore("photos").put({ file, picture: file }, image);
    };
    request.onsuccess = () => resolve();
})"""


def test_corrections_download_as_training_reads_them(visit, photos, things, overlap, tmp_path):
    tab, size = visit(), (600, 400)
    page = tab.page
    exif, turned = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(photos / "coffee.jpg").transpose(Image.Transpose.ROTATE_90).save(turned, "JPEG", exif=exif, quality=95)
    tab.hand_over("paste", turned.getvalue())

    tab.correct("the cup")
    tab.finish("It is not there")  # a slip, which the next one replaces
    tab.correct(" The  cup.")
    tab.drag(things["cup"], size)
    tab.finish()
    tab.correct('the "café" spoon')
    areas = []
    for _ in range(2):
        page.mouse.click(*tab.on_screen(360, 290, size))
        [(x1, y1, x2, y2)] = tab.boxes(size).values()
        assert x1 < 360 < x2 and y1 < 290 < y2
        areas.append((x2 - x1) * (y2 - y1))
    assert areas[0] < areas[1]
    tab.finish()
    tab.correct("the crockery")
    tab.drag(things["cup"], size)
    page.get_by_role("button", name="Add a box").click()
    for corners, cause in [
        ((9000, 0, 1, 1), "Left must lie within the photo"),
        ((0, 0, 1, 1), "at least 4 pixels"),
        ((10.5, 9, 90, 3), "Bottom must be greater than Top"),
        ((76.5, *things["saucer"][1:]), ""),
    ]:
        for field, value in zip(page.locator("#corners input").all(), corners, strict=True):
            field.fill(str(value))
        if cause:
            tab.press("Save")
            assert cause in page.inner_text("#correcting-problem")
    tab.finish()

    tab.hand_over("paste", cat := (photos / "chelsea.jpg").read_bytes())  # under the same name
    tab.correct("a dog")
    tab.finish("It is not there")
    tab.pick((photos / "rocket.jpg").read_bytes())
    tab.correct("the rocket")
    tab.finish()

    page.reload()
    tab.view("Corrections")
    page.get_by_role("button", name="Remove “a dog”").dblclick(delay=150)
    expect(page.locator("#correction-count")).to_have_text("4")
    tab.press("Undo “a dog”")
    expect(page.locator("#correction-count")).to_have_text("5")
    tab.press("Remove “the rocket”")
    expect(page.locator("#correction-count")).to_have_text("4")
    rows = tab.downloaded(tmp_path)
    assert set(rows) == {"The cup.", 'the "café" spoon', "the crockery", "a dog"}
    assert rows["The cup."].boxes == (pytest.approx(things["cup"], abs=2),)
    assert rows["the crockery"].boxes == tuple(pytest.approx(things[name], abs=2) for name in ("cup", "saucer"))
    assert overlap(rows['the "café" spoon'].boxes[0], (x1, y1, x2, y2)) > 0.97
    assert rows["a dog"].boxes == ()
    assert rows["a dog"].image.read_bytes() == cat and rows["The cup."].image.read_bytes() == turned.getvalue()

    first = page.inner_text("#train-commands")
    page.evaluate("() => { Date.now = () => 2e12; }")
    with page.expect_download() as download:
        page.click("#download")
    [name] = set(re.findall(r"corrections-[\d-]+", page.inner_text("#train-commands")))
    assert download.value.suggested_filename == f"{name}.zip" and name not in first


def test_every_match_is_corrected_and_no_draft_is_lost(visit, cups, tmp_path):
    tab, size = visit(), (780, 480)
    cups(220, 220, 220)[0].save(tmp_path / "cups.jpg")
    tab.pick((tmp_path / "cups.jpg").read_bytes())
    tab.page.check("#all")
    tab.correct("every cup")
    first, _, third = tab.boxes(size).values()
    tab.press("Remove box 2")
    tab.drag(drawn := (10, 10, 200, 100), size)
    expected = [pytest.approx(box, abs=2) for box in (first, third, drawn)]
    for leave in lambda: (tab.view("Group"), tab.view("Find")), tab.reload, lambda: tab.type("Every cup"):
        leave()
        assert list(tab.boxes(size).values()) == expected

    other = tab.second_tab()
    other.view("Corrections")
    tab.finish()
    other.press("Open “Every cup”")
    expect(other.page.locator("#saved")).to_contain_text("3 boxes")
    other.correct("every cup")
    assert list(other.boxes(size).values()) == expected


def test_one_photo_from_a_search_and_from_disk_has_one_correction(visit, indexed_server, indexed, tmp_path):
    tab, size = visit(indexed_server), (2400, 1600)
    tab.search("the cup")
    tab.page.locator("#hits button", has_text="large.jpg").click()
    expect(tab.page.locator("#credit")).to_contain_text("large.jpg")
    tab.correct("the cup")
    tab.drag(box := (600, 400, 1800, 1200), size)
    tab.finish()
    [row] = tab.downloaded(tmp_path / "first").values()
    width, height = Image.open(row.image).size
    assert width < 2400 and row.boxes == (pytest.approx((width / 4, height / 4, 0.75 * width, 0.75 * height), abs=4),)

    tab.view("Find")
    tab.pick((indexed / "large.jpg").read_bytes())
    tab.correct("The Cup")
    assert tab.boxes(size) == {"The Cup": pytest.approx(box, abs=8)}
    tab.finish("It is not there")
    assert [row.boxes for row in tab.downloaded(tmp_path / "second").values()] == [()]


def test_the_corrections_of_0_2_0_open_whole(visit, photos, tmp_path):
    jpeg = (photos / "coffee.jpg").read_bytes()
    boxes = {"the cup": [[171, 17, 410, 306]], "both": [[1, 2, 30, 40], [5, 6, 70, 80]], "a dog": []}
    unusable = {"a speck": [[0, 0, 0.67, 0.67]], "the zebra": [], "The zebra": [[1, 2, 30, 40]]}
    tab = visit(fragment="icon.svg", wait=False)
    tab.page.evaluate(
        STORED_BY_0_2_0, [f"photos/a-{zlib.crc32(jpeg):08x}.jpg", jpeg.decode("latin-1"), boxes | unusable]
    )
    tab.page.goto(tab.page.url.removesuffix("icon.svg"))
    rows = tab.downloaded(tmp_path)
    assert {text: [*map(list, row.boxes)] for text, row in rows.items()} == boxes
    assert rows["both"].image.read_bytes() == jpeg
    assert tab.page.locator("#correction-list li").count() == 6
    assert set(tab.page.locator("#correction-list li:has(.problem) b").all_inner_texts()) == set(unusable)

    tab.press("Open “the zebra”")
    expect(tab.page.locator("#saved")).to_be_visible()
    tab.correct("the zebra")
    tab.finish("It is not there")
    expect(tab.page.locator("#correction-count")).to_have_text("5")


def test_phrases_and_file_names_stay_text(visit, photos, tmp_path):
    text, name = "the cup <img src=x onerror=alert(1)> <i>on</i> the saucer", "..<i onclick=alert(1)>&amp;.<u>.jpg"
    tab = visit()
    page = tab.page
    tab.pick((photos / "coffee.jpg").read_bytes(), name)
    assert page.inner_text("#credit") == name
    tab.correct(text)
    tab.drag((100, 100, 300, 300), (600, 400))
    assert list(tab.boxes((600, 400))) == [text]
    tab.finish()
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

    [row] = tab.downloaded(tmp_path).values()
    assert row.text == text and row.image.name.startswith("i-onclick-alert-1-amp-u-")
    assert text in page.inner_text("#correction-list") and name in page.inner_text("#correction-list")
    assert page.locator("i, u, [onerror], [onclick]").count() == 0
