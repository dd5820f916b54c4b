"""What a bin makes of a bitrate beside the stock element, on the kinds of video that are hard."""

import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from support import HEIGHT, WIDTH, decibels, has_element, texture

RATE = 25


def scene(frames, grain=30, noise=2):
    """A still background that a camera sees with some noise, and an object that crosses it."""
    random = np.random.default_rng(1)
    background, front = 120 + texture(random, grain), 130 + texture(random, 15)[:64, :64]
    video = np.repeat([background], frames, axis=0)
    for n, picture in enumerate(video):
        left, top = round(128 + 120 * np.sin(n / 25)), round(58 + 40 * np.sin(n / 11))
        picture[top:top + 64, left:left + 64] = front
    return video + random.normal(scale=noise, size=video.shape)


def pan(frames):
    """All of the picture moves, and two layers of it apart."""
    random = np.random.default_rng(2)
    far, near = texture(random, 30), texture(random, 60)
    return np.array([120 + 0.8 * np.roll(far, n, axis=1) + 0.5 * np.roll(near, -n, axis=0)
                     for n in range(frames)])


def page(seed):
    """Lines of something like text."""
    marks = np.random.default_rng(seed).random((HEIGHT // 2, WIDTH)).repeat(2, axis=0) < 0.3
    return np.where(marks & (np.arange(HEIGHT)[:, None] % 14 < 8), 30.0, 225.0)


@dataclass
class Outcome:
    kbit_rate: float
    errors: np.ndarray  # The mean square of each frame.
    frame_bits: list  # In coding order.

    @property
    def psnr(self):
        return decibels(self.errors.mean())


class BitsTests:
    """For a subclass with `codec` and `one_thread`."""

    def setUp(self):
        self.stock, self.bin = f"x{self.codec}enc", f"clx{self.codec}bin"
        if not has_element(self.bin):
            self.skipTest("the plugin is not built")

    def encode(self, video, properties, chroma=128):
        """The outcomes with the stock element and with the bin."""
        luma = video.clip(16, 235).astype(np.uint8).reshape(len(video), -1)
        with tempfile.TemporaryDirectory() as folder:
            def run(line):
                return subprocess.run(line.split(), cwd=folder, check=True, capture_output=True,
                                      timeout=200).stdout

            def outcome(element):
                run(f"gst-launch-1.0 -q filesrc location=in.yuv ! rawvideoparse width={WIDTH} "
                    f"height={HEIGHT} framerate={RATE}/1 ! {element} {self.one_thread} "
                    f"speed-preset=veryfast {properties} ! "
                    f"video/x-h{self.codec},stream-format=byte-stream ! tee name=coded ! "
                    "filesink async=false location=out  coded. ! "
                    f"avdec_h{self.codec} max-threads=1 ! filesink async=false location=out.yuv")
                decoded = np.fromfile(Path(folder, "out.yuv"), np.uint8).reshape(len(video), -1)
                error = decoded[:, :WIDTH * HEIGHT].astype(np.float32) - luma
                sizes = run("ffprobe -v error -show_entries packet=size -of csv=p=0 out").split()
                return Outcome(Path(folder, "out").stat().st_size * 8 * RATE / len(video) / 1000,
                               np.mean(error ** 2, axis=1), [8 * int(size) for size in sizes])

            colours = np.full((len(video), WIDTH * HEIGHT // 2), chroma, np.uint8)
            np.hstack([luma, colours]).tofile(Path(folder, "in.yuv"))
            return outcome(self.stock), outcome(self.bin)

    def assert_no_worse(self, stock, ours, bitrate, gain=-0.3):
        # x265 has no buffer by default, and a few seconds are too short for an average to settle.
        excess = 1.05 if self.codec == "264" else 1.1
        self.assertLess(ours.kbit_rate, excess * max(stock.kbit_rate, bitrate))
        self.assertGreater(ours.psnr, stock.psnr + gain)

    def test_zero_latency_needs_fewer_bits(self):
        (low, high), ours = zip(*(self.encode(scene(75), f"tune=zerolatency bitrate={bitrate}")
                                  for bitrate in (120, 200)))
        self.assert_no_worse(low, ours[0], 120)
        self.assert_no_worse(high, ours[1], 200)
        slope = np.log(high.kbit_rate / low.kbit_rate) / (high.psnr - low.psnr)
        stock_rates = [low.kbit_rate * np.exp(slope * (each.psnr - low.psnr)) for each in ours]
        self.assertLess(np.mean([each.kbit_rate for each in ours] / np.array(stock_rates)), 0.98)

    def test_a_window_opens_on_a_desktop(self):
        video = np.repeat([page(1)], 100, axis=0)
        video[35:, 20:160, 150:] = 255 - 0.6 * page(2)[20:160, 150:]
        video[70:, 60:170, 10:130] = 120 + texture(np.random.default_rng(3), 60)[:110, :120]
        self.assert_no_worse(*self.encode(video, "bitrate=150"), 150)

    def test_scrolling_text(self):
        text = np.concatenate([page(seed) for seed in range(3)])
        video = np.array([text[3 * n:3 * n + HEIGHT] for n in range(100)])
        self.assert_no_worse(*self.encode(video, "bitrate=300"), 300)

    def test_flashing_light(self):
        video = scene(100)
        video[np.arange(len(video)) % 4 >= 2] *= 0.3
        self.assert_no_worse(*self.encode(video, "bitrate=150"), 150)

    def test_an_average_bitrate_after_black(self):
        video = np.concatenate([np.zeros((50, HEIGHT, WIDTH)), pan(100)])
        stock, ours = self.encode(video, f"bitrate=150 {self.no_buffer}")
        self.assertLess(ours.kbit_rate, 1.15 * max(stock.kbit_rate, 150))
        self.assertGreater(ours.kbit_rate, 0.85 * min(stock.kbit_rate, 150))

    def test_an_average_bitrate_with_colour_that_the_analysis_does_not_see(self):
        chroma = np.random.default_rng(4).integers(96, 160, (200, WIDTH * HEIGHT // 2))
        stock, ours = self.encode(np.full((200, HEIGHT, WIDTH), 128),
                                  f"bitrate=150 {self.no_buffer}", chroma)
        self.assertLess(ours.kbit_rate, 1.15 * max(stock.kbit_rate, 150))


class X264Test(BitsTests, unittest.TestCase):
    codec, one_thread, no_buffer = "264", "threads=1", "vbv-buf-capacity=0"

    def test_the_first_keyframe_is_as_fine_as_the_buffer_allows(self):
        for properties in "bitrate=80", "bitrate=80 threads=6":
            with self.subTest(properties):
                stock, ours = self.encode(scene(40, grain=10), properties)
                self.assertGreater(decibels(ours.errors[0]), decibels(stock.errors[0]) - 0.3)

    def test_ipratio_refines_keyframes_under_a_buffer(self):
        usual, finer = (self.encode(scene(30), f"bitrate=400 option-string=ipratio={ratio}")[1]
                        for ratio in (0.7, 1.4))
        self.assertGreater(decibels(finer.errors[0]), decibels(usual.errors[0]) + 1)

    def test_slides_keep_the_buffer_with_sliced_threads(self):
        bitrate, buffer = 150, 0.6 * 150_000
        video = np.repeat([page(seed) for seed in range(3)], 40, axis=0)
        stock, ours = self.encode(video, f"bitrate={bitrate} tune=zerolatency threads=3")
        self.assertLess(ours.kbit_rate, 1.05 * max(stock.kbit_rate, bitrate))
        fill = 0.9 * buffer
        for bits in ours.frame_bits:
            self.assertLessEqual(bits, fill)
            fill = min(fill - bits + 1000 * bitrate / RATE, buffer)

    def test_a_still_picture_under_a_buffer_loses_no_more_at_a_keyframe(self):
        video = np.repeat(scene(1), 80, axis=0)
        keyframes = np.array([25, 50, 75])
        for tune in "", "tune=zerolatency":
            with self.subTest(tune):
                stock, ours = (decibels(outcome.errors) for outcome in
                               self.encode(video, f"bitrate=150 key-int-max=25 {tune}"))
                stock_drop, drop = (max(np.max(psnr[keyframes - 1] - psnr[keyframes]), 0)
                                    for psnr in (stock, ours))
                self.assertLess(drop, stock_drop + 0.5)


class X265Test(BitsTests, unittest.TestCase):
    codec, one_thread, no_buffer = "265", "option-string=pools=none:frame-threads=1", ""


if __name__ == "__main__":
    unittest.main()
