"""Runs each example as a user would, on video with known cuts and motion."""

import base64
import io
import os
import re
import unittest
from pathlib import Path

import numpy as np
from PIL import Image

from support import CUTS, FRAMES, PAN, ROOT, FolderTest, has_element, pictures

AWKWARD_NAME = "it's \"a\" <b>&\\ ! 100%d é.mp4"


class ExamplesTest(FolderTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.folder / AWKWARD_NAME).symlink_to("input.mp4")

    def program(self, name, *arguments, **options):
        return self.run_command(Path(os.environ["EXAMPLE_PROGRAMS"]) / name, *arguments, **options)

    def script(self, name, *arguments, **options):
        return self.run_command(ROOT / "examples" / name, *arguments, **options)

    def motion_of(self, line):
        return [float(number) for number in re.search(r"right +(\S+) down +(\S+)", line).groups()]

    def test_read_metas(self):
        lines = self.program("read-metas", AWKWARD_NAME).stdout.splitlines()
        self.assertEqual(len(lines), FRAMES)
        self.assertEqual([n for n, line in enumerate(lines) if line.endswith("cut")], CUTS)
        np.testing.assert_allclose(self.motion_of(lines[10]), PAN, atol=1)
        self.assertIn("none.mp4: ", self.program("read-metas", "none.mp4", status=1).stderr)

    def test_share_context(self):
        output = self.program("share-context", AWKWARD_NAME).stdout
        opened, analysed = re.findall(r"(?:Opened|Analysed on) (.+), with (\d+) ref", output)
        self.assertEqual(analysed[0], opened[0])
        self.assertGreater(int(analysed[1]), int(opened[1]))

    def test_motion_numpy(self):
        lines = self.script("motion_numpy.py", AWKWARD_NAME).stdout.splitlines()
        self.assertEqual(len(lines), FRAMES)
        self.assertEqual(self.motion_of(lines[10]), list(PAN))
        self.assertEqual(self.motion_of(lines[CUTS[0] + 10]), [0, 0])

    def test_a_file_with_no_video_is_named_as_such(self):
        self.shell("gst-launch-1.0 -q audiotestsrc num-buffers=5 ! wavenc ! filesink location=wav")
        result = self.script("motion_numpy.py", "wav", status=1)
        self.assertIn("wav: It has no video", result.stderr)

    def test_hls_ladder_has_the_same_segments_and_keyframes_on_every_rung(self):
        for encoder in filter(has_element, ("clx264enc", "x264enc")):
            folder = self.folder / f"100%d {encoder}"
            self.script("hls_ladder.py", AWKWARD_NAME, folder, "--encoder", encoder,
                        "--rungs", "180:400", "100:150")
            master = (folder / "master.m3u8").read_text()
            self.assertEqual(re.findall(r"RESOLUTION=(\S+)", master), ["320x180", "178x100"])
            for playlist in re.findall(r"^[^#\n].*", master, re.M):
                with self.subTest(encoder=encoder, rung=playlist):
                    names = re.findall(r"^[^#\n].*", (folder / playlist).read_text(), re.M)
                    segments = [self.probe((folder / playlist).with_name(name), "frame=key_frame")
                                for name in names]
                    self.assertEqual([len(frames) for frames in segments], [60, 60, FRAMES - 120])
                    keyframes = [n for n, cells in enumerate(sum(segments, [])) if cells[0] == "1"]
                    self.assertEqual(keyframes, sorted([0, 60, 120, *CUTS]))

    def test_rate_control_lifts_the_worst_frames(self):
        table = self.script("rate_control.py", AWKWARD_NAME, "--bitrate", "1000").stdout
        constant, steered = ([float(number) for number in re.findall(r"\d+\.\d+", line)]
                             for line in table.splitlines()[1:])
        self.assertAlmostEqual(steered[0] / constant[0], 1, delta=0.25)
        self.assertGreater(steered[1], constant[1])
        self.assertGreater(steered[2], constant[2] + 1)

    def test_report_shows_each_shot(self):
        result = self.script("report.py", AWKWARD_NAME, "-o", "page.html")
        self.assertIn("100%", result.stderr)
        page = (self.folder / "page.html").read_text()
        self.assertIn("&lt;b&gt;&amp;", page)
        self.assertEqual([int(n) for n in re.findall(r"frames (\d+) to", page)], [0, *CUTS])
        chart, *thumbnails = map(base64.b64decode, re.findall(r'base64,([^"]+)', page))
        self.assertIn(b"<!-- cut -->", chart)

        frames = list(pictures())
        for thumbnail, first, end in zip(thumbnails, [0, *CUTS], [*CUTS, FRAMES], strict=True):
            luma = np.asarray(Image.open(io.BytesIO(thumbnail)).convert("L"))
            nearest = np.argmin([np.std(luma - frame) for frame in frames])
            self.assertIn(nearest, range(first, end))


if __name__ == "__main__":
    unittest.main()
