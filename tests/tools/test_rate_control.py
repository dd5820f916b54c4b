"""clratecontrol beside the encoder alone, on hard video and in seeded random runs.

CLLOOKAHEAD_RUNS=FIRST:END chooses other seeds."""

import os
import unittest

import numpy as np

from programmes import (CLIPS, GENERATED, black, camera, colour, footage, programme, scrolling,
                        slide, snow)
from steered import ENCODERS, Bench, needed_buffer
from support import has_element

SEEDS = range(*map(int, os.environ.get("CLLOOKAHEAD_RUNS", "0:27").split(":")))
PRESENT = {name: each for name, each in ENCODERS.items() if has_element(each.name)}


def video_of(bench, seconds, *kinds):
    return programme(np.random.default_rng(1), bench.size, seconds * bench.rate, kinds)


class SteeringTest(unittest.TestCase):
    def check_crf(self, bench, video, crf):
        (ours,) = bench.steered([video], f"crf={crf}")
        if bench.encoder.quality:
            self.assertGreater(ours.worst_second, bench.at_crf(video, crf).worst_second - 3)
            return
        # With no CRF of its own, it must come near x264's, or else near itself at that size.
        x264 = Bench(ENCODERS["x264-live"], bench.size, bench.rate).at_crf(video, crf).worst_second
        alone = bench.at_size(video, ours.kbits).worst_second
        self.assertGreater(ours.worst_second, min(x264, alone) - 3)
        # openh264enc takes no quantizer while it plays, so it gets only a predicted rate.
        if bench.encoder.name != "openh264enc":
            self.assertGreater(ours.worst_second, x264 - 6)

    def check_bitrate(self, bench, video, kbits):
        (ours,) = bench.steered([video], f"bitrate={kbits}")
        self.assertGreater(ours.worst_second, bench.at_size(video, ours.kbits).worst_second - 3)

    def check_pool(self, bench, videos, share):
        """Returns the outcomes in the pool and in an equal split."""
        link = share * len(videos)
        ours = bench.steered(videos, f"pool=link pool-bitrate={link}")
        split = [bench.at_share(video, share) for video in videos]
        # A split that overflows the link is no rival. The pool leaves 2% of it free, and its
        # channels' timing varies from run to run.
        if needed_buffer(split, link) < 1:
            worst, rival = (min(each.psnr for each in row) for row in (ours, split))
            self.assertGreater(worst, rival - 1)
        return ours, split

    def check_random_run(self, seed, kinds):
        random = np.random.default_rng(seed)

        def pick(choices):
            return choices[random.integers(len(choices))]

        mode, name = ("crf", "bitrate", "pool")[seed % 3], list(ENCODERS)[seed // 3 % len(ENCODERS)]
        encoder = ENCODERS[name]
        bench = Bench(encoder, pick([(64, 64), (128, 96), (176, 144), (240, 136), (320, 180)]),
                      pick([1, 5, 12, 25, 25, 30, 60]), pick(encoder.muxers),
                      f"depth={pick([0, 10, 40, 40])}")
        rows = [[pick(kinds) for _ in range(random.integers(1, 4))]
                for _ in range(random.integers(2, 5) if mode == "pool" else 1)]
        frames = np.clip(6 * bench.rate, 40, 240)
        videos = [programme(random, bench.size, frames, row) for row in rows]
        bits_per_pixel = random.uniform(0.06, 0.4) * (25 / bench.rate) ** 0.5
        kbits = max(round(bits_per_pixel * np.prod(bench.size) * bench.rate / 1000), 8)
        content = [[kind.__name__ for kind in row] for row in rows]
        if name not in PRESENT:
            return
        with self.subTest(seed=seed, mode=mode, encoder=name, size=bench.size, rate=bench.rate,
                          plan=bench.plan, kbits=kbits, content=content):
            if mode == "crf":
                self.check_crf(bench, videos[0], random.integers(18, 35))
            elif mode == "bitrate":
                self.check_bitrate(bench, videos[0], kbits)
            else:
                self.check_pool(bench, videos, kbits)

    def test_random_runs(self):
        for seed in SEEDS:
            self.check_random_run(seed, GENERATED)

    @unittest.skipUnless(CLIPS, "no folder of clips")
    def test_random_runs_with_real_footage(self):
        for seed in SEEDS:
            self.check_random_run(seed, (footage, footage, footage, black, slide))

    def test_a_crf_holds_after_black_on_colour_and_on_text(self):
        for name, encoder in PRESENT.items():
            with self.subTest(name):
                bench = Bench(encoder)
                video = video_of(bench, 5, black, slide, colour, scrolling, camera)
                self.check_crf(bench, video, 28)

    def test_the_crf_of_an_encoder_that_has_one_is_its_own(self):
        for name, encoder in PRESENT.items():
            if encoder.quality:
                bench = Bench(encoder, plan="force-key-units=false")
                video = video_of(bench, 2, slide, camera)
                (ours,) = bench.steered([video], "")
                np.testing.assert_array_equal(ours.errors, bench.at_crf(video, 23).errors, name)

    def test_black_stays_black_on_a_small_picture(self):
        for settings in "", "bitrate=10", "pool=link pool-bitrate=10":
            bench = Bench(ENCODERS["x264-live"], (64, 48), plan="key-int-max=25")
            (ours,) = bench.steered([video_of(bench, 3, black)], settings)
            self.assertLess(ours.errors.max(), 2, settings)

    def test_a_pool_starves_neither_slides_nor_colour_nor_text(self):
        bench = Bench(ENCODERS["x264-live"], (320, 180))
        for kinds in (black, slide, slide), (colour,), (scrolling,):
            with self.subTest(kinds[-1].__name__):
                videos = [video_of(bench, 6, *kinds), video_of(bench, 6, camera)]
                self.check_pool(bench, videos, 150)

    def test_snow_costs_the_other_channels_little(self):
        bench = Bench(ENCODERS["x264-live"])
        videos = [video_of(bench, 6, kind) for kind in (snow, camera, camera, camera)]
        for share in 50, 400:
            ours, split = self.check_pool(bench, videos, share)
            self.assertLess(ours[0].kbits, 1.5 * share)
            self.assertGreater(ours[1].psnr, split[1].psnr - 1)

    def test_x265enc_keeps_its_headers_in_a_recording(self):
        # Calm and hard by turns, at a rate just below the limit of level 2.
        for muxer in "mp4mux", "matroskamux":
            bench = Bench(ENCODERS["x265"], (320, 176), muxer=muxer)
            video = video_of(bench, 8, slide, camera, camera, slide)
            for settings in "bitrate=1300", "crf=10 bitrate=1700", "pool=link pool-bitrate=1500":
                self.assertGreater(bench.steered([video], settings)[0].worst_second, 30)

    def test_x265enc_keeps_the_frames_after_a_restart_at_the_end(self):
        bench = Bench(ENCODERS["x265"], muxer="mp4mux", plan="key-int-max=25")
        video = video_of(bench, 4, camera, slide)
        for frames in 76, 77:
            (ours,) = bench.steered([video[:frames]], "bitrate=200")
            self.assertEqual(len(ours.errors), frames)

    def test_the_average_holds_over_every_minute_at_low_frame_rates(self):
        for name in "x264", "x264-live":
            for rate in 1, 2, 5:
                bench = Bench(ENCODERS[name], rate=rate)
                (ours,) = bench.steered([video_of(bench, 120, *[camera] * 6)], "bitrate=20")
                minutes = np.convolve(ours.bits, np.ones(60 * rate), "valid") / 60 / 20000
                self.assertLess(np.abs(minutes - 1).max(), 0.03, f"{name} at {rate}")

    def test_a_short_buffer_still_fills_the_link(self):
        for name in "x264", "x264-live", "vp9":
            bench = Bench(ENCODERS[name])
            videos = [video_of(bench, 12, camera, camera)] * 2
            ours = bench.steered(videos, "pool=link pool-bitrate=200 pool-buffer=100")
            self.assertAlmostEqual(sum(each.kbits for each in ours), 195, delta=7, msg=name)


if __name__ == "__main__":
    unittest.main()
