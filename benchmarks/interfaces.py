"""Every feature through the API, the command, HTTP and MCP, on small and large inputs.

Run it on an idle Linux machine.
The photos and captions are Flickr30k's, drawn anew for each seed. The peer runs in processes of its own, so that its
memory is not counted as ours.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from anyio.from_thread import start_blocking_portal
from common import memory_mib, print_table, processor, serving
from mcp import Client, StdioServerParameters
from workload import Workload

import deixis
from deixis.encoders.owlvit.spec import REPOSITORY, REVISION

ROUNDS, SECONDS = 20, 2  # a cell ends at whichever comes first, but not before its third round unless it is slow
SLOW = 5  # seconds
MASKED = {"min_confidence": 0, "masks": True}
PEAK = "import atexit, sys; atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr))\n"
MAIN = "from deixis.cli import main; main()"
COMMAND = PEAK + MAIN
PEER = f"""{PEAK}import time, transformers
find = transformers.pipeline("zero-shot-object-detection", "{REPOSITORY}", revision="{REVISION}", device="cpu")
for photo in sys.argv[1:]:
    start = time.perf_counter()
    find(photo, candidate_labels=["the person on the left"])
    print(1000 * (time.perf_counter() - start))
"""


def process(script, *arguments):
    """Its output, and its peak memory in MiB."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    if result.returncode > 1 or "Traceback" in result.stderr:
        sys.exit(result.stderr)
    return result.stdout, int(re.search(r"VmHWM:\s*(\d+)", result.stderr)[1]) / 1024


def cell(work, make_input, pid=None):
    """`pid` is the process that does the work. Without one, `work` returns its own peak."""
    if pid:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # forgets the peak so far
    times, peaks = [], []
    while len(times) < ROUNDS and sum(times) < (SECONDS if len(times) >= 3 else SLOW):
        given = make_input()
        start = time.perf_counter()
        peaks.append(work(given))
        times.append(time.perf_counter() - start)
    return figures(1000 * np.array(times), memory_mib(pid, "VmHWM") if pid else max(peaks))


def figures(ms, peak):
    median, high = (f"{each:,.{1 if each < 100 else 0}f}" for each in np.percentile(ms, [50, 95]))
    return f"{median} / {high if len(ms) >= 3 else '-'} / {peak:,.0f}"


@contextmanager
def agent(root, *options):
    """A function that calls a tool of `deixis mcp`, and the server's process id."""
    announce = f"import os; open({str(root / 'pid')!r}, 'w').write(str(os.getpid()))\n"
    arguments = ["-c", announce + MAIN, "mcp", "--root", *map(str, (root, *options))]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def call(tool, **given):
            if (result := portal.call(client.call_tool, tool, given)).is_error:
                raise RuntimeError(result.content[0].text)

        yield call, int((root / "pid").read_text())


class Interfaces:
    def __init__(self, url, pid, mcp, only):
        self.model, self.only, self.rows = deixis.load(), only, []
        self.call, self.mcp_pid = mcp
        self.connect(url, pid)

    def connect(self, url, pid):
        self.http, self.pid = httpx.Client(base_url=url + "/api", timeout=300, trust_env=False), pid

    def post(self, route, **content):
        return self.http.post(route, **content).raise_for_status().json()

    def row(self, name, make_input, api=None, command=None, http=None, mcp=None, peer=None):
        """`command` maps an input to the arguments."""
        if re.search(self.only, name):
            cells = [
                api and cell(api, make_input, os.getpid()),
                command and cell(lambda given: process(COMMAND, *command(given))[1], make_input),
                http and cell(http, make_input, self.pid),
                mcp and cell(mcp, make_input, self.mcp_pid),
                peer and peer(),
            ]
            self.rows.append([name, *(each or "" for each in cells)])
            print(*self.rows[-1], sep=" | ", file=sys.stderr)


