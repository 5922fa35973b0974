import json

import pytest

from deixis.datasets import read_examples
from deixis.labelling.review.session import open_review

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_run_is_reviewed_by_keyboard_across_a_reload_and_a_restart(visit, serving, label_run, indexed):
    out = label_run("coco", min_confidence=0, limit=1)
    before = out.read_bytes()
    first, second, third, *others = sorted(json.loads(before)["annotations"], key=lambda each: each["score"])
    out.with_name(f"{out.name}.review.csv").unlink()  # so that the order is by confidence alone

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
            tab.settle()

    with open_review(out, indexed) as review, serving(review=review) as server:
        tab, port = visit(server, "#review"), int(server.url.rpartition(":")[2])
        page = tab.page
        assert f"{first['score']:.0%}" in page.inner_text("#review-verdict")
        press("r", "r", "ArrowLeft")
        assert "Rejected" in page.inner_text("#review-verdict")
        press("u", "r", "u", "a", "f", "End", "Tab", "1", "0", "Tab", "2", "0", "Tab", "2", "0", "0", "Tab", "9", "0")
        tab.reload()
        press("Enter")
        expect(page.locator("#review-title")).to_contain_text("3 of")
    assert out.read_bytes() == before

    with open_review(out, indexed) as review, serving(review=review, port=port) as server:
        tab.reload()
        press("n")
        tab.drag((20, 20, 60, 50), (100, 100))
        out.write_bytes(before + b" ")
        press("Enter", "w")
        assert "changed during the review" in page.inner_text("#review-problem")
        out.write_bytes(before)
        press("w")
        assert str(review.rows_file) in page.inner_text("#written-command")
        assert server.client.post("/api/review/another/0/decide", json={"accepted": False}).status_code == 409
        assert server.client.get(f"/api/review/{review.id}/99/picture").status_code == 404
    after = {each["id"]: each for each in json.loads(out.read_bytes())["annotations"]}
    assert first["id"] not in after and after.pop(second["id"]) == second | {"score": 1}
    assert after.pop(third["id"]).items() >= {"bbox": [10, 20, 190, 70], "category_id": 3}.items()
    assert [after.pop(each["id"]) for each in others] == others and len(after) == 1
    assert list(read_examples(review.rows_file, check=True))
