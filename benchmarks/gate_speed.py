"""The most CPU time that the shipped finder could save on a crowd, if a closed gate dropped its node from the step.

Each step is run again on its open nodes alone. Choosing those is not timed, so the saving is an upper bound.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from common import print_table

import deixis
from deixis.grounding.batch import collate
from deixis.grounding.stages import STAGES, run_stages
from deixis.language import parse
from deixis.vision.scene_cache import StoredScene

TEXTS = ("the red {}", "the {} next to a tree", "the {} to the left of the {} behind the white {}")
NODE_AXES = {"real": (1,), "nodes": (2,), "matches": (2,), "affinity": (2,), "peers": (2,)}
NODE_AXES |= dict.fromkeys(("edges", "layouts", "directions"), (1, 2))
REPEATS = 5


def milliseconds(function, *arguments):
    times = []
    for _ in range(REPEATS):
        started = time.process_time()
        function(*arguments)
        times.append(time.process_time() - started)
    return 1000 * float(np.median(times))


def only(nodes, state):
    kept = dict(state)
    for name, axes in NODE_AXES.items():
        for axis in axes:
            kept[name] = kept[name].take(nodes, axis)
    return kept


def measure(model, scene, text):
    (output,) = next(model.reasoner.choose([scene], [parse(text)]))[1]
    network, spent, shares = model.finder._network, dict.fromkeys((*STAGES, "dropped"), 0.0), []

    def run(stage, state):
        result = network._run(stage, state)
        spent[stage] += milliseconds(network._run, stage, state)
        if stage == "step":
            is_open = result["node_weights"][0, 0] > 0
            shares.append(100 * float(is_open.mean()))
            spent["dropped"] += milliseconds(network._run, stage, only(np.flatnonzero(is_open), state))
        return result

    run_stages(run, collate([output.candidates]))
    whole = milliseconds(model.find, scene, text)
    saved = 100 * (spent["step"] - spent["dropped"]) / whole
    return len(output.candidates.boxes), len(shares), float(np.mean(shares)), *spent.values(), whole, saved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("noun", help="what the crowd consists of")
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--quality", default="fast")
    options = parser.parse_args()
    model = deixis.load(quality=options.quality, threads=1)
    rows = [
        [photo.name, *measure(model, StoredScene(model.eye, photo)(), text.replace("{}", options.noun))]
        for photo in options.photos
        for text in TEXTS
    ]
    header = ["photo", "nodes", "steps", "% open", *STAGES, "step, open nodes only", "find", "% saved"]
    print_table("CPU milliseconds, with the photo seen and the text embedded", header, rows)


if __name__ == "__main__":
    main()