def one_photo(bench, load):
    model, photo = bench.model, load.photos["640x480"]
    scene, route = model.see(photo), f"/scenes/{bench.post('/scenes', files={'photo': photo.read_bytes()})['id']}"
    model.same(scene, "a warm", "start"), bench.post(f"{route}/same", json={"first": "a warm", "second": "start"})
    on_photo = partial(bench.call, image=str(photo))
    on_photo("same", first="a warm", second="start")

    def new_photo(path):
        """The servers keep scenes by content, so each call gets other bytes."""
        (copy := load.fresh(".jpg")).write_bytes(path.read_bytes() + copy.name.encode())
        return copy, load.text(5)

    def pipeline(path):
        output, peak = process(PEER, *[path] * 4)
        return figures(list(map(float, output.split()[1:])), peak)

    for size, path in load.photos.items():
        bench.row(
            f"find, a new photo of {size}",
            partial(new_photo, path),
            lambda given: model.find(*given),
            lambda given: ["find", *given],
            lambda given: bench.post("/find", files={"photo": given[0].read_bytes()}, data={"text": given[1]}),
            lambda given: bench.call("find", image=str(given[0]), text=given[1]),
            partial(pipeline, path),
        )
    for size, path in load.photos.items():
        bench.row(
            f"find with a mask, a new photo of {size}",
            partial(new_photo, path),
            lambda given: model.find(*given, **MASKED),
            lambda given: ["find", *given, "--masks", "--min-confidence", 0],
            lambda given: bench.post(
                "/find", files={"photo": given[0].read_bytes()}, data={"text": given[1], **MASKED}
            ),
            lambda given: bench.call("find", image=str(given[0]), text=given[1], **MASKED),
        )
    bench.row(
        "the peer as a whole process", lambda: photo, peer=lambda: cell(lambda x: process(PEER, x)[1], lambda: photo)
    )
    for count, words in ((1, 2), (1, 20), (1, 200), (30, 6), (1000, 6)):
        bench.row(
            f"find, {count:,} further of {words} words",
            lambda count=count, words=words: [load.text(words) for _ in range(count)],
            lambda texts: model.find_each(scene, texts),
            lambda texts: ["find", photo, *texts],
            lambda texts: [bench.post(f"{route}/find", json={"text": text}) for text in texts],
            lambda texts: [on_photo("find", text=text) for text in texts],
        )
    bench.row(
        "same",
        lambda: load.phrases(2),
        lambda pair: model.same(scene, *pair),
        lambda pair: ["same", photo, *pair],
        lambda pair: bench.post(f"{route}/same", json={"first": pair[0], "second": pair[1]}),
        lambda pair: on_photo("same", first=pair[0], second=pair[1]),
    )
    for count in (10, 1000):
        bench.row(
            f"group, {count:,} phrases",
            lambda count=count: load.phrases(count),
            lambda texts: model.group(scene, texts),
            lambda texts: ["group", photo, *texts],
            lambda texts: bench.post(f"{route}/group", json={"texts": texts}),
        )
    bench.row("parse, 200 words", lambda: load.text(200), command=lambda text: ["parse", text])
    bench.row("--help", lambda: None, command=lambda _: ["--help"])


def folders(bench, load):
    model = bench.model
    for folder, count in load.folders.items():
        index = load.fresh()
        bench.row(
            f"index, {count} photos",
            lambda folder=folder, index=index: (folder, load.fresh() if index.exists() else index),
            lambda given: deixis.Index(given[1], model).update(given[0]),
            lambda given: ["index", given[0], "--index", given[1]],
        )
        if not index.exists():  # searching and labelling need that row
            continue
        with serving("--index", index) as (url, pid), agent(index.parent, "--index", index) as mcp:
            bench.call, bench.mcp_pid = mcp
            bench.call("search", text="a warm start")
            opened = deixis.Index(index, model)
            bench.connect(url, pid)
            opened.search("a warm start"), bench.post("/search", json={"text": "a warm start"})
            bench.row(
                f"search, an index of {count}",
                lambda: load.text(5),
                opened.search,
                lambda text, index=index: ["search", text, "--index", index],
                lambda text: bench.post("/search", json={"text": text, "limit": 10}),
                lambda text: bench.call("search", text=text),
            )
        bench.row(
            f"label, an index of {count}",
            lambda folder=folder, index=index: (folder, load.phrases(1), load.fresh(".json"), index),
            lambda given: deixis.label(*given[:2], format="coco", out=given[2], index=given[3], model=model),
            lambda given: ["label", given[0], *given[1], "--format", "coco", "--out", given[2], "--index", given[3]],
        )


def training(bench, load):
    rows = load.fresh(".jsonl")
    rows.write_text("\n".join(map(json.dumps, load.rows(20))))
    bench.row("evaluate, 20 rows", lambda: rows, command=lambda rows: ["evaluate", rows])
    bench.row("train, 20 rows", load.fresh, command=lambda out: ["train", rows, "--from", "default", "--out", out])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with flickr30k-entities/")
    parser.add_argument("--only", default="", help="a pattern for the rows to run")
    parser.add_argument("--folder", type=int, default=20, help="photos in the usual folder")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, serving() as (url, pid), agent(Path(scratch)) as mcp:
        load = Workload(options.data, Path(scratch), options.folder, options.seed)
        bench = Interfaces(url, pid, mcp, options.only)
        for part in (one_photo, folders, training):
            part(bench, load)
    title = f"{processor()}, {os.cpu_count()} cores: median ms / 95th percentile / peak MiB"
    print_table(title, ["", "API", "command", "HTTP", "MCP", "transformers' pipeline"], bench.rows)


if __name__ == "__main__":
    main()
