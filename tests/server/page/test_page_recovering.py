import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import quote

import pytest

from deixis.server.service import UPLOADS

expect = pytest.importorskip("playwright.sync_api").expect

ASTRONAUT = (512, 512)


def test_an_expired_scene_is_made_again_through_a_full_queue(visit, server, coffee, monkeypatch):
    tab, released, see = visit(), threading.Event(), server.service.model.see
    page, made = tab.page, []
    with page.expect_request("**/find") as asked:
        tab.type("the helmet")
    assert server.client.delete(asked.value.url.removesuffix("/find")).status_code == 204
    page.on("response", lambda response: response.status == 201 and made.append(response))
    monkeypatch.setattr(
        server.service.model, "see", lambda file: released.wait() and (see(file) if file.read(1) == b"\xff" else coffee)
    )
    with ThreadPoolExecutor(UPLOADS) as clients:
        try:
            for _ in range(UPLOADS):
                clients.submit(server.upload, ("a.jpg", b"any"))
            while server.service.photos.slots.taken < UPLOADS:
                page.wait_for_timeout(20)
            page.fill("#text", "the woman")
            expect(page.locator("#notice")).to_contain_text("busy")
            page.fill("#text", "the flag")  # joins the upload that is waiting
        finally:
            released.set()
    tab.settle()
    assert list(tab.boxes(ASTRONAUT)) == ["the flag"] and len(made) == 1


def test_what_was_chosen_during_an_outage_opens_afterwards(visit, serving, indexed_server, indexed):
    start = partial(serving, index=indexed_server.service.index)
    with start() as server:
        tab, port = visit(server), int(server.url.rpartition(":")[2])
        page = tab.page
        page.route("**/hits/*/picture", lambda route: route.abort(), times=1)
        tab.search("a cat")
        tab.press("Try again")
        expect(page.locator("#hits img")).to_have_js_property("naturalWidth", 451)
    tab.view("Find")
    tab.view("Search")
    page.click("#hits button")
    expect(page.locator("#photo-problem")).to_contain_text("cannot be reached")
    assert page.is_hidden("#verdict")
    with start(port=port):
        tab.press("Try again")
        assert page.inner_text("#credit").endswith("chelsea.jpg") and list(tab.boxes((451, 300))) == ["a cat"]
        assert not page.locator(".failure").count()
        expect(page.locator("#text")).to_be_focused()

        tab.search("a spoon")
        moved = (indexed / "coffee.jpg").rename(indexed / "moved")
        try:
            page.locator("#hits button", has_text="coffee.jpg").click()
            expect(page.locator("#photo-problem")).to_contain_text("coffee.jpg")
        finally:
            moved.rename(indexed / "coffee.jpg")
        assert page.is_hidden("#verdict")
        tab.press("Dismiss")
        assert list(tab.boxes((451, 300))) == ["a cat"]


def test_a_slow_reply_never_replaces_a_newer_one(visit, photos):
    tab = visit()
    page, held = tab.page, []

    def overtake(pattern, slow, newer):
        page.route(pattern, lambda route: held.append(route), times=1)
        slow()
        while not held:
            page.wait_for_timeout(20)
        late = held[0].fetch() if pattern.endswith("find") else None
        newer()
        held.pop().fulfill(response=late) if late else held.pop().continue_()
        page.wait_for_timeout(300)

    overtake("**/find", lambda: page.fill("#text", "the helmet"), lambda: tab.type("the flag"))
    assert list(tab.boxes(ASTRONAUT)) == ["the flag"]
    overtake("**/find", lambda: page.fill("#text", "the helmet"), lambda: tab.type(""))
    assert not tab.boxes(ASTRONAUT)
    cat = (photos / "chelsea.jpg").read_bytes()
    overtake("**/picture", page.get_by_alt_text("A cup").click, lambda: tab.pick(cat, "cat.jpg"))
    assert page.inner_text("#credit") == "cat.jpg"

    tab.view("Compare")
    tab.type("a cat", "#first")
    tab.type("a kitten", "#second")
    page.route("**/same", lambda route: held.append(route))  # it hangs
    page.fill("#second", "its nose")
    expect(page.locator("#comparison")).to_be_hidden()
    assert not tab.boxes(ASTRONAUT)


def test_a_server_that_is_away_is_named_and_can_be_tried_again(visit):
    tab = visit()
    tab.page.route("**/find", lambda route: route.abort(), times=1)
    tab.type("the flag")
    assert "cannot be reached" in tab.page.inner_text("#find-result") and not tab.boxes(ASTRONAUT)
    tab.press("Try again")
    expect(tab.page.locator("#find-result")).to_be_focused()
    assert list(tab.boxes(ASTRONAUT)) == ["the flag"]


def test_the_token_is_asked_for_or_taken_from_the_link(visit, start_server):
    guarded = start_server(token=(token := "a-long+enough/token&b=%41"))
    page = visit(guarded, wait=False).page
    field = page.get_by_label("Token", exact=True)
    field.wait_for()
    field.press("Escape")
    expect(page.locator("#photo-problem")).to_contain_text("This server needs its token.")
    page.get_by_role("button", name="Enter the token").click()
    for attempt in "wrong", token:
        field.fill(attempt)
        page.keyboard.press("Enter")
        expect(page.locator("#verdict" if attempt == token else "#token-refused")).to_be_visible()

    for written, is_asking in (quote(token), True), (token, False):
        page.evaluate("sessionStorage.clear()")
        page.goto(f"{guarded.url}/#compare")
        field.wait_for()
        if not is_asking:
            field.press("Escape")
        page.goto(f"{guarded.url}/#token={written}")
        expect(page.locator("#comparison")).to_be_visible()
        assert page.url == f"{guarded.url}/#compare" and field.is_hidden()
        page.click("nav a")
        expect(page.locator("#verdict")).to_be_visible()
