"""Both commands on a real Ray cluster with two workers, one of which is killed in the middle of a video."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
from copy import copy
from pathlib import Path
from types import SimpleNamespace

import pytest

import deixis
from deixis.bundle import copy_finder
from deixis.collection import cluster
from deixis.encoders.groups import BASE_GROUPS
from deixis.index.core import Index
from deixis.index.schema import SCHEMA
from deixis.index.store import Store
from deixis.labelling.run import label
from deixis.media.folders import File
from deixis.storage import cache_folder

pytestmark = pytest.mark.usefixtures("no_usual_index")

# It ends when its input closes, so it cannot outlive the tests.
CLUSTER = """
import sys, ray
context = ray.init(
    "local", num_cpus=2, num_gpus=0, resources={"TPU": 0}, object_store_memory=2**27, include_dashboard=False,
    log_to_driver=False, _temp_dir=sys.argv[1], _node_ip_address="127.0.0.1",
)
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""

# The command, whose work is wrapped: each worker signs in, waits for a second one, and the first in the video dies.
COMMAND = """
import os, time
from pathlib import Path
from deixis.cli import main
from deixis.collection import cluster

signs, run = Path("workers").absolute(), cluster.run
signs.mkdir()

def troubled(work):
    def batch(model, files):
        (signs / f"{os.getpid()}-{id(model)}").touch()
        deadline = time.monotonic() + 120
        while len(list(signs.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.1)
        for result in work(model, files):
            if files[0].path == "clip.mp4" and not (signs / "killed").exists():
                (signs / "killed").write_text(str(len(list(signs.iterdir()))))
                os.kill(os.getpid(), 9)
            yield result
    return batch

cluster.run = lambda work, *others, **options: run(troubled(work), *others, **options)
main()
"""


@pytest.fixture(scope="module")
def on_ray(model):
    with tempfile.TemporaryDirectory() as home:  # a short path, for Ray's sockets
        # Without this file Ray asks the clouds' metadata servers where it runs, even with usage reports off.
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        environment = os.environ | {
            "HOME": home,
            "DEIXIS_CACHE": str(cache_folder()),
            "ORT_DISABLE_TELEMETRY": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_worker_niceness": "0",  # at their usual low priority, workers starve on a busy machine
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback alone, and no public address to find its own by
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": environment}
        with subprocess.Popen([sys.executable, "-c", CLUSTER, home], **pipes) as head:
            address = head.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")

            def run(*arguments):
                words = [sys.executable, "-c", COMMAND, *arguments, "--every", "1", "--threads", "1", "--ray", address]
                done = subprocess.run(words, capture_output=True, text=True, env=environment, timeout=600)
                assert done.returncode == 0, done.stderr
                assert "ray_remote_args" not in done.stderr
                assert Path("workers/killed").read_text() == "2", "two workers were at work when one was killed"
                workers = [sign.name.partition("-")[0] for sign in Path("workers").glob("*-*")]
                assert len(workers) == len(set(workers)), "each loaded the model once"
                return done

            yield run


def test_indexing_and_upgrading_give_the_same_rows(on_ray, model, album):
    fast, standard = model.seeing("fast", BASE_GROUPS), copy(model)
    fast.chosen_quality, standard.chosen_quality = "fast", "standard"
    Index("local", fast).update(album, every=1, exclude=["cat.dat"])
    shutil.copytree("local", "remote")

    done = on_ray("index", album, "--index", "remote", "--quality", "standard")
    assert len(done.stdout.splitlines()) == 1 and "skipped cut.jpg" in done.stderr
    report = Index("local", standard).update(album)
    assert (report.added, report.changed) == (1, 4) and "1 added, 4 changed" in done.stdout
    local, remote = Store("local"), Store("remote")
    assert local.card().kinds == remote.card().kinds and remote.card().kind.has_second_encoder
    rows = remote.scan(SCHEMA.names).sort_by("key")
    assert rows["generation"].to_pylist() == [1] * 6
    assert rows.equals(local.scan(SCHEMA.names).sort_by("key"))


def test_labelling_with_the_caller_s_weights_and_part_of_an_index(on_ray, model, album, tmp_path):
    (weights := tmp_path / "mine").mkdir()
    copy_finder(model.weights.folder, weights)
    card = json.loads((weights / "model.json").read_bytes())
    card["calibration"] |= {"presence_shift": 30, "fit_shift": 30}
    (weights / "model.json").write_text(json.dumps(card))
    mine = deixis.load(weights, threads=1)
    Index("index", mine).update(album / "a")

    options = "--format=coco", "--masks", "--limit=1", "--out=remote", "--model=mine", "--index=index"
    done = on_ray("label", album, "a red cup", "a black cat", *options)
    assert done.stdout.startswith("remote: 6 labelled, 1 from the index, 4 skipped")
    report = label(
        album, ["a red cup", "a black cat"], format="coco", masks=True, limit=1, out="local", every=1, model=mine
    )
    assert min(report.boxes.values()) >= 6, "these weights find everything everywhere"
    for ending in ("", ".review.csv"):
        assert (
            Path(f"remote{ending}").read_bytes().replace(b"remote.frames", b"local.frames")
            == Path(f"local{ending}").read_bytes()
        )


def test_a_wrong_address_is_refused_at_once():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "head", "ray://head:10001", "head:port", ""):
            with pytest.raises(deixis.DeixisError, match="no Ray cluster answers there"):
                cluster.check_address(address)


def test_a_batch_that_keeps_ending_its_worker_stops_the_run(model):
    worker = cluster._Worker(lambda _, files: files, SimpleNamespace(load=lambda: model), cluster._Attempts().count)
    files = [File("a.jpg", 1, 1)]
    *tried, refusal = (pickle.loads(worker({"files": pickle.dumps(files)})["results"]) for _ in range(7))
    assert tried == [files] * 6
    assert str(refusal).startswith("a.jpg: the batch from here to a.jpg ended its worker 6 times")


def test_a_worker_takes_the_caller_s_quality_and_refuses_another_model(model):
    with pytest.raises(deixis.DeixisError, match="a worker's model differs"):
        cluster._ModelSpec(None, "high", ("high", model.eye.groups), "cpu", cluster.model_fingerprint(model)).load()
