"""Fits the scene classifier to films that it edits from the clips in tools/footage.toml.

It writes engine/lookahead/scenes/classifier_weights.inc, and needs the target scene-features.
"""

import struct
import subprocess
from pathlib import Path

import cv2
import numpy as np

from tools.common import script
from tools.fit.scene_films import CUT, EITHER, FLASH, GRADUAL, Film, Labels, make_films
from tools.fit.scene_footage import Footage, read_clips
from tools.fit.scene_network import Features, Network

WEIGHTS = script.ROOT / "engine/lookahead/scenes/classifier_weights.inc"
# Features are cached in parts of this many seeds. The first part is held out of the fit.
SEEDS_PER_PART = 100


def features_of(film: Film, fade_weights: bool, program: Path) -> Features:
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
        return np.frombuffer(process.stdout.read(), np.int16).reshape(frames, -1)


def data_part(number: int, clips: list[list[Footage]], program: Path,
              cache: Path) -> tuple[Features, Labels]:
    stored = cache / f"part-{number}.npz"
    if not stored.exists():
        features, labels = [], []
        for seed in range(number * SEEDS_PER_PART, (number + 1) * SEEDS_PER_PART):
            for film in make_films(seed, clips, patterns_only=number % 5 == 4):
                features.append(features_of(film, seed % 6 > 0, program))
                labels.append(film.labels)
        np.savez(stored, features=features, labels=labels)
    with np.load(stored) as arrays:
        return arrays["features"], arrays["labels"]


def report(title: str, network: Network, features: Features, labels: Labels) -> None:
    logits = network.logits(features)[:, 1:]
    cells = []
    for column in (CUT, FLASH, GRADUAL):
        truth = labels[:, 1:, column]
        found = (logits[..., column] > 0) & (truth != EITHER)
        cells.append(f"{2 * (found & (truth == 1)).sum() / (found.sum() + (truth == 1).sum()):.3f}")
    script.print_row(title, *cells)


def main() -> None:
    parser = script.argument_parser(__doc__, cache=True)
    parser.add_argument("--parts", type=int, default=49, help=f"of {SEEDS_PER_PART} seeds each")
    parser.add_argument("--epochs", type=int, default=18)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)  # The pictures are too small for threads to help.
    arguments.cache.mkdir(parents=True, exist_ok=True)
    clips = read_clips(arguments.clips, arguments.cache)
    program = arguments.build / "tools/fit/scene-features"
    held_out, *fitted = (data_part(number, clips, program, arguments.cache)
                         for number in range(arguments.parts + 1))
    features = np.concatenate([part for part, _ in fitted])
    labels = np.concatenate([part for _, part in fitted])
    ramps = np.diff((labels[..., GRADUAL] == 1).astype(np.int8)) == 1
    print(f"{len(labels)} films, {(labels[..., CUT] == 1).sum()} cuts, {ramps.sum()} transitions")
    network = Network(features)
    network.fit(features, labels, arguments.epochs)
    WEIGHTS.write_text(network.source())
    script.print_header("F1 by frame", "Cut", "Flash", "Gradual")
    report("Fitted", network, *fitted[0])
    report("Held out", network, *held_out)


if __name__ == "__main__":
    main()
