"""Identity through clips composed from the test photos, with the real model."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from deixis import DeixisError
from deixis.tracking.cuts import CutDetector
from deixis.tracking.pace import COST, LONGEST_GAP, MOST_SAVED, Pace


def ids(frame):
    return [match.track_id for match in frame.matches]


def test_the_left_cup_stays_itself_while_it_passes_its_twin(model, stage, cup_box, overlap):
    places = [(20 + 14 * step, 350 - 14 * step) for step in range(24)]
    frames = list(model.track((stage(*each) for each in places), "the cup on the left"))
    assert [(frame.frame, frame.seconds) for frame in frames] == [(number, None) for number in range(24)]
    for frame, (own, twin) in zip(frames, places, strict=True):
        if abs(own - twin) > 120:
            assert ids(frame) == [1]
            assert overlap(frame.best.xyxy, cup_box(own)) > 0.3


def test_a_hidden_cup_is_absent_and_returns_with_its_id_and_a_cut_ends_it(model, stage, cup_box, overlap, photos):
    places = [10, 20, 30, *[None] * 5, *range(330, 366, 4)]
    pictures = [stage(x) if x else stage() for x in places]
    pictures += [Image.open(photos / "chelsea.jpg").resize(pictures[0].size), stage(366)]
    frames = list(model.track(pictures, box=cup_box(10)))
    assert [ids(frame) for frame in frames[:8]] == [[1]] * 3 + [[]] * 5
    assert ids(frames[-3]) == [1] and overlap(frames[-3].best.xyxy, cup_box(places[-1])) > 0.5
    assert not frames[-2] and not frames[-1]


def test_with_no_limit_a_newcomer_joins_and_a_cut_gives_new_ids(model, stage, photos):
    pictures = [stage(40), *[stage(40, 300)] * 12, Image.open(photos / "coffee.jpg").resize(stage().size)]
    frames = list(model.track(pictures, "cups", limit=None))
    assert [ids(frames[number]) for number in (0, -2, -1)] == [[1], [1, 2], [3]]
    assert frames[-2].matches[0].xyxy[0] < 240 < frames[-2].matches[1].xyxy[0]


def test_a_camera_loop_gets_each_result_before_its_next_frame_is_read(model, stage, cup_box, overlap):
    taken, buffer = [], np.zeros((272, 480, 3), np.uint8)

    def camera():
        while True:
            taken.append(100 + 8 * len(taken))
            buffer[:] = np.asarray(stage(taken[-1]))[..., ::-1]
            yield buffer

    frames = model.track(camera(), box=cup_box(100), masks=True, channels="bgr")
    for count in (1, 2):
        frame = next(frames)
        assert len(taken) == count and overlap(frame.best.xyxy, cup_box(taken[-1])) > 0.7
    assert frame.best.mask.shape == (272, 480) and frame.best.mask[184, 163]
    assert frame.to_dict()["matches"][0].keys() == {"track_id", "xyxy", "confidence", "label", "mask"}
    assert frame.draw(buffer, channels="bgr").size == (480, 272)


@pytest.mark.parametrize("box", [(0, 0, 2, 2), (-50, -50, 900, 900), (470, 0, 480, 272)])
def test_any_box_in_the_frame_can_be_followed(model, stage, box):
    frames = list(model.track([stage(100)] * 3, box=box))
    for frame in frames:
        x1, y1, x2, y2 = frame.best.xyxy
        assert 0 <= x1 < x2 <= 480 and 0 <= y1 < y2 <= 272


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ([], {}, "nothing to follow"),
        ([], {"text": "a cup", "limit": 0}, "limit is 0"),
        ([], {"box": (5, 5, 1, 9)}, "x1 < x2"),
        ([], {"box": "here"}, "box is here"),
        ([Image.new("RGB", (64, 48))], {"box": (70, 0, 90, 20)}, "outside the 64x48 frame"),
        ([Image.new("RGB", (64, 48))], {"box": (0.1, 0.1, 0.5, 0.5)}, "shares"),
        (np.zeros((48, 64, 3), np.uint8), {"text": "a cup"}, "is no video"),
        (b"\0\0", {"text": "a cup"}, "is no video"),
        (__file__, {"text": "a cup"}, "is not a video"),
    ],
)
def test_bad_input_is_refused(model, source, options, cause):
    with pytest.raises(DeixisError, match=cause):
        next(model.track(source, **options))


def test_only_another_scene_is_a_cut(photos):
    wide = Image.open(photos / "astronaut.jpg")
    panned = [wide.crop((x, 100, x + 320, 300)) for x in range(0, 150, 30)]
    flash, blank = ImageEnhance.Brightness(panned[-1]).enhance(2), Image.new("RGB", (320, 200))
    others = [Image.open(photos / name).convert("RGB").resize((320, 200)) for name in ("coffee.jpg", "rocket.jpg")]
    detector = CutDetector()
    cuts = [detector.is_cut(each) for each in (*panned, flash, blank, panned[-1], others[0], blank, others[1], wide)]
    assert cuts == [True, *[False] * 7, True, False, True, True]


@pytest.mark.parametrize("doubt", [0, 0.3, 1])
def test_scenes_come_regularly_and_within_their_budget(doubt):
    pace, random, seen = Pace(), np.random.default_rng(0), []
    for number in range(1000):
        pace.advance(number / 30)
        if pace.should_see(random.random() < doubt):
            pace.note_scene(has_asked=False)
            seen.append(number)
    assert np.diff(seen).max() <= LONGEST_GAP and len(seen) <= (1000 + MOST_SAVED) / COST
