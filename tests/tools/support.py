"""Generated video with known cuts and motion, and a test case that runs commands in a folder."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
WIDTH, HEIGHT = 320, 180
FRAMES = 135
CUTS = [40, 85]
PAN = 6, -2  # Pixels right and down a frame, in the first shot.


def texture(random, grain, size=(WIDTH, HEIGHT)):
    """A picture that wraps round, with detail down to about `grain` pixels."""
    frequency = np.hypot(*np.meshgrid(*map(np.fft.fftfreq, size)))
    spectrum = np.fft.fft2(random.normal(size=size[::-1]))
    picture = np.fft.ifft2(spectrum / (1 + (grain * frequency) ** 2)).real
    return 40 * picture / picture.std()


def pictures():
    """A pan, a still, and a shot with fresh noise on every frame."""
    random = np.random.default_rng(1)
    panning, still, noisy = (texture(random, grain) for grain in (30, 100, 20))
    for n in range(FRAMES):
        if n < CUTS[0]:
            yield 120 + np.roll(panning, (n * PAN[0], n * PAN[1]), axis=(1, 0))
        elif n < CUTS[1]:
            yield 90 + still
        else:
            yield 150 + noisy + random.normal(scale=6, size=noisy.shape)


def decibels(error):
    return 10 * np.log10(255 ** 2 / np.maximum(error, 1e-3))


def has_element(name):
    return subprocess.run(["gst-inspect-1.0", name], capture_output=True).returncode == 0


class FolderTest(unittest.TestCase):
    """All tests of a class share a folder, which has input.y4m and, with audio, input.mp4."""

    rate = 30000, 1001

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        with open(cls.folder / "input.y4m", "wb") as file:
            file.write(b"YUV4MPEG2 W%d H%d F%d:%d Ip A1:1 C420\n" % (WIDTH, HEIGHT, *cls.rate))
            for luma in pictures():
                file.write(b"FRAME\n" + luma.clip(16, 235).astype(np.uint8).tobytes())
                file.write(b"\x80" * (WIDTH * HEIGHT // 2))
        audio_buffers = round(FRAMES * cls.rate[1] / cls.rate[0] * 8000 / 1024)
        cls.shell(f"""gst-launch-1.0 -q mp4mux name=mux ! filesink location=input.mp4 \
            filesrc location=input.y4m ! y4mdec \
            ! x264enc speed-preset=ultrafast pass=quant quantizer=18 ! mux. \
            audiotestsrc num-buffers={audio_buffers} ! audio/x-raw,rate=8000 ! avenc_aac ! mux.""")

    @classmethod
    def run_command(cls, *command, status=0, **variables):
        # The limit only ends a hang; sanitizers on a busy machine are slow.
        result = subprocess.run(["timeout", "--kill-after=5", "200", *command], cwd=cls.folder,
                                env=os.environ | variables, capture_output=True, text=True)
        if result.returncode != status:
            raise AssertionError(
                f"{command} ended with {result.returncode}:\n{result.stdout}{result.stderr}")
        return result

    @classmethod
    def shell(cls, script, **options):
        return cls.run_command("bash", "-euc", script, **options)

    def probe(self, file, entries, *options):
        """What ffprobe says of the video stream, as one list of cells a frame or stream."""
        text = self.run_command("ffprobe", "-v", "error", "-select_streams", "v", "-show_entries",
                                entries, "-of", "csv=p=0", *options, file).stdout
        return [line.rstrip(",").split(",") for line in text.splitlines() if line]
