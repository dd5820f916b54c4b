"""The formats for editors, from real files through the real analysis, and read back."""

import csv
import json
import os
import unittest
from itertools import pairwise

import gi
import numpy as np

from support import FolderTest, texture
from timelines import path_of, read_edl, read_otio

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

try:
    import opentimelineio
except ImportError:
    opentimelineio = None

FORMATS = "shots", "edl", "otio", "chapters"
NTSC = 30000 / 1001
CUT, DISSOLVE, LENGTH = 20, range(45, 61), 90
AWKWARD_NAME = "it's \"a\"\r\n002  AX V C\n[CHAPTER]\u2028=;#?%41 é\\"


class EditingTest(FolderTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        Gst.init(None)
        random = np.random.default_rng(2)
        first, second, third = (texture(random, grain) for grain in (30, 60, 40))
        with open(cls.folder / "film.gray", "wb") as file:
            for n in range(LENGTH):
                share = np.interp(n, (DISSOLVE[0] - 1, DISSOLVE[-1]), (0, 1))
                luma = 100 + first if n < CUT else 140 + second + share * (third - second)
                file.write(luma.clip(16, 235).astype(np.uint8).tobytes())
        cls.encode("film.ts", "30000/1001")

    @classmethod
    def encode(cls, name, rate):
        cls.shell(f"ffmpeg -v error -f rawvideo -pix_fmt gray -s 320x180 -r {rate} -i film.gray "
                  f"-pix_fmt yuv420p -c:v libx264 -preset ultrafast -qp 12 -g 10 {name}")

    def analyse(self, *videos, seek=None):
        """Writes each format to a file of its name. Returns the shots, and expects no warning."""
        logs = " ! ".join(f"cllookaheadlog format={name} location={self.folder / name}"
                          for name in FORMATS)
        sources = [f"filesrc name=file{n} ! decodebin ! video/x-raw !" for n in range(len(videos))]
        head = sources[0]
        if len(videos) > 1:
            head = "".join(f"{source} all.sink_{n} " for n, source in enumerate(sources))
            head += "concat name=all !"
        pipeline = Gst.parse_launch(f"{head} cllookahead backend=cpu ! {logs} ! fakesink")
        self.addCleanup(pipeline.set_state, Gst.State.NULL)
        for n, video in enumerate(videos):
            pipeline.get_by_name(f"file{n}").props.location = str(self.folder / video)
        if seek:
            pipeline.set_state(Gst.State.PAUSED)
            pipeline.get_state(200 * Gst.SECOND)
            self.assertTrue(pipeline.seek_simple(
                Gst.Format.TIME, Gst.SeekFlags.FLUSH | Gst.SeekFlags.ACCURATE, seek * Gst.SECOND))
        pipeline.set_state(Gst.State.PLAYING)
        message = pipeline.get_bus().timed_pop_filtered(
            200 * Gst.SECOND, Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.WARNING)
        if message.type != Gst.MessageType.EOS:
            warns = message.type == Gst.MessageType.WARNING
            self.fail(message.parse_warning() if warns else message.parse_error())
        return list(csv.DictReader((self.folder / "shots").read_text().splitlines()))

    def clips(self, video, shots):
        """What the readers of timelines.py must find, by the frame numbers of the shots."""
        self.assertEqual([shot["transition"] for shot in shots], ["none", "cut", "dissolve"])
        blend = int(shots[2]["transition-frames"])
        starts = 0, CUT, int(shots[2]["start-frame"]) - blend // 2, LENGTH
        return [(str(self.folder / video), start, end - start, frames)
                for (start, end), frames in zip(pairwise(starts), (0, 0, blend))]

    def check_timelines(self, clips, rate=NTSC):
        self.assertEqual(read_edl(self.folder / "edl", rate), clips)
        self.assertEqual(read_otio(self.folder / "otio", rate), clips)

    def ffprobe(self, file):
        return json.loads(self.run_command("ffprobe", "-v", "error", "-of", "json",
                                           "-show_chapters", "-show_format", file).stdout)

    def check_chapters(self, file, edges, rate=NTSC):
        found = [[float(chapter["start_time"]), float(chapter["end_time"])]
                 for chapter in self.ffprobe(file)["chapters"]]
        np.testing.assert_allclose(found, np.array(list(pairwise(edges))) / rate, atol=0.0015)

    def test_each_rate_and_container_gives_the_frames_of_the_shots(self):
        for video, frames, seconds, cut in (("24.mkv", 24000, 1001, "00:00:00:20"),
                                            ("30.ts", 30000, 1001, "00:00:00;20"),
                                            ("50.h264", 50, 1, "00:00:00:20"),
                                            ("60.mp4", 60000, 1001, "00:00:00;20")):
            with self.subTest(video):
                self.encode(video, f"{frames}/{seconds}")
                shots = self.analyse(video)
                self.assertEqual(shots[1]["start-timecode"], cut)
                self.check_timelines(self.clips(video, shots), frames / seconds)
                edges = [int(shot["start-frame"]) for shot in shots] + [LENGTH]
                self.check_chapters("chapters", edges, frames / seconds)

    def test_ffmpeg_puts_the_chapters_into_a_file(self):
        shots = self.analyse("film.ts")
        self.assertGreater(float(shots[0]["start-time"]), 0.1)
        self.shell("ffmpeg -v error -i film.ts -i chapters -map_chapters 1 -c copy marked.mp4")
        self.check_chapters("marked.mp4", [0, CUT, int(shots[2]["start-frame"]), LENGTH])

    def test_an_awkward_name_stays_text_and_leads_to_the_file(self):
        (self.folder / AWKWARD_NAME).symlink_to("film.ts")
        self.check_timelines(self.clips(AWKWARD_NAME, self.analyse(AWKWARD_NAME)))
        self.assertEqual(json.loads((self.folder / "otio").read_text())["name"], AWKWARD_NAME)
        probed = self.ffprobe("chapters")
        self.assertEqual(probed["format"]["tags"]["title"].rstrip("\n"), AWKWARD_NAME)
        self.assertEqual([chapter["tags"]["title"] for chapter in probed["chapters"]],
                         ["Shot 0", "Shot 1", "Shot 2"])

    def test_a_name_that_is_not_utf8_and_a_pipe(self):
        name = os.fsdecode(b"caf\xe9.ts")
        (self.folder / name).symlink_to("film.ts")
        self.shell("gst-launch-1.0 -q filesrc location=/dev/fd/3 ! decodebin ! cllookahead "
                   "backend=cpu ! cllookaheadlog format=otio location=/dev/stdout "
                   "media=file://$PWD/caf%E9.ts ! fakesink 3<film.ts | cat >piped")
        self.assertEqual([clip[0] for clip in read_otio(self.folder / "piped", NTSC)],
                         3 * [str(self.folder / name)])

    def test_a_seek_in_mpeg_ts_keeps_the_places_in_the_file(self):
        shots = self.analyse("film.ts")
        whole = self.clips("film.ts", shots)
        self.analyse("film.ts", seek=float(shots[0]["start-time"]) + 10.7 / NTSC)
        self.check_timelines([(whole[0][0], 10, CUT - 10, 0), *whole[1:]])

    def test_files_that_follow_each_other_keep_their_own_media(self):
        self.encode("next.mp4", "30000/1001")
        shots = self.analyse("film.ts", "next.mp4")
        self.check_timelines(self.clips("film.ts", shots[:3]) + self.clips("next.mp4", shots[:3]))
        starts = [int(shot["start-frame"]) for shot in shots]
        self.check_chapters("chapters", [*starts, 2 * LENGTH])

    @unittest.skipUnless(opentimelineio, "OpenTimelineIO is not installed")
    def test_opentimelineio_reads_the_timeline_and_the_edl(self):
        name = "otio " + AWKWARD_NAME
        (self.folder / name).symlink_to("film.ts")
        clips = self.clips(name, self.analyse(name))
        read = opentimelineio.adapters.read_from_file
        for adapter, file, options in (("otio_json", "otio", {}),
                                       ("cmx_3600", "edl", {"rate": NTSC})):
            with self.subTest(adapter):
                if adapter not in opentimelineio.adapters.available_adapter_names():
                    self.skipTest("the adapter is not installed")
                timeline = read(str(self.folder / file), adapter, **options)
                first, second, dissolve, third = timeline.video_tracks()[0]
                self.assertEqual(timeline.duration().value, LENGTH)
                self.assertEqual(second.source_range.start_time.value, CUT)
                self.assertEqual(dissolve.transition_type, "SMPTE_Dissolve")
                self.assertEqual(dissolve.duration().value, clips[2][3])
                self.assertEqual((third.source_range.start_time - dissolve.in_offset).value,
                                 clips[2][1])
                self.assertEqual(path_of(first.media_reference.target_url), clips[0][0])


if __name__ == "__main__":
    unittest.main()
