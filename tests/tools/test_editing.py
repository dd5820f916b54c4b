"""The formats for editors, from real files through the real analysis, and read back."""

import csv
import json
import os
import unittest
from itertools import pairwise

import gi
import numpy as np

from support import FolderTest, texture
from timelines import frame_of, path_of, read_edl, read_otio

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

try:
    import opentimelineio
except ImportError:
    opentimelineio = None

FORMATS = "shots", "edl", "otio", "chapters", "keyframes", "svt-av1", "av1an"
NTSC = 30000 / 1001
CUT, DISSOLVE, LENGTH = 20, range(45, 61), 90
SOUND = "-f lavfi -i sine=d=5:r=48000 -c:a aac"
LATE = f"{SOUND} -vf setpts=PTS+19 -fps_mode vfr"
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
    def encode(cls, name, rate, options="", codec="libx264 -preset ultrafast -qp 12"):
        cls.shell(f"ffmpeg -v error -f rawvideo -pix_fmt gray -s 320x180 -r {rate} -i film.gray "
                  f"{options} -pix_fmt yuv420p -c:v {codec} -g 10 {name}")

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

    def frame_times(self, video):
        """As FFmpeg's -ss counts them."""
        start = float(self.ffprobe(video)["format"]["start_time"])
        return [float(cells[0]) - start for cells in self.probe(video, "frame=pts_time")]

    def listed_frames(self):
        return [int(item[:-1]) for item in (self.folder / "svt-av1").read_text().strip().split(",")]

    def track_items(self):
        tracks = json.loads((self.folder / "otio").read_text())["tracks"]["children"]
        return {track["kind"]: [item["OTIO_SCHEMA"] for item in track["children"]]
                for track in tracks}

    def check_ffmpegs_keyframes(self, video, frames, output):
        """Finds the frames by their pictures, since FFmpeg may repeat some."""
        self.shell(f"""ffmpeg -v error -y -i {video} -force_key_frames "$(cat keyframes)" \
            -c:v libx264 -preset ultrafast -qp 0 -g 999 -c:a copy {output}""")
        pictures = {}
        for name in video, output:
            text = self.shell(f"ffmpeg -v error -i {name} -an -fps_mode passthrough -f framecrc -")
            pictures[name] = [line.split()[5] for line in text.stdout.splitlines()
                              if line[0] != "#"]
        keys = [n for n, cells in enumerate(self.probe(output, "packet=flags")) if "K" in cells[0]]
        self.assertEqual(keys, [pictures[output].index(pictures[video][n]) for n in frames])

    def test_times_and_keyframes_count_from_where_ffmpeg_does(self):
        self.encode("whole.mp4", "24", SOUND)
        self.shell("ffmpeg -v error -ss 0.1 -i whole.mp4 -c copy trimmed.mp4")
        self.shell("ffmpeg -v error -i whole.mp4 -ss 0.2 -c copy -copyinkf mid-gop.mkv")
        self.encode("late.mp4", "24000/1001", LATE + " -output_ts_offset 5")
        self.encode("late.mkv", "30000/1001", LATE)
        # The sound starts before the first clock reference, and the timestamps wrap round.
        self.encode("late.ts", "25", LATE + " -output_ts_offset 95441")
        self.encode("later.ts", "25", LATE.replace("+19", "+75"))
        # The sound starts 21 ms early, but its first packet comes after the picture's.
        self.encode("usual.mkv", "24000/1001", SOUND, "libx264 -preset superfast -qp 12")
        self.encode("usual.ts", "24", SOUND)
        self.encode("variable.ts", "24", SOUND + r" -vf 'select=gt(n\,15)+mod(n+1\,3)' -vsync vfr")
        for video, cut in (("trimmed.mp4", CUT - 3), ("late.mp4", CUT), ("late.mkv", CUT),
                           ("late.ts", CUT), ("later.ts", CUT), ("usual.mkv", CUT),
                           ("usual.ts", CUT), ("variable.ts", CUT - 5),
                           ("mid-gop.mkv", CUT - 10)):
            with self.subTest(video):
                shots = self.analyse(video)
                if video == "mid-gop.mkv":
                    undecodable = shots.pop(0)
                    self.assertEqual(undecodable["start-seconds"], undecodable["end-seconds"])
                times, frames = self.frame_times(video), self.listed_frames()
                self.assertEqual((len(frames), frames[:2]), (3, [0, cut]))
                scenes = json.loads((self.folder / "av1an").read_text())["scenes"]
                self.assertEqual([(scene["start_frame"], scene["end_frame"]) for scene in scenes],
                                 list(pairwise([*frames, len(times)])))
                starts = [times[n] for n in frames]
                np.testing.assert_allclose([float(shot["start-seconds"]) for shot in shots],
                                           starts, atol=0.0001)
                self.check_chapters("chapters", [0, *starts[1:], float(shots[2]["end-seconds"])], 1)
                self.check_ffmpegs_keyframes(
                    video, frames, "keyed.mp4" if video.startswith("late") else "keyed.mkv")

    def test_a_pipe_of_late_video_keeps_its_start_and_its_sound(self):
        self.encode("piped.mkv", "25", LATE)
        self.shell("cat piped.mkv | gst-launch-1.0 -q fdsrc ! decodebin ! video/x-raw ! "
                   "cllookahead backend=cpu ! "
                   "cllookaheadlog format=otio location=otio media=/gone.mkv ! fakesink")
        self.assertEqual(read_otio(self.folder / "otio", 25)[1][1],
                         int(25 * self.frame_times("piped.mkv")[CUT]))
        self.assertEqual(list(self.track_items()), ["Video", "Audio"])

    def test_mpeg_ts_behind_a_queue_keeps_its_start(self):
        self.encode("queued.ts", "25", LATE)
        self.shell("gst-launch-1.0 -q filesrc location=queued.ts ! queue ! decodebin ! video/x-raw "
                   "! cllookahead backend=cpu ! cllookaheadlog format=otio location=otio "
                   "! fakesink")
        self.assertEqual(read_otio(self.folder / "otio", 25)[1][1],
                         int(25 * self.frame_times("queued.ts")[CUT]))

    def test_a_seek_in_a_trimmed_file_keeps_the_places_in_it(self):
        self.encode("uncut.mp4", "25")
        self.shell("ffmpeg -v error -ss 0.1 -i uncut.mp4 -c copy short.mp4")
        self.analyse("short.mp4", seek=0.43)
        self.assertEqual([clip[1] for clip in read_edl(self.folder / "edl", 25)[:2]], [10, CUT - 3])

    def test_svt_av1_puts_keyframes_on_the_shots(self):
        shots = self.analyse("film.ts")
        self.shell("""ffmpeg -v error -i film.ts film.y4m
            SvtAv1EncApp -i film.y4m --preset 12 --force-key-frames "$(cat svt-av1)" -b av1.ivf""")
        types = self.probe("av1.ivf", "frame=key_frame")
        self.assertEqual([n for n, cells in enumerate(types) if cells[0] == "1"],
                         [int(shot["start-frame"]) for shot in shots])

    def test_timelines_start_from_the_files_timecode(self):
        mpeg2 = "mpeg2video -bf 2 -q 2"
        for video, rate, timecode, *codec in (("drop.mov", NTSC, "01:00:59;20"),
                                              ("no-drop.mp4", NTSC, "01:00:59:20"),
                                              ("tag.mkv", 50, "23:00:00:49"),
                                              ("track.mxf", 25, "10:00:00:05", mpeg2),
                                              ("gop.ts", NTSC, "09:59:59;29", mpeg2)):
            with self.subTest(video):
                self.encode(video, "30000/1001" if rate == NTSC else rate,
                            f"-timecode '{timecode}'", *codec)
                shots = self.analyse(video)
                self.assertEqual(shots[0]["start-timecode"], timecode)
                first = frame_of(timecode, rate, ";" in timecode)
                clips = [(name, first + start, *rest)
                         for name, start, *rest in self.clips(video, shots)]
                self.assertEqual(read_edl(self.folder / "edl", rate, first), clips)
                self.assertEqual(read_otio(self.folder / "otio", rate), clips)
                self.assertEqual(list(self.track_items()), ["Video"])

    def test_each_file_in_a_row_has_its_own_timecode_and_sound(self):
        self.encode("silent.mov", "25", "-timecode 01:00:00:00")
        self.encode("loud.mov", "25", SOUND + " -timecode 02:00:00:00")
        self.analyse("silent.mov", "loud.mov")
        hour = 3600 * 25
        for clips in read_edl(self.folder / "edl", 25, hour), read_otio(self.folder / "otio", 25):
            self.assertEqual([clip[1] for clip in clips[::3]], [hour, 2 * hour])
        self.assertEqual(self.track_items()["Audio"], 3 * ["Gap.1"] + 3 * ["Clip.2"])

    def test_media_gives_its_timecode_and_audio_track_overrides_its_silence(self):
        self.encode("master.mov", "30000/1001", "-timecode 01:00:00:00")
        for option, kinds in ("", ["Video"]), ("audio-track=true", ["Video", "Audio"]):
            self.shell("gst-launch-1.0 -q videotestsrc num-buffers=2 ! cllookahead backend=cpu ! "
                       f"cllookaheadlog format=otio location=otio media=master.mov {option} "
                       "! fakesink")
            self.assertEqual(read_otio(self.folder / "otio", 30)[0][1], 3600 * 30)
            self.assertEqual(list(self.track_items()), kinds)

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
