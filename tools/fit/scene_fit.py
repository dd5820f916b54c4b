"""Fits the scene classifier to films that it edits from the clips in tools/footage.toml.

It needs the target scene-features. The same seed and footage give the same weights.
"""

import multiprocessing
import os
import struct
import subprocess
import sys
from functools import partial
from pathlib import Path

# The order of a sum would depend on the number of threads. NumPy reads this when it is loaded.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2  # noqa: E402
import numpy as np  # noqa: E402

from tools.common import script  # noqa: E402
from tools.fit.scene_films import (CUT, EITHER, FLASH, GRADUAL, Film, Labels,  # noqa: E402
                                   make_films)
from tools.fit.scene_footage import read_clips  # noqa: E402
from tools.fit.scene_network import ABSENT, FEATURES, Features, Network  # noqa: E402

WEIGHTS = script.ROOT / "engine/lookahead/scenes/classifier_weights.inc"
# Features are cached in parts of this many edits. The first part is held out of the fit.
EDITS_PER_PART = 100
LEAST_CUT_F1 = 0.85


def measure(film: Film, fade_weights: bool, program: Path) -> tuple[Features, Labels]:
    """The features and labels of the distinct pictures, padded to the film's length."""
    frames = len(film.lumas)
    header = struct.pack("6i", *film.lumas[0].shape[::-1], *film.chromas.shape[:1:-1], frames,
                         fade_weights)
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          pipesize=1 << 20) as process:
        assert process.stdin and process.stdout
        process.stdin.write(header)
        for luma, chroma in zip(film.lumas, film.chromas):
            process.stdin.writelines((luma.data, chroma.data))
        process.stdin.close()
        rows = np.frombuffer(process.stdout.read(), np.int16).reshape(-1, 1 + FEATURES)
    padding = ((0, frames - len(rows)), (0, 0))
    return (np.pad(rows[:, 1:], padding, constant_values=ABSENT),
            np.pad(film.labels[rows[:, 0]], padding, constant_values=EITHER))


def data_part(clips_folder: Path, program: Path, cache: Path,
              number: int) -> tuple[Features, Labels]:
    stored = cache / f"part-{number}.npz"
    if not stored.exists():
        clips = read_clips(clips_folder, cache)
        features, labels = zip(*(
            measure(film, edit % 6 > 0, program)
            for edit in range(number * EDITS_PER_PART, (number + 1) * EDITS_PER_PART)
            for film in make_films(edit, clips, patterns_only=number % 5 == 4)))
        unfinished = stored.with_suffix(".part.npz")
        np.savez(unfinished, features=features, labels=labels)
        unfinished.rename(stored)
    with np.load(stored) as arrays:
        return arrays["features"], arrays["labels"]


def report(title: str, network: Network, features: Features, labels: Labels) -> float:
    """Returns the F1 of the cuts."""
    logits = network.logits(features)[:, 1:]
    scores = []
    for column in (CUT, FLASH, GRADUAL):
        truth = labels[:, 1:, column]
        found = (logits[..., column] > 0) & (truth != EITHER)
        scores.append(2 * (found & (truth == 1)).sum() / (found.sum() + (truth == 1).sum()))
    script.print_row(title, *(f"{score:.3f}" for score in scores))
    return float(scores[0])


def main() -> None:
    parser = script.argument_parser(__doc__, cache=True)
    parser.add_argument("--parts", type=int, default=59, help=f"of {EDITS_PER_PART} edits each")
    parser.add_argument("--epochs", type=int, default=26)
    parser.add_argument("--seed", type=int, default=0, help="of the first weights and the order")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)  # The pictures are too small for threads to help.
    arguments.cache.mkdir(parents=True, exist_ok=True)
    read_clips(arguments.clips, arguments.cache)  # Decodes each once, for all the processes.
    program = arguments.build / "tools/fit/scene-features"
    with multiprocessing.Pool() as pool:
        held_out, *fitted = pool.imap(partial(data_part, arguments.clips, program, arguments.cache),
                                      range(arguments.parts + 1))
    features = np.concatenate([part for part, _ in fitted])
    labels = np.concatenate([part for _, part in fitted])
    ramps = np.diff((labels[..., GRADUAL] == 1).astype(np.int8)) == 1
    print(f"{len(labels)} films, {(labels[..., CUT] == 1).sum()} cuts, {ramps.sum()} transitions")
    network = Network(features, arguments.seed)
    network.fit(features, labels, arguments.epochs)
    script.print_header("F1 by picture", "Cut", "Flash", "Gradual")
    report("Fitted", network, *fitted[0])
    if report("Held out", network, *held_out) < LEAST_CUT_F1:
        sys.exit("The fit has diverged, and nothing was written. Try another --seed.")
    arguments.output.write_text(network.source())


if __name__ == "__main__":
    main()
