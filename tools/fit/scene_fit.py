"""Fits the scene classifier to films that it edits from the clips in scene_sources.tsv.

It writes engine/lookahead/scenes/classifier_weights.inc, and needs the target scene-features.
"""

import struct
import subprocess
from pathlib import Path

import cv2
import numpy as np

from tools.common import encoding
from tools.fit.scene_films import CUT, EITHER, FLASH, GRADUAL, Film, Labels, make_films
from tools.fit.scene_footage import Footage, read_clips
from tools.fit.scene_network import Features, Network

WEIGHTS = Path(__file__).parents[2] / "engine/lookahead/scenes/classifier_weights.inc"
REEL = 100  # Edits to a file of the cache. The first reel is kept out of the fit.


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


def reel(number: int, clips: list[list[Footage]], program: Path,
         cache: Path) -> tuple[Features, Labels]:
    stored = cache / f"reel-{number}.npz"
    if not stored.exists():
        features, labels = [], []
        for seed in range(number * REEL, (number + 1) * REEL):
            for film in make_films(seed, clips, drill=number % 5 == 4):
                features.append(features_of(film, seed % 6 > 0, program))
                labels.append(film.labels)
        np.savez(stored, features=features, labels=labels)
    with np.load(stored) as arrays:
        return arrays["features"], arrays["labels"]


def report(title: str, network: Network, features: Features, labels: Labels) -> None:
    odds = network.odds(features)[:, 1:]
    cells = []
    for column in (CUT, FLASH, GRADUAL):
        truth = labels[:, 1:, column]
        found = (odds[..., column] > 0) & (truth != EITHER)
        cells.append(f"{2 * (found & (truth == 1)).sum() / (found.sum() + (truth == 1).sum()):.3f}")
    encoding.print_row(title, *cells)


def main() -> None:
    parser = encoding.argument_parser(__doc__)
    parser.add_argument("cache", type=Path, help="folder for decoded clips and features; empty its "
                        "reels after a change to the films or the features")
    parser.add_argument("--reels", type=int, default=49, help=f"of {REEL} edits each")
    parser.add_argument("--epochs", type=int, default=18)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)  # The pictures are too small to share out.
    arguments.cache.mkdir(parents=True, exist_ok=True)
    clips = read_clips(arguments.clips, arguments.cache)
    program = arguments.build / "tools/fit/scene-features"
    kept_out, *fitted = (reel(number, clips, program, arguments.cache)
                         for number in range(arguments.reels + 1))
    features = np.concatenate([part for part, _ in fitted])
    labels = np.concatenate([part for _, part in fitted])
    ramps = np.diff((labels[..., GRADUAL] == 1).astype(np.int8)) == 1
    print(f"{len(labels)} films, {(labels[..., CUT] == 1).sum()} cuts, {ramps.sum()} ramps")
    network = Network(features)
    network.fit(features, labels, arguments.epochs)
    WEIGHTS.write_text(network.source())
    encoding.print_header("F1 by frame", "Cut", "Flash", "Gradual")
    report("Fitted", network, *fitted[0])
    report("Kept out", network, *kept_out)


if __name__ == "__main__":
    main()
