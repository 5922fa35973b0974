import numpy as np
import pytest

expect = pytest.importorskip("playwright.sync_api").expect

# For each visible text that is not on the photo: its colour, and that of the nearest background behind it.
TEXT_COLOURS = """() => [...document.querySelectorAll("body *:not(#frame *, :disabled)")]
    .filter((node) => node.checkVisibility() && [...node.childNodes].some((child) => child.data?.trim()))
    .map((node) => {
        let behind = node;
        while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)") behind = behind.parentElement;
        return [getComputedStyle(node).color, getComputedStyle(behind).backgroundColor]
            .map((colour) => colour.match(/[\\d.]+/g).slice(0, 3).map(Number));
    })"""


def luminances(page):
    """(texts, 2), as WCAG defines them."""
    shares = np.array(page.evaluate(TEXT_COLOURS)) / 255
    return np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4) @ (0.2126, 0.7152, 0.0722)


def test_by_keyboard_alone(visit):
    tab = visit()
    page, press = tab.page, tab.page.keyboard.press

    def tab_to(selector, key="Tab"):
        for _ in range(30):
            press(key)
            if page.locator(f"{selector}:focus-visible").count():
                return
        pytest.fail(f"{selector} cannot be reached")

    tab_to("#examples button:nth-child(2)")
    press("Enter")
    tab.settle()
    tab_to("#text")
    page.keyboard.type("the spoon next to the cup")
    tab.settle()
    tab_to("#stepper input")
    press("ArrowUp")
    tab_to(".segments input")
    press("ArrowRight")
    assert page.inner_text(".segments label:has(:checked)").startswith("Visual gate")
    tab_to(".tiles input")
    press("ArrowRight")
    assert page.is_visible("#pointed") and "visual on, categorical on, weight" in page.inner_text("#step-detail")

    tab_to("#correct", "Shift+Tab")
    press("Enter")
    expect(page.locator("#correcting-title")).to_be_focused()
    press("Escape")
    expect(page.locator("#correct")).to_be_focused()
    press("Enter")
    expect(page.locator("#correcting-title")).to_be_focused()
    tab_to("#candidates input")
    press("ArrowRight")
    tab_to("#corners input")
    [before] = tab.boxes((600, 400)).values()
    page.keyboard.type("5")
    [after] = tab.boxes((600, 400)).values()
    assert after == pytest.approx([5, *before[1:]], abs=1)
    press("Enter")
    expect(page.locator("#correct")).to_be_focused()
    tab_to("nav a:last-child", "Shift+Tab")
    press("Enter")
    expect(page.locator("#download")).to_be_visible()
    tab_to("#download")
    with page.expect_download() as download:
        press("Enter")
    assert download.value.suggested_filename.startswith("corrections-")


@pytest.mark.parametrize(("scheme", "width", "height"), [("light", 340, 700), ("dark", 844, 390)])
def test_every_view_fits_a_phone_and_can_be_read(visit, scheme, width, height):
    tab = visit(viewport={"width": width, "height": height}, color_scheme=scheme)
    page = tab.page

    def check():
        assert page.evaluate("document.documentElement.scrollWidth") == width
        pairs = luminances(page) + 0.05
        assert (pairs.max(axis=1) / pairs.min(axis=1)).min() >= 4.5
        assert (pairs[0, 1] > 0.5) == (scheme == "light")

    for part in "#text", "#photo":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    tab.type(f"the helmet next to the {'very' * 14} large flag behind the woman")
    check()
    page.tap("#next-step")
    page.locator(".tiles label").last.scroll_into_view_if_needed()
    expect(page.locator("#photo")).to_be_in_viewport(ratio=0.99)
    check()
    page.tap("#correct")
    for part in "#save-correction", "#photo":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.touchscreen.tap(*tab.on_screen(400, 450, (512, 512)))
    check()
    page.tap("#save-correction")
    expect(page.locator("#correction-count")).to_have_text("1")
    for view in "Compare", "Group", "Search", "Corrections":
        tab.view(view)
        check()
