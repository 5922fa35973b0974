"""One training run, from data files to a folder that `deixis.load` reads."""

import random
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from accelerate import Accelerator

from deixis.backbone.text import TextTower
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.scores import Summary, summarise
from deixis.model import load
from deixis.networks.heads import restore
from deixis.progress import tell, track
from deixis.reasoning.calibration import Calibration
from deixis.reasoning.weights import DEFAULT, TENSORS, Weights
from deixis.runtime import Runtime
from deixis.training.calibrating import calibrate
from deixis.training.cases import Case
from deixis.training.curriculum import Curriculum
from deixis.training.erasing import erased
from deixis.training.exporting import export_finder, save_tensors
from deixis.training.folder import claimed
from deixis.training.glossary import learn_glossary
from deixis.training.holding_out import without_categories
from deixis.training.lessons import Lessons, draw
from deixis.training.material import Material, Run
from deixis.training.processes import start_processes
from deixis.training.rehearsal import rehearsals
from deixis.training.settings import Settings, read_settings
from deixis.training.trainer import Trainer, new_finder
from deixis.vision.eye import scene_fingerprint


def train_finder(
    run: Run,
    out: Path,
    config: Path | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> dict[str, Summary] | None:
    """The scores "before" and "after", as far as there are any. Of several processes, all but the first get None."""
    runtime, processes, start = Runtime(threads), start_processes(device, threads), None
    if run.start:
        start = Weights.open(DEFAULT if run.start == "default" else Path(run.start), scene_fingerprint())
    settings = read_settings(config, start.settings["network"] if start else None)
    settings = settings if seed is None else replace(settings, seed=seed)
    material = Material(run, settings, runtime, start)
    settings, val = material.suited(settings), material.val

    with claimed(out, settings, material.fingerprint) if processes.is_main_process else nullcontext():
        share = slice(processes.process_index, None, processes.num_processes)
        for scene in track(list(material.scenes.values())[share], "Seeing photos"):
            scene()
        processes.wait_for_everyone()
        weights = _train(material, start, settings, runtime, processes, out)
        if not processes.is_main_process:
            return None
        weights.save(material.trained_photos)
        if not val:
            return {}
        scenes = material.scenes_of(val)
        if settings.network.has_additions:
            calibration = calibrate(load(out, threads=threads), val, scenes, material.examples, material.annotations)
            replace(weights, calibration=calibration).save(material.trained_photos)
        folders = ({"before": start.folder} if start else {}) | {"after": out}
        return {
            when: summarise(run_examples(load(folder, threads=threads), val, scenes=scenes))
            for when, folder in folders.items()
        }


def cases_of(material: Material, settings: Settings) -> dict[str, list[Case]]:
    curriculum = Curriculum(material.examples, material.scenes, material.annotations, material.eye, settings.seed)
    return without_categories(curriculum.cases(settings.mix), settings.hold_out)


def _train(
    material: Material, start: Weights | None, settings: Settings, runtime: Runtime, processes: Accelerator, out: Path
) -> Weights:
    rng, tower = random.Random(settings.seed), TextTower(material.backbone, runtime)
    cases, glossary = cases_of(material, settings), start.glossary if start else {}
    labels = np.load(material.backbone / "labels.npy")
    if start and settings.network.is_exported:
        cases["rehearsal"] = list(rehearsals(cases["rows"] + cases["phrases"], rng))
        cases["erased"] = list(erased(cases["rows"]))
        glossary = learn_glossary(cases["rows"], tower, labels, glossary)
        if learned := sorted(glossary.keys() - start.glossary.keys()):
            tell(f"New terms: {', '.join(learned)}")
    tell("Cases: " + ", ".join(f"{len(source):,} {name}" for name, source in cases.items() if source))
    drawn = draw(cases, settings, rng)
    lessons = Lessons((case.text for case in drawn), tower, glossary)
    batches = lessons.batches(drawn, settings.batch, rng)

    finder = (
        restore(settings.network, start.folder / TENSORS) if start else new_finder(settings, lessons, batches, labels)
    )
    finder = Trainer(finder, settings, lessons, batches, processes).run(out)
    if processes.is_main_process:
        save_tensors(finder, out)
        if settings.network.is_exported:
            export_finder(finder, lessons.question(batches[0][0]), out)
    return Weights(out, scene_fingerprint(), asdict(settings), start.calibration if start else Calibration(), glossary)
