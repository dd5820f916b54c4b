"""The program's command line, its care for files, and the verbs that only analyse."""

import csv
import io
import json
import os
import pty
import signal
import subprocess
import unittest

import numpy as np
from PIL import Image

from media import MediaTest
from support import CUTS, FRAMES, pictures

VERBS = "scenes", "rates", "encode", "first-pass", "devices"
# Each reads what follows it, and writes under out/.
WRITERS = [
    ["scenes", "-o", "out/a.csv", "--thumbnails", "out/pictures"],
    ["rates", "-o", "out/a.csv"],
    ["encode", "-o", "out/a.mkv", "--preset", "veryfast"],
    ["first-pass", "--bitrate", "300", "--stats", "out/a", "-o", "out/a.mkv"],
]


class ProgramTest(MediaTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.make("base.mp4", "rotated.mp4", "late.mp4", "two-videos.mkv")

    def setUp(self):
        self.shell("rm -rf out; mkdir out")

    def written(self):
        return {path: path.read_bytes() if path.is_file() else None
                for path in (self.folder / "out").rglob("*")}

    def on_terminal(self, *arguments):
        ours, theirs = pty.openpty()
        with subprocess.Popen(["cllookahead", *arguments], cwd=self.folder, stdout=theirs,
                              stderr=theirs), open(ours, "rb", buffering=0) as terminal:
            os.close(theirs)
            text = b""
            try:
                while part := terminal.read(4096):
                    text += part
            except OSError:
                pass  # Linux reports the other side's end as an error.
        return text.decode()

    def test_each_verb_has_help_with_an_example(self):
        for verb in VERBS:
            self.assertIn(f"  {verb} ", self.program("--help").stdout)
            self.assertIn(f"Example:\n  cllookahead {verb}", self.program(verb, "--help").stdout)

    def test_mistakes_are_named(self):
        for line, status, words in (
                ("dance", 2, "no verb"),
                ("scenes", 2, "one input"),
                ("scenes base.mp4 --speed 3", 2, "--speed"),
                ("scenes base.mp4 -o out/a.doc", 2, "--format"),
                ("scenes base.mp4 --stream 1", 1, "1 video stream"),
                ("scenes base.mp4 --device nothing", 1, "nothing"),
                ("scenes absent.mp4", 1, '"absent.mp4": .*No such file'),
                ("rates base.mp4 --crfs 99", 1, "crfs"),
                ("encode base.mp4 -o out/a.mp4 --crf 52", 2, "0 to 51"),
                ("encode base.mp4 -o out/a.mp4 --bitrate 2M", 2, "whole number"),
                ("encode base.mp4 -o out/a.mp4 --crf 20 --bitrate 500", 2, "not both"),
                ("encode base.mp4 -o out/a.mp4 --preset quick", 2, "placebo"),
                ("encode base.mp4 -o out/a.webm", 2, r"\.mkv"),
                ("encode base.mp4 late.mp4 -o out/a.mp4", 2, "folder"),
                ("encode base.mp4 -o out/absent/a.mp4", 1, "No such file"),
                ("first-pass base.mp4 --bitrate 500 -o out/a.mp4", 2, "--stats"),
                ("first-pass base.mp4 --bitrate 500 --stats out/s -o out/a.webm", 2, "H.264")):
            with self.subTest(line):
                self.assertRegex(self.program(*line.split(), status=status).stderr, words)
                self.assertEqual(self.written(), {})

    def test_a_file_is_replaced_only_on_request(self):
        for verb in WRITERS:
            with self.subTest(verb[0]):
                self.setUp()
                self.program(*verb, "base.mp4")
                first = self.written()
                self.assertIn("--overwrite", self.program(*verb, "late.mp4", status=1).stderr)
                self.assertEqual(self.written(), first)
                self.program(*verb, "late.mp4", "--overwrite")
                self.assertNotEqual(self.written(), first)

    def test_the_input_is_never_replaced(self):
        self.shell("cp base.mp4 out/a.mkv; ln -s a.mkv out/a.csv")
        before = self.written()
        for verb in WRITERS:
            with self.subTest(verb[0]):
                self.assertIn("is the input",
                              self.program(*verb, "out/a.mkv", "--overwrite", status=1).stderr)
                self.shell(f"cllookahead {' '.join(verb)} --overwrite - < out/a.mkv", status=1)
                self.assertEqual(self.written(), before)

    def test_a_signal_leaves_nothing_behind(self):
        video = (self.folder / "input.y4m").read_bytes()
        for verb in WRITERS:
            for number in signal.SIGINT, signal.SIGTERM:
                with self.subTest(verb[0], signal=number), subprocess.Popen(
                        ["cllookahead", *verb, "-"], cwd=self.folder, stdin=subprocess.PIPE,
                        stderr=subprocess.PIPE) as child:
                    # The write returns once nearly all is read, and the pipe stays open.
                    child.stdin.write(video)
                    child.stdin.flush()
                    child.send_signal(number)
                    self.assertEqual(child.wait(100), -number)
                    self.assertEqual(self.written(), {})

    def test_a_failed_write_leaves_the_old_file(self):
        (self.folder / "out/a.mp4").write_text("old")
        before = self.written()
        said = self.shell("ulimit -f 20; cllookahead encode base.mp4 -o out/a.mp4 --overwrite "
                          "--preset veryfast", status=1).stderr
        self.assertIn("File too large", said)
        self.assertEqual(self.written(), before)

    def test_a_pipe_gives_what_the_file_gives(self):
        pipe = "ffmpeg -v error -i base.mp4 -c:v rawvideo -c:a copy -f nut - | cllookahead"
        self.assertEqual(*([row[:3] for row in csv.reader(io.StringIO(text))] for text in (
            self.shell(f"{pipe} scenes -").stdout, self.program("scenes", "base.mp4").stdout)))
        self.shell(f"{pipe} encode - -o out/a.mp4 --preset veryfast")
        result = self.see("out/a.mp4")
        self.assertGreater(result.psnr(self.see("base.mp4")), 33)
        self.assertEqual(len(result.of_type("audio")), 1)

    def test_a_terminal_gets_progress_and_a_table(self):
        text = self.on_terminal("encode", "base.mp4", "-o", "out/a.mp4", "--preset", "fast")
        self.assertRegex(text, r"Encoding: \d+ frames.*\d+%, \d:\d\d:\d\d left")
        self.assertRegex(text, rf'\x1b\[KWrote "out/a.mp4": {FRAMES} frames.*\n$')
        self.assertRegex(self.on_terminal("scenes", "base.mp4"), r"1\.335 +1\.50\d +40-84 +cut")
        self.assertRegex(self.on_terminal("rates", "base.mp4"), r"320x180 +23 .*kB")

    def test_scene_files_are_those_of_the_log(self):
        for name, kind in (("a.edl", "edl"), ("a.OTIO", "otio"), ("a.txt", "chapters"),
                           ("a.json", "av1an"), ("keyframes.txt", "keyframes")):
            with self.subTest(name):
                self.program("scenes", "late.mp4", "-o", f"out/{name}")
                self.shell("gst-launch-1.0 -q filesrc location=late.mp4 ! decodebin ! cllookahead "
                           f"! cllookaheadlog format={kind} location=out/log ! fakesink")
                self.assertEqual((self.folder / "out" / name).read_text(),
                                 (self.folder / "out/log").read_text())

    def test_a_large_picture_has_the_same_scenes_and_thumbnails(self):
        self.program("scenes", "base.mp4", "--thumbnails", "out/small")
        for pixels in "yuv420p", "yuv422p10le":
            self.ffmpeg("-i base.mp4 -frames:v 50 -an -s 1366x768 -preset ultrafast "
                        f"-pix_fmt {pixels}", "large.mkv")
            text = self.program("scenes", "large.mkv", "--thumbnails", f"out/{pixels}").stdout
            self.assertEqual([row["start-frame"] for row in csv.DictReader(io.StringIO(text))],
                             ["0", str(CUTS[0])])
            with (Image.open(self.folder / "out/small/shot-0001.jpg") as small,
                  Image.open(self.folder / "out" / pixels / "shot-0001.jpg") as large):
                self.assertLess(abs(np.asarray(small, int) - np.asarray(large)).mean(), 5)

    def test_scenes_have_a_longest_length(self):
        text = self.program("scenes", "base.mp4", "--format", "av1an", "--max-scene-length", "44")
        scenes = json.loads(text.stdout)["scenes"]
        self.assertLessEqual(max(each["end_frame"] - each["start_frame"] for each in scenes), 44)

    def test_scenes_start_from_the_files_timecode(self):
        for options, name, start in (
                ("-c copy -timecode '10:00:00;00'", "track.mov", "10:00"),
                ("-c:v mpeg2video -q:v 2 -gop_timecode '10:00:00;00'", "headers.ts", "10:00"),
                ("-c copy -metadata timecode=10:00:00:99", "nonsense.mkv", "00:00")):
            with self.subTest(name):
                self.ffmpeg(f"-i base.mp4 -an {options}", name)
                self.assertRegex(self.program("scenes", name, "--format", "edl").stdout,
                                 rf"001 .* {start}:00[:;]00 {start}:01[:;]10")

    def test_a_second_pass_into_other_containers_keeps_the_sound(self):
        self.ffmpeg("-i base.mp4 -c:v copy -c:a pcm_s16le -ar 48000", "pcm.mkv")
        for name in "out/a.ts", "out/a.mpg", "out/a.m4v":
            with self.subTest(name):
                self.shell("cllookahead first-pass pcm.mkv --bitrate 300 --preset veryfast "
                           f"--stats out/a --overwrite -o {name} | sh")
                result = self.see(name)
                self.assertEqual((len(result.frames), len(result.of_type("audio"))), (FRAMES, 1))

    def test_another_stream_can_be_chosen(self):
        said = self.program("scenes", "two-videos.mkv", "--stream", "0").stderr
        self.assertIn(" 25 frames", said)

    def test_thumbnails_show_each_shot_upright(self):
        self.program("scenes", "rotated.mp4", "--thumbnails", "out/pictures")
        paths = sorted((self.folder / "out/pictures").iterdir())
        self.assertEqual(len(paths), len(CUTS) + 1)
        frames = list(pictures())
        for path, start in zip(paths, [0, *CUTS]):
            with Image.open(path) as image:
                shown = np.asarray(image.convert("L"))
            self.assertGreater(np.corrcoef(shown.flat, np.rot90(frames[start]).flat)[0, 1], 0.95)

    def test_the_predicted_size_counts_the_sound(self):
        self.ffmpeg("-i base.mp4 -c:v copy -c:a pcm_s16le -ar 96000 -ac 2", "loud.mkv")
        text = self.program("rates", "loud.mkv", "--crfs", "23").stdout
        *_, total = csv.DictReader(io.StringIO(text))
        self.program("encode", "loud.mkv", "-o", "out/a.mkv")
        self.assertAlmostEqual(int(total["size"]) / (self.folder / "out/a.mkv").stat().st_size, 1,
                               delta=0.1)

    def test_devices_tells_why_no_gpu_is_used(self):
        def said(*options, **variables):
            return self.run_command("cllookahead", "devices", *options, **variables).stdout

        self.assertRegex(said(OCL_ICD_VENDORS="pocl.icd"),
                         r"(?s)device 0: .* is not a GPU.*No GPU is used: .* on the CPU")
        self.assertIn("no OpenCL platform", said(OCL_ICD_VENDORS=str(self.folder / "out")))
        self.assertRegex(said("--device", "0", OCL_ICD_VENDORS="pocl.icd"),
                         r"(?s)device 0: .* is chosen.*as --device asks")

    def test_the_plugins_do_not_link_ffmpeg(self):
        needed = self.shell('find "$GST_PLUGIN_PATH" -name "*.so" -exec readelf -d {} +').stdout
        self.assertIn("libgstreamer", needed)
        self.assertNotIn("libav", needed)


if __name__ == "__main__":
    unittest.main()
