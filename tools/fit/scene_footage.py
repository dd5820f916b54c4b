"""The real shots that scene_films.py edits, from the clips in tools/footage.toml."""

import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tools.common import footage

# A picture is indexed by row, column and component (Y, Cb, Cr). Footage is an array of pictures.
Picture = NDArray[np.uint8]
Footage = NDArray[np.uint8]

SIDE = 384  # The longer one, in pixels.
SHORTEST_SHOT = 10  # In frames.


def decode(folder: Path, name: str, frames: int, cache: Path) -> Footage:
    stored = cache / f"{name}.npy"
    if not stored.exists():
        clip = footage.for_fitting(folder, name)
        scale = f"scale={SIDE}:{SIDE}:force_original_aspect_ratio=decrease:flags=area"
        scale += "+bitexact+accurate_rnd:out_range=tv"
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
    for use in footage.USES["scene-fit"]:
        pictures = decode(folder, use["file"], use["frames"], cache)
        skipped = {first: last + 1 for first, last in footage.frame_ranges(use.get("skip", ""))}
        cuts = [frame for frame, _ in footage.frame_ranges(footage.CLIPS[use["file"]].cuts)]
        ends = sorted({0, len(pictures), *cuts, *skipped, *skipped.values()})
        clips.append([pictures[start:end] for start, end in zip(ends, ends[1:])
                      if start not in skipped and end - start >= SHORTEST_SHOT])
    return clips
