import re
import shutil

import numpy as np
import pytest


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, no other test could start an event loop."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs the browser `chromium`: apt-get install chromium")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


class Visit:
    """The page in a fresh browser profile."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        """Waits until no photo is opening and no question is unanswered."""
        self.page.locator("#looking:not([hidden]), [aria-busy=true]").first.wait_for(state="detached")

    def type(self, text, field="#text"):
        self.page.fill(field, text)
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
def visit(browser, server):
    """Opens the page. Any request to another origin, script error or breach of the CSP fails the test."""
    contexts, faults = [], []

    def open_page(at=server, fragment="", wait=True, **options):
        contexts.append(browser.new_context(reduced_motion="reduce", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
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
    for context in contexts:
        context.close()
    assert not faults
