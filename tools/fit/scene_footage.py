"""The real shots that scene_films.py edits, from the clips in scene_sources.tsv."""

import csv
import re
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Rows, columns and Y, Cb, Cr. Footage has frames before those.
Picture = NDArray[np.uint8]
Footage = NDArray[np.uint8]

SOURCES = Path(__file__).with_name("scene_sources.tsv")
SIDE = 384
SHORTEST_SHOT = 10


def decode(clip: Path, frames: int, cache: Path) -> Footage:
    stored = cache / f"{clip.name}.npy"
    if not stored.exists():
        scale = f"scale={SIDE}:{SIDE}:force_original_aspect_ratio=decrease:flags=area:out_range=tv"
        stream = subprocess.check_output(
            ["ffmpeg", "-v", "error", "-nostdin", "-i", clip, "-frames:v", str(frames), "-fps_mode",
             "passthrough", "-vf", scale, "-pix_fmt", "yuv444p", "-f", "yuv4mpegpipe", "-"])
        header, body = stream.split(b"\n", 1)
        width, height = (int(word[1:]) for word in header.split()[1:3])
        mark = len(b"FRAME\n")
        planes = np.frombuffer(body, np.uint8).reshape(-1, mark + 3 * width * height)[:, mark:]
        pictures = planes.reshape(-1, 3, height, width).transpose(0, 2, 3, 1)
        np.save(stored, np.ascontiguousarray(pictures))
    return np.asarray(np.load(stored, mmap_mode="r"))


def read_clips(folder: Path, cache: Path) -> list[list[Footage]]:
    """The shots of each clip."""
    clips = []
    with open(SOURCES, newline="") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            footage = decode(folder / row["file"], int(row["frames"]), cache)
            ignored = {int(first): int(last) + 1
                       for first, last in re.findall(r"(\d+)-(\d+)", row["ignore"])}
            cuts = map(int, re.findall(r"\d+", row["cuts"]))
            ends = sorted({0, len(footage), *cuts, *ignored, *ignored.values()})
            clips.append([footage[start:end] for start, end in zip(ends, ends[1:])
                          if start not in ignored and end - start >= SHORTEST_SHOT])
    return clips
