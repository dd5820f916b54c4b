"""Video of the kinds that rate control finds hard, at any size. A frame is a row of I420 bytes."""

import os
import subprocess
from pathlib import Path

import numpy as np

from support import texture

CLIPS = os.environ.get("CLLOOKAHEAD_CLIPS")


def frames_of(luma, chroma=128):
    """`chroma` is a number, or for each frame two planes of half the size."""
    count, height, width = np.shape(luma)
    colours = np.broadcast_to(chroma, (count, 2, height // 2, width // 2))
    planes = [np.reshape(luma, (count, -1)), colours.reshape(count, -1)]
    return np.hstack(planes).clip(16, 235).astype(np.uint8)


def text(random, size):
    """Lines of strokes that are one pixel wide."""
    width, height = size
    letters = random.random((40, 12, 6)) < 0.3
    letters[:, 8:] = letters[:, :, 5] = letters[:8] = False
    marks = np.block([[letters[n] for n in row]
                      for row in random.integers(40, size=(height // 12 + 1, width // 6 + 1))])
    return np.where(marks[:height, :width], 220.0, 25.0)


def black(random, size, count):
    return frames_of(np.zeros((count, *size[::-1])))


def slide(random, size, count):
    picture = text(random, size) if random.random() < 0.5 else 120 + texture(random, 15, size)
    return frames_of([picture] * count)


def snow(random, size, count):
    return frames_of(random.integers(256, size=(count, *size[::-1])))


def scrolling(random, size, count):
    page, speed = text(random, (size[0], size[1] + 3 * count)), random.integers(1, 4)
    return frames_of([page[speed * n:][:size[1]] for n in range(count)])


def camera(random, size, count):
    """Two layers that move apart, with some noise."""
    far, near = texture(random, 30, size), texture(random, 60, size)
    mix = random.uniform(0, 0.6)
    return frames_of([120 + 0.8 * np.roll(far, n, axis=1) + mix * np.roll(near, -n, axis=0)
                      + random.normal(scale=1.5, size=far.shape) for n in range(count)])


def flashes(random, size, count):
    video = camera(random, size, count)
    luma = video[3::random.integers(4, 15), :size[0] * size[1]]
    luma[:] = 160 + luma // 4
    return video


def colour(random, size, count):
    """Only the chroma changes."""
    half = size[0] // 2, size[1] // 2
    layers = [texture(random, 30, half) for _ in range(4)]
    chroma = [128 + 0.6 * (np.roll(layers[:2], n, axis=2) + np.roll(layers[2:], n, axis=1))
              for n in range(count)]
    return frames_of([120 + 0.2 * texture(random, 200, size)] * count, chroma)


def footage(random, size, count):
    clips = sorted(Path(CLIPS).glob("*.mp4"))
    video = subprocess.run(
        ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", clips[random.integers(len(clips))],
         "-s", "%dx%d" % size, "-frames:v", str(count), "-fps_mode", "passthrough", "-pix_fmt",
         "yuv420p", "-f", "rawvideo", "-"], check=True, capture_output=True).stdout
    return np.frombuffer(video, np.uint8).reshape(count, -1)


GENERATED = black, slide, snow, scrolling, camera, flashes, colour


def programme(random, size, count, kinds):
    """Equal stretches of the kinds in turn."""
    lengths = np.diff(np.linspace(0, count, len(kinds) + 1).astype(int))
    return np.vstack([kind(random, size, length) for kind, length in zip(kinds, lengths)])
