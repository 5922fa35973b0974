import pytest

expect = pytest.importorskip("playwright.sync_api").expect

ASTRONAUT = (512, 512)


def test_an_expired_scene_is_made_again_through_a_busy_server(visit, server):
    tab = visit()
    page, uploads = tab.page, []

    def busy_at_first(route):
        uploads.append(route.request)
        if len(uploads) > 1:
            return route.continue_()
        return route.fulfill(status=503, headers={"Retry-After": "1"}, json={"detail": "busy"})

    with page.expect_request("**/find") as asked:
        tab.type("the helmet")
    assert server.client.delete(asked.value.url.removesuffix("/find")).status_code == 204
    page.route("**/api/scenes", busy_at_first)
    page.fill("#text", "the woman")
    expect(page.locator("#notice")).to_contain_text("busy")
    tab.type("the flag")  # joins the upload that is waiting
    assert list(tab.boxes(ASTRONAUT)) == ["the flag"] and len(uploads) == 2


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
    overtake("**/picture", page.get_by_alt_text("A rocket").click, lambda: tab.pick(cat, "cat.jpg"))
    assert page.inner_text("#credit") == "cat.jpg"


def test_a_server_that_is_away_is_named_and_can_be_tried_again(visit):
    tab = visit()
    tab.page.route("**/find", lambda route: route.abort(), times=1)
    tab.type("the flag")
    assert "cannot be reached" in tab.page.inner_text("#find-result") and not tab.boxes(ASTRONAUT)
    tab.page.get_by_role("button", name="Try again").click()
    tab.settle()
    assert list(tab.boxes(ASTRONAUT)) == ["the flag"]


def test_the_token_is_asked_for_or_taken_from_the_link(visit, start_server):
    guarded = start_server(token=(token := "a-long+enough/token-0123456789"))
    page = visit(guarded, wait=False).page
    for attempt in "wrong", token:
        page.get_by_label("Token", exact=True).fill(attempt)
        page.keyboard.press("Enter")
        expect(page.locator("#verdict" if attempt == token else "#token-refused")).to_be_visible()

    page = visit(guarded, f"#token={token}").page
    assert page.inner_text("#verdict").startswith("Found") and page.url == f"{guarded.url}/"
