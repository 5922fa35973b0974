import re
import shutil
import zipfile

import numpy as np
import pytest

from deixis.datasets import read_examples

TIMEOUT_MS = 60_000


@pytest.fixture(scope="package")
def browser():
    """Not for the whole session: while Playwright runs, no other test could start an event loop."""
    playwright = pytest.importorskip("playwright.sync_api")
    # The shell is the same engine without the browser's own interface, which costs more than the page does.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("needs the browser Chromium: apt-get install chromium-headless-shell")
    playwright.expect.set_options(timeout=TIMEOUT_MS)
    with playwright.sync_playwright() as driver:
        # Every tab shares one process, which then need not start for each test.
        shared = ["--disable-site-isolation-trials", "--renderer-process-limit=1"]
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", *shared])


@pytest.fixture(scope="package")
def window(browser):
    """Shared, since each new one costs a second. A blank tab keeps it open."""
    context = browser.new_context(
        reduced_motion="reduce",
        viewport={"width": 920, "height": 720},
        has_touch=True,
        permissions=["clipboard-read", "clipboard-write"],
    )
    context.set_default_timeout(TIMEOUT_MS)
    context.new_page()
    return context


class Visit:
    """The page in one tab."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        """Waits until no photo is opening and no question is unanswered."""
        self.page.locator("#looking:visible, [aria-busy=true]").first.wait_for(state="detached")

    def type(self, text, field="#text"):
        self.page.fill(field, text)
        self.settle()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    def search(self, text):
        self.view("Search")
        self.page.fill("#query", text)
        self.page.press("#query", "Enter")
        self.settle()

    def reload(self):
        self.page.reload()
        self.settle()

    def view(self, name):
        self.page.locator("nav a", has_text=name).click()
        self.page.locator("nav a[aria-current]", has_text=name).wait_for()
        self.settle()

    def pick(self, content, name="mine.jpg"):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name="Open a photo").click()
        chooser.value.set_files({"name": name, "mimeType": "image/jpeg", "buffer": content})
        self.settle()

    def hand_over(self, how, content, name="image.png"):
        """Pastes or drops a file."""
        script = """([how, bytes, name]) => {
            const data = new DataTransfer();
            data.items.add(new File([Uint8Array.from(bytes, (byte) => byte.charCodeAt())], name));
            const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
            document.body.dispatchEvent(how === "paste" ? new ClipboardEvent(how, init) : new DragEvent(how, init));
        }"""
        self.page.evaluate(script, [how, content.decode("latin-1"), name])
        self.settle()

    def on_screen(self, x, y, size):
        frame = self.page.locator("#photo").bounding_box()
        return frame["x"] + x / size[0] * frame["width"], frame["y"] + y / size[1] * frame["height"]

    def drag(self, box, size):
        self.page.mouse.move(*self.on_screen(*box[2:], size))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_screen(*box[:2], size), steps=2)
        self.page.mouse.up()

    def correct(self, text):
        self.type(text)
        self.page.click("#correct")
        self.page.locator("#correcting").wait_for()

    def finish(self, button="Save"):
        self.press(button)
        self.page.locator("#correcting").wait_for(state="hidden")

    def downloaded(self, folder):
        """The corrections as `deixis train` reads them, by text."""
        self.view("Corrections")
        with self.page.expect_download() as download:
            self.page.click("#download")
        with zipfile.ZipFile(download.value.path()) as archive:
            archive.extractall(folder)
        examples = list(read_examples(folder / "corrections.jsonl", check=True))
        assert set((folder / "photos").iterdir()) == {example.image for example in examples}
        assert len({example.text for example in examples}) == len(examples)
        return {example.text: example for example in examples}

    def second_tab(self):
        other = Visit(self.page.context.new_page())
        other.page.goto(self.page.url)
        other.settle()
        return other

    def boxes(self, size):
        """The boxes as they lie on the screen, in pixels of a photo of this size, by their captions less any figure."""
        frame = self.page.locator("#photo").bounding_box()
        marks = self.page.locator(".mark:has(.box)").all()
        return {re.sub(r" \d+%$", "", each.text_content()): self.box(each, frame, size) for each in marks}

    @staticmethod
    def box(holder, frame, size):
        x, y, width, height = (holder.locator(".box").bounding_box()[key] for key in ("x", "y", "width", "height"))
        corners = np.array([[x, y], [x + width, y + height]]) - (frame["x"], frame["y"])
        return (corners / (frame["width"], frame["height"]) * size).ravel().tolist()


@pytest.fixture
def visit(window, server):
    """Opens the page, with nothing stored. A request to another origin, script error or breach of the CSP fails."""
    faults = []

    def open_page(at=server, fragment="", wait=True, viewport=None, color_scheme=None):
        page = window.new_page()
        window.new_cdp_session(page).send("Storage.clearDataForOrigin", {"origin": at.url, "storageTypes": "all"})
        if viewport:
            page.set_viewport_size(viewport)
            page.emulate_media(color_scheme=color_scheme)
        own = (f"{at.url}/", f"blob:{at.url}/")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(f"{at.url}/{fragment}")
        opened = Visit(page)
        if wait:
            opened.settle()
        return opened

    yield open_page
    for page in window.pages[1:]:
        page.close()
    assert not faults
