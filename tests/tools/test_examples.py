"""Runs each example as a user would, on video with known cuts and motion."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from support import CUTS, FRAMES, PAN, ROOT, FolderTest, has_element, pictures

AWKWARD_NAME = "it's \"a\" <b>&\\ ! 100%d é.mp4"
NOT_UTF8 = os.fsdecode(b"caf\xe9")
needs_program = unittest.skipUnless(shutil.which("cllookahead"), "the program is not built")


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
            for codecs, playlist in re.findall(r'CODECS="(.*)".*\n(.*)', master):
                with self.subTest(encoder=encoder, rung=playlist):
                    streams = self.run_command(
                        "ffprobe", "-v", "error", "-show_entries", "stream=profile,level", "-of",
                        "csv=p=0", (folder / playlist).with_name("00001.ts")).stdout
                    self.assertIn("LC", streams)
                    level = int(re.search(r"High,(\d+)", streams)[1])
                    self.assertEqual(codecs, f"avc1.6400{level:02x},mp4a.40.2")
                    names = re.findall(r"^[^#\n].*", (folder / playlist).read_text(), re.M)
                    segments = [self.probe((folder / playlist).with_name(name), "frame=key_frame")
                                for name in names]
                    self.assertEqual([len(frames) for frames in segments], [60, 60, FRAMES - 120])
                    keyframes = [n for n, cells in enumerate(sum(segments, [])) if cells[0] == "1"]
                    self.assertEqual(keyframes, sorted([0, 60, 120, *CUTS]))

    @unittest.skipUnless(has_element("clx264enc"), "clx264enc is not built")
    def test_hls_ladder_chooses_its_rungs_and_needs_no_audio(self):
        self.script("hls_ladder.py", "input.y4m", "chosen", "--crf", "18")
        master = (self.folder / "chosen/master.m3u8").read_text()
        self.assertNotIn("mp4a", master)
        rates, heights = np.array(re.findall(r"AVERAGE-BANDWIDTH=(\d+).*x(\d+)", master), int).T
        self.assertGreater(len(rates), 2)
        self.assertEqual(heights[0], 180)
        self.assertTrue(all(np.diff(heights) <= 0) and all(rates[:-1] > 1.15 * rates[1:]), master)

    def cluster_command(self, folder, *more):
        titles = self.folder / f"{folder} titles"
        titles.mkdir()
        shutil.copy(self.folder / "input.mp4", titles / AWKWARD_NAME)
        return [ROOT / "examples/two_pass_cluster.py", titles, folder, "--preset", "veryfast",
                "--rungs", "180:300", "90:100", *more]

    def check_cluster_output(self, folder):
        files = sorted((self.folder / folder).iterdir())
        self.assertEqual([file.name for file in files],
                         [f"{AWKWARD_NAME}-{rung}.mp4" for rung in ("180p-300k", "90p-100k")])
        for file in files:
            frames = self.probe(file, "frame=key_frame")
            self.assertEqual(len(frames), FRAMES)
            self.assertEqual([n for n, cells in enumerate(frames) if cells[0] == "1"], [0, *CUTS])

    @needs_program
    def test_a_local_cluster_encodes_all_it_can_and_names_the_rest(self):
        command = self.cluster_command("local")
        (command[1] / "notes.txt").write_text("no video")
        result = self.run_command(*command, status=1)
        self.assertIn("notes.txt: ", result.stderr)
        self.assertIn("2/2", result.stderr)
        self.check_cluster_output("local")

    @needs_program
    def test_a_cluster_survives_a_lost_worker(self):
        def start(*arguments, path=os.environ["PATH"]):
            process = subprocess.Popen(
                [sys.executable, "-m", *arguments, "--host", "127.0.0.1", "--no-dashboard",
                 "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"],
                cwd=self.folder, env={"PATH": path}, stderr=subprocess.DEVNULL)
            self.addCleanup(process.wait)
            self.addCleanup(process.kill)
            return process

        start("distributed.cli.dask_scheduler", "--port", "0")
        # This worker's FFmpeg writes half a file, and then ends the worker.
        failing = self.folder / "failing/ffmpeg"
        failing.parent.mkdir()
        failing.write_text('#!/bin/bash\necho half > "${@: -1}"\nkill -KILL $PPID\n')
        failing.chmod(0o755)
        worker = "distributed.cli.dask_worker", "--no-nanny", "--nthreads", "1"
        lost = start(*worker, path=f"{failing.parent}:{os.environ['PATH']}")
        listing = self.folder / "scheduler.json"
        for _ in range(2000):
            if address := listing.exists() and re.search(r"tcp://[\d.:]+", listing.read_text()):
                break
            time.sleep(0.1)
        with ThreadPoolExecutor() as pool:
            job = pool.submit(self.run_command,
                              *self.cluster_command("remote", "--scheduler", address[0]))
            self.assertEqual(lost.wait(200), -9)
            start(*worker)
            job.result()
        self.check_cluster_output("remote")

    @needs_program
    def test_report_reads_a_gif_and_names_a_broken_one(self):
        frames = [Image.fromarray(luma.clip(0, 255).astype(np.uint8)[:91, :161])
                  for luma in list(pictures())[30:50]]
        frames[0].save(self.folder / "a.gif", save_all=True, append_images=frames[1:], duration=40)
        self.script("report.py", "a.gif", "-o", "gif.html")
        self.assertIn("2 shots", (self.folder / "gif.html").read_text())
        (self.folder / "b.gif").write_bytes(b"GIF89a")
        self.assertIn("b.gif: ", self.script("report.py", "b.gif", status=1).stderr)

    def test_rate_control_lifts_the_worst_frames(self):
        table = self.script("rate_control.py", AWKWARD_NAME, "--bitrate", "1000").stdout
        constant, steered = ([float(number) for number in re.findall(r"\d+\.\d+", line)]
                             for line in table.splitlines()[1:])
        self.assertAlmostEqual(steered[0] / constant[0], 1, delta=0.1)
        self.assertGreater(steered[1], constant[1])
        self.assertGreater(steered[2], constant[2] + 0.3)

    @needs_program
    def test_report_shows_each_shot(self):
        result = self.script("report.py", AWKWARD_NAME, "-o", "page.html", "--thumbnails", "a/b")
        self.assertIn("100%", result.stderr)
        page = (self.folder / "page.html").read_text()
        self.assertIn("&lt;b&gt;&amp;", page)
        self.assertEqual([int(n) for n in re.findall(r"frames (\d+) to", page)], [0, *CUTS])
        chart, rates, *thumbnails = map(base64.b64decode, re.findall(r'base64,([^"]+)', page))
        self.assertIn(b"<!-- cut -->", chart)
        for label in b"320x180", b"160x90", b"CRF 23":
            self.assertIn(b"<!-- %b -->" % label, rates)

        frames = list(pictures())
        for thumbnail, first, end in zip(thumbnails, [0, *CUTS], [*CUTS, FRAMES], strict=True):
            luma = np.asarray(Image.open(io.BytesIO(thumbnail)).convert("L"))
            nearest = np.argmin([np.std(luma - frame) for frame in frames])
            self.assertIn(nearest, range(first, end))

        saved = {file.name: file.read_bytes() for file in (self.folder / "a/b").iterdir()}
        self.assertEqual(saved, {f"{AWKWARD_NAME[:-4]}-shot-000{n}.jpg": thumbnail
                                 for n, thumbnail in enumerate(thumbnails)})
        self.assertIn("00:00:01;10", page)
        refusal = self.script("report.py", "input.mp4", "--thumbnails", "page.html", status=1)
        self.assertEqual(refusal.stderr, "page.html: File exists\n")


class KindsTest(FolderTest):
    """Each output must show what FFmpeg shows of the title: 50 frames, with a cut after 30."""

    HLG = {"pix_fmt": "yuv420p10le", "color_space": "bt2020nc", "color_primaries": "bt2020",
           "color_transfer": "arib-std-b67"}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.shell(r"""mkdir titles; cd titles
            f() { ffmpeg -nostdin -v error "$@"; }
            x264="-c:v libx264 -preset ultrafast -crf 10"
            f -i ../input.y4m -vf trim=start_frame=10,setpts=N/25/TB -r 25 -frames:v 50 ../a.y4m
            f -i ../a.y4m $x264 ../plain.mp4
            f -i ../plain.mp4 -c copy -metadata:s:v rotate=90 rotated.mp4
            hlg="-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020
                 -color_trc arib-std-b67"
            f -i ../a.y4m -vf scale=240:180,setsar=4/3 $hlg $x264 "$NAME-anamorphic-hlg.mp4"
            # The second field is black, so a blend of both is darker than the first.
            fields="-vf geq=lum='if(mod(Y,2),16,p(X,Y))':cb=128:cr=128:i=n,setfield=tff"
            f -i ../a.y4m $fields -flags +ildct $x264 fields.ts
            f -i ../a.y4m $fields -flags +ildct $hlg $x264 fields-hlg.mkv
            f -i ../plain.mp4 -f lavfi -i testsrc=640x480:d=2 -map 0 -map 1 -disposition:v 0 \
                $x264 -c:v:0 copy two.mkv
            f -itsoffset 0.6 -i ../a.y4m -f lavfi -i sine=d=2.6 -s 321x181 -c:v ffv1 -c:a flac \
                late-odd.mkv
            f -i ../a.y4m -frames:v 30 $x264 -f h264 ../first
            f -i ../a.y4m -ss 1.2 -s 256x144 $x264 -f h264 ../second
            cat ../first ../second | f -r 25 -i - -c copy resized.ts
            f -i ../a.y4m -vf tpad=start=13 $x264 ../longer.mp4
            f -ss 0.5 -i ../longer.mp4 -c copy trimmed.mp4""", NAME=NOT_UTF8)
        cls.with_matrix(cls.folder / "titles/flipped.mp4", -1, 0, 0, 1)
        cls.titles = sorted((cls.folder / "titles").iterdir())

    @classmethod
    def with_matrix(cls, path, a, b, c, d):
        """FFmpeg 5.1 cannot write a flip."""
        data = bytearray((cls.folder / "plain.mp4").read_bytes())
        start = data.rindex(b"tkhd") + 44
        data[start:start + 20] = (np.array([a, b, 0, c, d]) << 16).astype(">i4").tobytes()
        path.write_bytes(data)

    def shown(self, file, filters="null"):
        """Small upright pictures of the first video stream."""
        raw = subprocess.check_output(
            ["ffmpeg", "-v", "error", "-i", file, "-map", "0:v:0", "-fps_mode", "passthrough",
             "-vf", f"{filters},scale=32:32,format=gray", "-f", "rawvideo", "-"])
        return np.frombuffer(raw, np.uint8).reshape(-1, 32, 32).astype(float)

    def check(self, title, output):
        facts = json.loads(self.run_command(
            "ffprobe", "-v", "error", "-show_streams", "-show_entries",
            "frame=media_type,key_frame,interlaced_frame", "-of", "json", output).stdout)
        video, *audio = facts["streams"]
        has_fields = "fields" in title.name
        wanted = self.shown(title, "field=top" if has_fields else "null")
        got = self.shown(output)
        self.assertEqual(len(got), 50)
        # Blended fields would be about 50 off. A deinterlacer lets a little of the second through.
        self.assertLess(np.abs(got - wanted).mean(axis=(1, 2)).max(), 8 if has_fields else 4)
        frames = [frame for frame in facts["frames"] if frame["media_type"] == "video"]
        self.assertEqual([n for n, frame in enumerate(frames) if frame["key_frame"]], [0, 30])
        self.assertFalse(any(frame["interlaced_frame"] for frame in frames))
        shape = Fraction(video["display_aspect_ratio"].replace(":", "/"))
        self.assertAlmostEqual(shape, 9 / 16 if "rotated" in title.name else 16 / 9, delta=0.02)
        colours = self.HLG if "hlg" in title.name else {"pix_fmt": "yuv420p"}
        self.assertEqual({key: video.get(key) for key in colours}, colours)
        self.assertEqual([each["codec_name"] for each in audio], ["aac"] * ("late" in title.name))
        if audio:
            lead = float(video["start_time"]) - float(audio[0]["start_time"])
            self.assertAlmostEqual(lead, 0.6, delta=0.05)

    @needs_program
    def test_the_cluster_finds_the_program_beside_the_plugins_and_keeps_each_kind(self):
        folder = Path(shutil.which("cllookahead")).parent
        path = ":".join(each for each in os.get_exec_path() if Path(each) != folder)
        self.run_command(ROOT / "examples/two_pass_cluster.py", "titles", "passes", "--preset",
                         "veryfast", "--rungs", "90:300", PATH=path)
        for title in self.titles:
            with self.subTest(title=ascii(title.name)):
                self.check(title, self.folder / f"passes/{title.name}-90p-300k.mp4")

    @unittest.skipUnless(has_element("clx264enc"), "clx264enc is not built")
    def test_the_ladder_keeps_each_kind(self):
        for title in self.titles:
            with self.subTest(title=ascii(title.name)):
                folder = self.folder / title.name
                printed = subprocess.check_output(
                    [ROOT / "examples/hls_ladder.py", title, folder, "--rungs", "90:600"],
                    timeout=200)
                master = folder / "master.m3u8"
                self.assertEqual(printed, bytes(master) + b"\n")
                self.assertEqual("VIDEO-RANGE=HLG" in master.read_text(), "hlg" in title.name)
                self.check(title, folder / "90p-600k/index.m3u8")

    def test_motion_is_that_of_the_upright_picture(self):
        for matrix in (0, 1, -1, 0), (-1, 0, 0, -1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, -1, 0):
            with self.subTest(matrix=matrix):
                self.with_matrix(self.folder / "turned.mp4", *matrix)
                line = self.run_command(ROOT / "examples/motion_numpy.py",
                                        "turned.mp4").stdout.splitlines()[5]
                np.testing.assert_allclose([float(word) for word in line.split()[2::2]],
                                           PAN @ np.reshape(matrix, (2, 2)), atol=0.5)

    @needs_program
    def test_the_report_counts_as_ffmpeg_does_under_a_name_that_is_not_utf8(self):
        self.shell("""ffmpeg -v error -ss 0.5 -i longer.mp4 -c copy -metadata:s:v rotate=90 $N.mp4
            "$REPORT" $N.mp4 -o $N.html --thumbnails $N >/dev/null 2>&1""",
                   N=NOT_UTF8, REPORT=ROOT / "examples/report.py")
        page = (self.folder / f"{NOT_UTF8}.html").read_text()
        self.assertEqual(re.findall(r"frames (\d+) to (\d+)", page), [("0", "29"), ("30", "49")])
        rates = base64.b64decode(re.findall(r'base64,([^"]+)', page)[1])
        self.assertIn(b"<!-- 180x320 -->", rates)
        with Image.open(self.folder / NOT_UTF8 / f"{NOT_UTF8}-shot-0001.jpg") as thumbnail:
            self.assertEqual(thumbnail.size, (180, 320))


if __name__ == "__main__":
    unittest.main()
