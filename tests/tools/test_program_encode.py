"""What `cllookahead encode` keeps, converts and refuses, and how it meets a bitrate."""

import re
import shutil
import unittest

from media import H264, VIDEO, MediaTest
from support import FRAMES

SUBTITLES = "1\n00:00:01,000 --> 00:00:02,500\nÜber\n\n2\n00:00:03,000 --> 00:00:04,000\nOut\n\n"
METADATA = """;FFMETADATA1
title=A title
director=Nobody
[CHAPTER]
TIMEBASE=1/1000
START=0
END=1500
title=One
[CHAPTER]
TIMEBASE=1/1000
START=1500
END=4500
title=Two
"""
HDR = ("master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
       ":max-cll=1000,400:log-level=none")


def tags_of(part):
    return {key.lower(): value for key, value in part.get("tags", {}).items()}


class EncodeTest(MediaTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.make("base.mp4", "interlaced.ts", "rotated.mp4", "cover.mp4")
        (cls.folder / "text.srt").write_text(SUBTITLES)
        (cls.folder / "metadata.txt").write_text(METADATA)
        (cls.folder / "font.ttf").write_bytes(b"not really a font")
        cls.ffmpeg("-i base.mp4 -f lavfi -i sine=f=300:d=4.5 -i text.srt -i metadata.txt "
                   "-map 0 -map 1 -map 2 -map_metadata 3 -map_chapters 3 -c copy -c:a:1 pcm_s24le "
                   "-metadata:s:a:1 language=fra -metadata:s:s language=deu -disposition:s forced "
                   "-attach font.ttf -metadata:s:t mimetype=font/ttf", "full.mkv")

    def encode(self, source, output, *options, status=0):
        return self.program("encode", source, "-o", output, "--preset", "veryfast", "--overwrite",
                            *options, status=status)

    def content(self, name, stream, *options):
        return self.output_of("ffmpeg", "-v", "error", "-i", name, "-map", stream, *options, "-")

    def assert_has_the_rest(self, name):
        result = self.see(name)
        self.assertEqual([(float(chapter["start_time"]), chapter["tags"]["title"])
                          for chapter in result.chapters], [(0, "One"), (1.5, "Two")])
        self.assertLessEqual({"title": "A title", "director": "Nobody"}.items(),
                             tags_of(result.file).items())
        self.assertEqual(tags_of(result.of_type("audio")[1])["language"], "fra")
        self.assertEqual(tags_of(result.of_type("subtitle")[0])["language"], "deu")
        self.assertEqual(*(self.content(each, "0:a:0", "-c", "copy", "-f", "adts")
                           for each in (name, "full.mkv")))
        self.assertEqual(*(re.sub(rb"</?font.*?>", b"", self.content(each, "0:s", "-f", "srt"))
                           for each in (name, "full.mkv")))
        return result

    def test_matroska_gets_a_copy_of_everything(self):
        self.assertEqual(self.encode("full.mkv", "copy.mkv").stderr, "")
        result = self.assert_has_the_rest("copy.mkv")
        self.assertEqual(result.of_type("audio")[1]["codec_name"], "pcm_s24le")
        self.assertEqual(result.of_type("subtitle")[0]["disposition"]["forced"], 1)
        self.assertEqual(tags_of(result.of_type("attachment")[0])["filename"], "font.ttf")
        self.assertIn(b"not really a font", (self.folder / "copy.mkv").read_bytes())

    def test_mp4_converts_what_it_can_and_refuses_the_rest_by_name(self):
        said = self.encode("full.mkv", "less.mp4", status=1).stderr
        self.assertRegex(said, r'cannot hold its stream 4 \(attachment, "font.ttf"\)')
        self.assertFalse((self.folder / "less.mp4").exists())

        said = self.encode("full.mkv", "less.mp4", "--drop-unsupported").stderr
        self.assertRegex(said, r"(?s)attachment.*pcm_s24le\) is converted to aac.*to mov_text")
        converted = self.assert_has_the_rest("less.mp4").of_type("audio")[1]
        self.assertAlmostEqual(float(converted["duration"]), 4.5, delta=0.1)

        self.encode("less.mp4", "back.mkv")
        self.assertEqual(self.content("back.mkv", "0:s", "-f", "srt").count(b"-->"), 2)

    def test_a_cover_stays_a_cover(self):
        self.encode("cover.mp4", "cover.mkv")
        self.encode("cover.mkv", "cover-again.mp4")
        for name in "cover.mkv", "cover-again.mp4":
            self.assertEqual([stream["disposition"]["attached_pic"]
                              for stream in self.see(name).of_type("video")], [0, 1])

    def test_mp4_keeps_a_rotation_and_a_timecode_as_they_are(self):
        self.ffmpeg("-i rotated.mp4 -c copy -timecode '01:02:03;04'", "master.mov")
        self.assertEqual(self.encode("master.mov", "master.mp4").stderr, "")
        video = self.see("master.mp4").video
        self.assertEqual(video["side_data_list"], self.see("master.mov").video["side_data_list"])
        self.assertEqual(video["tags"]["timecode"], "01:02:03;04")

    def test_a_rotation_in_the_coded_video_turns_the_pixels(self):
        self.ffmpeg("-i base.mp4 -c copy -bsf:v h264_metadata=display_orientation=insert:rotate=90",
                    "sei.mp4")
        self.encode("sei.mp4", "turned.mp4")
        self.assertGreater(self.see("turned.mp4").psnr(self.see("rotated.mp4")), 33)

    def test_hdr_metadata_stays_in_both_codecs(self):
        self.ffmpeg(f"{VIDEO} -frames:v 10 -pix_fmt yuv420p10le -color_primaries bt2020 -color_trc "
                    f"smpte2084 -colorspace bt2020nc -c:v libx265 -preset ultrafast "
                    f"-x265-params '{HDR}'", "hdr.mp4")
        source = self.see("hdr.mp4")
        self.encode("hdr.mp4", "hdr.mkv", "--codec", "h265")
        result = self.see("hdr.mkv")
        light = [[side for side in each.frames[0]["side_data_list"]
                  if "metadata" in side["side_data_type"]] for each in (source, result)]
        self.assertEqual(len(light[0]), 2)
        self.assertEqual(*light)
        self.assertEqual((result.video["profile"], result.video["color_transfer"]),
                         ("Main 10", "smpte2084"))
        # FFmpeg 5.1 does not show H.264's messages, so look for their types and lengths.
        self.encode("hdr.mp4", "hdr-h264.mp4")
        coded = (self.folder / "hdr-h264.mp4").read_bytes()
        self.assertIn(bytes([6, 137, 24]) + (13250).to_bytes(2, "big"), coded)
        self.assertIn(bytes([6, 144, 4]) + (1000).to_bytes(2, "big"), coded)

    def test_h265_refuses_fields(self):
        said = self.encode("interlaced.ts", "fields.mp4", "--codec", "h265", status=1).stderr
        self.assertIn("It is interlaced", said)

    def test_recordings_that_were_joined_play_on_in_sync(self):
        self.ffmpeg("-i base.mp4 -c copy", "first.ts")
        self.ffmpeg(f"-i base.mp4 -vf scale=160:90:out_range=pc -color_range pc {H264} -c:a copy",
                    "second.ts")
        self.ffmpeg("-i base.mp4 -c copy", "part.flv")
        self.shell("cat first.ts second.ts > joined.ts; "
                   "(cat part.flv; tail -c +14 part.flv) > joined.flv")
        for name in "joined.ts", "joined.flv":
            with self.subTest(name):
                self.encode(name, "joined.mp4")
                result = self.see("joined.mp4")
                self.assertEqual([frame["width"] for frame in result.frames], [320] * 2 * FRAMES)
                first, second = result.pictures.astype(int).reshape(2, -1)
                self.assertLess(abs(first - second).mean(), 2)
                ends = [float(each["start_time"]) + float(each["duration"])
                        for each in result.streams]
                self.assertAlmostEqual(*ends, delta=0.15)
                self.assertAlmostEqual(ends[0], 9.1, delta=0.2)

    def test_a_join_after_short_sound_keeps_the_sync(self):
        self.ffmpeg("-i base.mp4 -c:v copy -c:a aac -af volume=0,atrim=end=3.5", "short.ts")
        self.ffmpeg("-itsoffset 0.75 -i base.mp4 -i base.mp4 -map 0:v -map 1:a -c copy", "late.ts")
        self.shell("cat short.ts late.ts > two.ts")
        self.encode("two.ts", "two.mkv")
        self.assertAlmostEqual(self.tone_start("two.mkv") - self.see("two.mkv").times[FRAMES],
                               1.5 - 0.75, delta=0.01)

    def test_a_broadcast_gives_the_videos_programme(self):
        self.ffmpeg("-i base.mp4 -c copy -output_ts_offset 5000", "ours.ts")
        self.ffmpeg("-copyts -i ours.ts -f lavfi -i sine=d=4 -map 0 -map 1 -c:v copy -c:a aac "
                    "-program st=0:st=1 -program st=2", "broadcast.ts")
        self.assertIn("another programme", self.encode("broadcast.ts", "one.mp4").stderr)
        result = self.see("one.mp4")
        self.assertEqual(len(result.streams), 2)
        self.assertLess(float(result.file["duration"]), 5)

    def test_subtitles_that_overlap_keep_their_times_in_mp4(self):
        (self.folder / "both.srt").write_text("1\n00:00:00,500 --> 00:00:04,000\nSign\n\n"
                                              "2\n00:00:01,000 --> 00:00:02,000\nWell, hello\n")
        self.ffmpeg("-i base.mp4 -i both.srt -c copy -c:s ass", "both.mkv")
        self.encode("both.mkv", "both.mp4")
        text = re.sub(r"</?font.*?>|\r", "", self.content("both.mp4", "0:s", "-f", "srt").decode())
        cues = re.findall(r"(\d,\d+) --> \S+(\d,\d+)\n(.*?)\n\n", text, re.S)
        self.assertEqual([words for *_, words in cues], ["Sign", "Sign\nWell, hello", "Sign"])
        times = [float(time.replace(",", ".")) for cue in cues for time in cue[:2]]
        for time, wanted in zip(times, (0.5, 1, 1, 2, 2, 4)):
            self.assertAlmostEqual(time - times[0], wanted - 0.5, delta=0.003)

    def test_a_turn_by_180_degrees_swaps_the_fields(self):
        self.ffmpeg(f"-i interlaced.ts -frames:v 5 -an -flags +ildct {H264}", "fields.mp4")
        self.ffmpeg("-i fields.mp4 -c copy -metadata:s:v rotate=180", "flipped.mp4")
        self.encode("flipped.mp4", "flipped.mkv")
        self.assertEqual([self.see(name).frames[0]["top_field_first"]
                          for name in ("flipped.mp4", "flipped.mkv")], [0, 1])

    def test_the_default_is_the_plan_at_crf_23(self):
        self.program("encode", "base.mp4", "-o", "default.mp4")
        settings = re.search(rb"options: [^\0]*", (self.folder / "default.mp4").read_bytes())[0]
        self.assertIn(b" crf=23.0 ", settings)
        self.assertIn(b" bframes=8 ", settings)
        self.assertIn(b" b_adapt=0 ", settings)

    def test_a_minute_lands_within_three_percent_of_the_bitrate(self):
        quiet, busy = "testsrc2=s=160x96:r=10", "noise=alls=40:allf=t"
        for name, filters, codec in (
                ("busy end", f"{busy}:enable='gt(t,52)'", "h264"),
                ("busy start", f"{busy}:enable='lt(t,8)'", "h265"),
                ("uneven", "setpts='PTS+gte(N,300)*(N-300)/5/TB'", "h264")):
            with self.subTest(name):
                self.ffmpeg(f'-f lavfi -i "{quiet}:d=60,{filters}" -fps_mode passthrough '
                            "-c:v libx264 -preset ultrafast -crf 10", "minute.mkv")
                self.encode("minute.mkv", "minute.mp4", "--bitrate", "90", "--codec", codec)
                found = self.ffprobe("minute.mp4", "-show_entries", "format=duration:packet=size")
                bits = 8 * sum(int(packet["size"]) for packet in found["packets"])
                self.assertAlmostEqual(bits / float(found["format"]["duration"]) / 90_000, 1,
                                       delta=0.03)

    def test_a_pipes_bitrate_goes_by_its_timestamps(self):
        self.shell("ffmpeg -v error -f lavfi -i testsrc2=s=160x96:r=25:d=60 "
                   "-vf 'select=lt(mod(n\\,5)\\,2)' -fps_mode passthrough -c:v rawvideo -f nut - | "
                   "cllookahead encode - -o piped.mp4 --bitrate 60 --preset veryfast")
        self.assertAlmostEqual(int(self.see("piped.mp4").video["bit_rate"]) / 60_000, 1, delta=0.03)

    def test_a_bitrate_out_of_reach_is_reported(self):
        self.ffmpeg("-f lavfi -i color=s=64x64:d=2", "black.mp4")
        said = self.encode("black.mp4", "dark.mp4", "--bitrate", "900").stderr
        self.assertIn("instead of 900", said)

    def test_a_folder_goes_on_past_a_bad_file_and_skips_what_is_done(self):
        source, target = self.folder / "in", self.folder / "in/small"
        (source / "deep").mkdir(parents=True)
        self.ffmpeg(f"{VIDEO} -frames:v 5 {H264}", "short.mkv")
        for name in "a.mkv", "a.avi", "deep/b.webm", "C.MOV", ".hidden.mkv":
            shutil.copy(self.folder / "short.mkv", source / name)
        (source / "bad.MOD").write_bytes(bytes(1000))
        (source / "a.txt").write_text("Notes. " * 500)
        for picture in "in/a.jpg", "in/a.gif":
            self.ffmpeg(f"{VIDEO} -frames:v 1", picture)

        result = self.program("encode", source, "-o", target, status=1)
        self.assertEqual(result.stdout.splitlines()[-1],
                         "4 encoded, 0 skipped as already done, 1 failed.")
        self.assertRegex(result.stderr, r'bad\.MOD": Could not read')
        written = {str(path.relative_to(target)): path.stat().st_mtime_ns
                   for path in target.rglob("*.*")}
        self.assertEqual(set(written), {"a.mkv", "a.avi.mkv", "deep/b.webm.mkv", "C.MOV"})

        (source / "bad.MOD").unlink()
        (target / "C.MOV").unlink()
        self.assertEqual(self.program("encode", source, "-o", target).stdout.splitlines()[-1],
                         "1 encoded, 3 skipped as already done, 0 failed.")
        self.assertEqual((target / "a.mkv").stat().st_mtime_ns, written["a.mkv"])
        self.assertIn("is an input", self.program("encode", source, "-o", source, "--overwrite",
                                                  status=2).stderr)


if __name__ == "__main__":
    unittest.main()
