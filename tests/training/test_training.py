"""`deixis train` and `deixis evaluate`, on a few rows about the test photos."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import safetensors.torch
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import deixis
from deixis.datasets import Example
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.grounding.settings import NetworkSettings
from deixis.grounding.weights import CARD, TENSORS
from deixis.networks.finder import Finder
from deixis.runtime import Runtime
from deixis.storage import fingerprint
from deixis.training.data.batches import BatchBuilder
from deixis.training.data.cases import Case
from deixis.training.data.splits import split_examples
from deixis.training.engine import trainer
from deixis.training.engine.loss import finder_loss, imitation_loss
from deixis.training.engine.run_folder import CHECKPOINT, CURVES, UNFINISHED, claimed
from deixis.training.run import Run, train_finder
from deixis.training.settings import Settings
from deixis.vision.scene_cache import stored_scenes


@pytest.fixture
def rows(tmp_path, photos, things):
    shutil.copy(photos / "coffee.jpg", tmp_path)
    labelled = [("the zorp", "spoon"), ("zorp", "spoon"), ("the cup <b>", "cup"), ("saucer", "saucer"), ("a dog", "")]
    lines = [json.dumps({"image": "coffee.jpg", "text": text, "box": things.get(thing)}) for text, thing in labelled]
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))
    return tmp_path / "rows.jsonl"


def change(folder, start):
    after, before = (safetensors.torch.load_file(each / TENSORS) for each in (folder, start))
    return torch.cat([(after[name].float() - before[name].float()).flatten() for name in after])


def curve(folder, name):
    return [each.value for each in EventAccumulator(str(folder / CURVES)).Reload().Scalars(name)]


def test_two_processes_train_what_one_does(rows, model, tmp_path):
    start = shutil.copytree(model.weights.folder, tmp_path / "start")
    card = json.loads((start / CARD).read_text())
    card["settings"]["network"]["dropout"] = 0  # each process draws its own
    (start / CARD).write_text(json.dumps(card))
    (config := tmp_path / "exact.toml").write_text("epochs = 1\nbatch = 9\nbfloat16 = false\n[mix]\nrehearsal = 0.02")
    train_finder(Run((rows,), start=str(start)), tmp_path / "one", config, threads=1)

    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    arguments = ["train", rows, "--from", start, "--config", config, "--threads", "1", "--out", tmp_path / "two"]
    subprocess.run([*launcher, "--nproc-per-node", "2", "-m", "deixis", *arguments], check=True)
    one, two = tmp_path / "one", tmp_path / "two"
    assert curve(two, "loss")[0] == pytest.approx(curve(one, "loss")[0], rel=1e-3)
    # The hard gates and both optimisers magnify rounding, so the rest agrees less closely.
    assert curve(two, "gradient norm")[0] == pytest.approx(curve(one, "gradient norm")[0], rel=0.05)
    assert sum(curve(two, "loss")) == pytest.approx(sum(curve(one, "loss")), rel=0.03)
    assert torch.cosine_similarity(change(one, start), change(two, start), dim=0) > 0.7


def test_a_training_step_keeps_every_tensor_on_its_device(model, coffee, monkeypatch):
    """The meta device computes nothing, but like a GPU it refuses to mix with the CPU."""
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda device: False)  # it does not know that device
    case = Case(lambda: coffee, "the spoon left of a cup on the saucer")
    inputs = BatchBuilder([case.text], TextTower(model.backbone, Runtime()), {}).tensors([case], [False])
    finder = Finder(NetworkSettings()).to("meta")
    state = finder({name: value.to("meta") for name, value in inputs.items()})
    (finder_loss(state) + imitation_loss(state, state)).sum().backward()
    assert finder.stages["match"].joint.weight.grad.is_meta


def test_a_folder_in_use_is_never_overwritten(rows, model, tmp_path):
    trained = shutil.copytree(model.weights.folder, tmp_path / "trained")
    for out, cause in ((trained, "already holds a model"), (tmp_path, "is not empty"), (rows, "is not empty")):
        with pytest.raises(deixis.DeixisError, match=cause):
            train_finder(Run((rows,)), out)
    with claimed(tmp_path / "busy", Settings(), ""), pytest.raises(deixis.DeixisError, match="another run"):
        train_finder(Run((rows,)), tmp_path / "busy")


def test_splits_are_obeyed_and_copies_are_held_back_together(model, tmp_path):
    for number in range(20):
        (tmp_path / f"{number}.jpg").write_bytes(bytes([number % 10]))
    scenes = stored_scenes(model.eye, tmp_path.iterdir())
    rows = [Example(id="", image=photo, text="a cup", boxes=(), dataset="", image_id="") for photo in scenes]
    train, val = split_examples(rows, [], scenes, 0.2)
    assert len(val) == 4 and not {row.image.read_bytes() for row in val} & {row.image.read_bytes() for row in train}
    named = [replace(row, split=split) for row, split in zip(rows, ["Train", "Valid", "testA", None], strict=False)]
    assert split_examples(named, [], scenes, 0.2) == ([named[0], named[3]], [named[1]])


def test_every_bad_row_gets_a_line_before_any_work(command, rows):
    rows.write_text(rows.read_text().replace("coffee.jpg", "gone.jpg", 2))
    result = command("train", rows, "--from", "default", "--out", rows.parent / "run")
    assert result.returncode == 2 and not (rows.parent / "run").exists()
    assert [line.split(", ")[1][:7] for line in result.stderr.splitlines()] == ["line 1:", "line 2:"]


def test_an_interrupted_run_resumes_to_the_same_weights(rows, monkeypatch):
    (config := rows.parent / "short.toml").write_text("epochs = 2\nbatch = 6")
    whole, broken, run, steps = rows.parent / "whole", rows.parent / "broken", Run((rows,)), []
    train_finder(run, whole, config, seed=3)
    take_step = trainer.Trainer.step

    def step(self, number):
        steps.append(number)
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt
        return take_step(self, number)

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(trainer.Trainer, "step", step)
    with pytest.raises(KeyboardInterrupt):
        train_finder(run, broken, config, seed=3)
    with pytest.raises(deixis.DeixisError, match="other data or settings"):
        train_finder(run, broken, config, seed=4)
    train_finder(run, broken, config, seed=3)

    assert steps == [0, 1, 2, 2, 3, 4] and not (broken / CHECKPOINT).exists()
    assert not change(broken, whole).any() and curve(broken, "loss") == curve(whole, "loss")


BAD_SETTINGS = ["epoch = 3", "epochs = 0", "epochs = inf", "batch = '8'", "hold_back = 1", "hold_out = 'cat'"]
BAD_SETTINGS += ["[mix]\nrow = 1", "[mix]\nrows = 'a'", "[network]\nbox = 'round'", "[network]\ngate = 1", "not toml"]


@pytest.mark.parametrize("setting", BAD_SETTINGS)
def test_bad_settings_are_refused_before_any_work(rows, setting):
    (config := rows.parent / "bad.toml").write_text(setting)
    with pytest.raises(deixis.DeixisError, match="unusable settings"):
        train_finder(Run((rows,)), rows.parent / "run", config)
    assert not (rows.parent / "run").exists()


def test_evaluate_scores_writes_predictions_and_reports(command, rows, things):
    with rows.open("w") as file:
        for text, thing in [("the cup", "cup"), ("spoon", "spoon"), ("saucer <b>", "spoon"), ("7", "cup"), ("dog", "")]:
            print(json.dumps({"image": "coffee.jpg", "text": text, "box": things.get(thing)}), file=file)
    folder = rows.parent
    result = command("evaluate", rows, "--json", "--predictions", folder / "out.jsonl", "--report", folder)
    scores = json.loads(result.stdout)["datasets"]["rows"]
    assert (scores["accuracy"]["percent"], scores["accuracy"]["rows"], scores["rejected"]["percent"]) == (50, 4, 100)
    predictions = [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]
    assert [each["iou"] > 0.5 for each in predictions] == [True, True, False, False, False]
    page = (folder / "report.html").read_text()
    assert "saucer &lt;b&gt;" in page and page.count("<figure>") == 2


def test_a_cached_scene_follows_the_photo_and_the_recipe(model, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("DEIXIS_CACHE", str(tmp_path))
    photo = tmp_path / "photo.jpg"
    for name, width in (("coffee.jpg", 600), ("astronaut.jpg", 512)):
        shutil.copy(photos / name, photo)
        assert stored_scenes(model.eye, [photo])[photo]().width == width
    for stored in tmp_path.glob("*/*.scene"):
        stored.write_bytes(b"damaged")
    assert stored_scenes(model.eye, [photo])[photo]().width == 512
    monkeypatch.setattr(model.eye, "fingerprint", "newer")
    assert stored_scenes(model.eye, [photo])[photo]().fingerprint == "newer"


def test_a_format_1_run_that_knew_fewer_settings_resumes(tmp_path):
    with pytest.raises(KeyboardInterrupt), claimed(tmp_path, Settings(), "data"):
        (tmp_path / CHECKPOINT).touch()
        raise KeyboardInterrupt
    stored = json.loads((tmp_path / UNFINISHED).read_text())
    stored["settings"] = {key: value for key, value in stored["settings"].items() if key not in ("optimiser", "loss")}
    stored["settings"]["network"] = {"width": 128, "steps": True}
    (tmp_path / UNFINISHED).write_text(json.dumps(stored))
    with claimed(tmp_path, Settings(), "data"):
        assert (tmp_path / CHECKPOINT).exists()
    # A checkpoint knows its optimisers' moments by their place in this order.
    names = [name for name, _ in Finder(NetworkSettings()).named_parameters()]
    assert fingerprint(names) == "f76bac9a821eed80"
