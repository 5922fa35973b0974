"""One training run, from data files to a folder that `deixis.load` reads."""

import random
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from accelerate import Accelerator

from deixis.encoders.owlvit.text_tower import TextTower
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.scores import Summary, summarise
from deixis.grounding.calibration import Calibration
from deixis.grounding.weights import DEFAULT, TENSORS, Weights
from deixis.model import load
from deixis.networks.heads import restore
from deixis.progress import tell
from deixis.runtime import Runtime
from deixis.training.averaging import average_with_start, held_out_cases
from deixis.training.calibrating import calibrate
from deixis.training.class_names import better_taught
from deixis.training.data.batches import BatchBuilder, CachingBatchBuilder, sample_cases
from deixis.training.data.cases import Case
from deixis.training.data.mixture import DataMixture
from deixis.training.data.splits import without_categories
from deixis.training.data.training_data import Run, TrainingData
from deixis.training.engine.export import export_finder, save_tensors
from deixis.training.engine.run_folder import claimed
from deixis.training.engine.trainer import Trainer, new_finder, start_processes
from deixis.training.glossary import learn_glossary
from deixis.training.settings import Settings, read_settings
from deixis.training.synthetic.collage import erased
from deixis.training.synthetic.rehearsal import rehearsals
from deixis.training.verification.fine_tuning import adapt_verifier, copy_verifier
from deixis.verification.weights import verifier_folder

SMALL_RUN = 10_000  # cases, whose candidates fit in memory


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
        start = Weights.open(DEFAULT if run.start == "default" else Path(run.start))
    settings = read_settings(config, start.settings["network"] if start else None)
    settings = settings if seed is None else replace(settings, seed=seed)
    data = TrainingData(run, settings, runtime, start)
    settings, val = data.adapted(settings), data.val

    with claimed(out, settings, data.fingerprint) if processes.is_main_process else nullcontext():
        earlier_scenes = data.scenes_of(val)
        data.adopt_palette()
        data.see_photos(slice(processes.process_index, None, processes.num_processes))
        processes.wait_for_everyone()
        weights = _train(data, start, settings, runtime, processes, out)
        if not processes.is_main_process:
            return None
        weights.save(data.trained_photos)
        if settings.network.is_exported and (not start or data.encoder.second):
            copy_verifier(verifier_folder(start.folder if start else DEFAULT), out)
        if data.encoder.second:
            adapt_verifier(load(out, threads=threads), data.examples, data.scenes)
        if weights.uses_recogniser:
            weights = replace(
                weights, taught_nouns=better_taught(load(out, threads=threads), data.examples, data.scenes)
            )
            weights.save(data.trained_photos)
        if not val:
            return {}
        scenes = data.scenes_of(val)
        if settings.network.has_additions:
            calibration = calibrate(
                load(out, threads=threads, quality="fast"), val, scenes, data.examples, data.annotations
            )
            replace(weights, calibration=calibration).save(data.trained_photos)
        stages = ({"before": (start.folder, earlier_scenes)} if start else {}) | {"after": (out, scenes)}
        return {
            when: summarise(run_examples(load(folder, threads=threads), val, scenes=own))
            for when, (folder, own) in stages.items()
        }


def cases_of(data: TrainingData, settings: Settings) -> dict[str, list[Case]]:
    mixture = DataMixture(data.examples, data.scenes, data.annotations, data.encoder, settings.seed)
    return without_categories(mixture.cases(settings.mix), settings.hold_out)


def _train(
    data: TrainingData, start: Weights | None, settings: Settings, runtime: Runtime, processes: Accelerator, out: Path
) -> Weights:
    rng, tower = random.Random(settings.seed), TextTower(data.backbone, runtime)
    cases, glossary = cases_of(data, settings), start.glossary if start else {}
    labels = np.load(data.backbone / "labels.npy")
    held_out, learned = list[Case](), list[str]()
    if start and settings.network.is_exported:
        held_out = held_out_cases(data)
        cases["rehearsal"] = list(rehearsals(cases["rows"] + cases["phrases"], rng))
        cases["erased"] = list(erased(cases["rows"]))
        glossary = learn_glossary(cases["rows"], tower, labels, glossary)
        if learned := sorted(glossary.keys() - start.glossary.keys()):
            tell(f"New terms: {', '.join(learned)}")
    tell("Cases: " + ", ".join(f"{len(source):,} {name}" for name, source in cases.items() if source))
    drawn = sample_cases(cases, settings, rng)
    building = CachingBatchBuilder if len(drawn) <= SMALL_RUN else BatchBuilder
    builder = building((case.text for case in (*drawn, *held_out)), tower, glossary, settings.network.nodes)
    batches = builder.batches(drawn, settings.batch, rng)

    if start:
        finder = restore(settings.network, start.folder / TENSORS)
    else:
        finder = new_finder(settings, builder, batches, labels)
    finder = Trainer(finder, settings, builder, batches, processes).run(out)
    if processes.is_main_process:
        if start and held_out:
            # The choice cannot show what such rows teach: when a thing is absent, and how many there are.
            teaches_more = bool(learned) or any(len(case.boxes) != 1 for case in cases["rows"])
            groups = builder.batches(held_out, settings.batch, rng)
            judged = [builder.tensors(group, mirror=[False] * len(group)) for group in groups]
            average_with_start(finder, restore(settings.network, start.folder / TENSORS), judged, teaches_more)
        save_tensors(finder, out)
        if settings.network.is_exported:
            export_finder(finder, builder.candidates(batches[0][0]), out)
    calibration, taught = (start.calibration, start.taught_nouns) if start else (Calibration(), None)
    return Weights(out, asdict(settings), calibration, glossary, taught, data.encoder.palette)
