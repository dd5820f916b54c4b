"""clfirstpass behind the real analysis, and stock second passes on its files."""

import csv
import math
import re
import struct
import unittest

from media import soft_telecine
from support import CUTS, FRAMES, FolderTest

SMALL = "videoscale ! video/x-raw,width=160,height=80,pixel-aspect-ratio=1/1"
SEEN = {"I": "I", "i": "I", "P": "P", "B": "B", "b": "B"}
TINY = "scale=96:64,noise=c0s=6:c0f=t"
AT_NTSC_RATE = {"x264": "--fps 30000/1001",
                "ffmpeg": "-fps_mode passthrough -enc_time_base:v 1:90000 "
                          "-x264-params force-cfr=1:fps=30000/1001"}


class FirstPassTest(FolderTest):
    def video(self, filters, name="small.mkv", source="-i input.y4m"):
        """Losslessly, in a container that keeps all that the tests vary."""
        self.shell(f"ffmpeg -v error -y {source} -vf '{filters}' -fps_mode passthrough "
                   f"-c:v libx264 -preset ultrafast -qp 0 {name}")
        return name

    def first_pass(self, video, settings="", analysis="cllookahead", kilobits=100):
        """Returns the options that each program is said to need."""
        printed = self.shell(f"""gst-launch-1.0 filesrc location={video} ! decodebin ! {analysis} \
            ! clfirstpass location=s-0.log bitrate={kilobits} {settings} ! fakesink""")
        text = self.stats().splitlines()[0].split(" # ")[1]
        options = dict(re.findall(r"(\w+): (?:none|(.*?))(?: \||$)", text))
        self.assertIn(text, printed.stdout)
        self.warnings = re.findall(r"WARNING: from element \S+: (.*)",
                                   printed.stdout + printed.stderr)
        return options

    def stats(self):
        return (self.folder / "s-0.log").read_text()

    def planned(self):
        frames = re.findall(r"in:(\d+) out:\d+ type:(.)", self.stats())
        return "".join(letter for _, letter in sorted(frames, key=lambda frame: int(frame[0])))

    def check(self, command, output, video, kilobits=None, least_psnr=26, scale="null",
              tolerance=0.35):
        """The second pass follows the plan without complaint, and makes the right pictures."""
        complaints = self.shell(command, GST_DEBUG="x264enc:2").stderr
        self.assertNotRegex(complaints, r"(?i)error|frame type|stats|1st pass|first pass|mb-tree")
        frames = [tuple(cells[:2]) for cells in self.probe(output, "frame=key_frame,pict_type")]
        self.assertEqual(frames, [(str(int(each == "I")), SEEN[each]) for each in self.planned()])
        log = self.shell(f"ffmpeg -i {output} -i {video} -lavfi '[0]settb=1,setpts=N[a];"
                         f"[1]{scale},settb=1,setpts=N[b];[a][b]psnr' -f null -").stderr
        self.assertGreater(float(re.search(r"PSNR y:(\S+)", log)[1]), least_psnr)
        if kilobits:
            # Clips this short miss by far more than real ones. A wrong time base misses by half.
            duration = re.findall(r"Duration: 00:00:([\d.]+)", log)[1]
            size = sum(int(cells[0]) for cells in self.probe(output, "packet=size"))
            self.assertAlmostEqual(size / 125 / float(duration) / kilobits, 1, delta=tolerance)

    def ffmpeg(self, video, options, kilobits=100, **expected):
        self.check(f"ffmpeg -y -v warning -i {video} -c:v libx264 -b:v {kilobits}k -pass 2 "
                   f"-passlogfile s {options} out.mkv", "out.mkv", video, kilobits, **expected)

    def x264(self, video, options, kilobits=100):
        self.check(f"x264 --pass 2 --stats s-0.log --bitrate {kilobits} {options} "
                   f"-o out.mkv {video}", "out.mkv", video, kilobits)

    def x264enc(self, video, options, kilobits=100, before="identity"):
        self.check(f"""gst-launch-1.0 -q filesrc location={video} ! decodebin ! {before} \
            ! x264enc pass=pass2 multipass-cache-file=s-0.log bitrate={kilobits} {options} \
            ! matroskamux ! filesink location=out.mkv""", "out.mkv", video)

    def all_programs(self, video, options):
        self.ffmpeg(video, options["ffmpeg"])
        self.x264enc(video, options["x264enc"])
        self.shell(f"ffmpeg -v error -y -i {video} -strict -1 raw.y4m")
        self.x264("raw.y4m", options["x264"])

    def test_defaults_suit_all_three_programs_past_each_ones_keyframe_interval(self):
        for rate in "30000/1001", "24":
            with self.subTest(rate):
                video = self.video("scale=96:64,trim=end_frame=1,"
                                   f"loop=269:1,scroll=0.01,noise=c0s=6:c0f=t,settb=1/({rate}),"
                                   f"setpts=N,fps={rate}", "long.mp4")
                options = self.first_pass(video)
                self.assertEqual(options["x264enc"], "")
                keyframes = [n for n, letter in enumerate(self.planned()) if letter == "I"]
                self.assertEqual(keyframes, [0, 240 if rate == "24" else 250])
                self.all_programs(video, dict.fromkeys(options, ""))

    def test_every_preset(self):
        video = self.video("scale=96:64,trim=end_frame=60,noise=c0s=6:c0f=t")
        for preset in ("ultrafast superfast veryfast faster fast slow slower veryslow "
                       "placebo").split():
            with self.subTest(preset):
                options = self.first_pass(video, f"speed-preset={preset}")
                self.assertEqual(options["ffmpeg"], f"-preset {preset} {AT_NTSC_RATE['ffmpeg']}")
                self.ffmpeg(video, options["ffmpeg"])

    def test_other_settings_name_their_options(self):
        video = self.video("scale=96:64,trim=end_frame=60,noise=c0s=6:c0f=t")
        for analysis, settings, wanted in (
                ("bframes=6 b-pyramid=false key-int-max=0", "",
                 "--bframes 6 --b-pyramid none --keyint 1073741824"),
                ("propagation-strength=0", "", "--no-mbtree"),
                ("", "speed-preset=superfast force-mbtree=true",
                 "--preset superfast --mbtree --rc-lookahead 1")):
            with self.subTest(wanted):
                options = self.first_pass(video, settings, f"cllookahead {analysis}")
                self.assertEqual(options["x264"], f"{wanted} {AT_NTSC_RATE['x264']}")
                self.all_programs(video, options)

    def test_plans_that_leave_no_room_for_the_presets_b_frames(self):
        video = self.video(f"{TINY},trim=end_frame=30")
        for analysis, settings, own, kilobits in (
                ("bframes=0", "", "--profile baseline", 100),
                ("key-int-max=1", "key-int-max=1", "--keyint 1", 300),
                ("key-int-max=3", "", "--keyint 3", 100),
                ("bframes=8", "key-int-max=6", "--keyint 6", 100)):
            with self.subTest(own):
                options = self.first_pass(video, settings, f"cllookahead {analysis}", kilobits)
                self.x264(video, options["x264"], kilobits)
                self.x264(video, f"{options['x264']} {own}", kilobits)

    def test_a_cut_that_is_planned_as_no_keyframe_becomes_none(self):
        video = self.video(TINY)
        for settings, at_cuts in ("", "ii"), ("key-int-max=150", "iP"):
            with self.subTest(settings):
                options = self.first_pass(video, settings, "cllookahead key-int-min=100")
                self.assertEqual("".join(self.planned()[cut] for cut in CUTS), at_cuts)
                self.all_programs(video, options)

    def test_ffmpeg_keeps_each_frame_and_its_time_beside_sound(self):
        def times(file):
            return [float(cells[0]) for cells in self.probe(file, "frame=pts_time")]

        late = "N*3003+67500"
        burst_and_pause = "N*500+mod(N*N\\,300)+gt(N\\,40)*900000"
        for timing, source, output, settings in (
                (late, "late.mp4", "out.mp4", ""), (burst_and_pause, "uneven.mkv", "out.mp4", ""),
                (burst_and_pause, "uneven.mp4", "out.mkv", ""),
                (burst_and_pause, "uneven.mp4", "out.mp4", "variable-rate=true")):
            with self.subTest(f"{source} {output} {settings}"):
                self.video(f"{TINY},trim=end_frame=80,settb=1/90000,setpts={timing}",
                           f"-enc_time_base:v 1:90000 -c:a aac {source}",
                           "-i input.y4m -f lavfi -i sine=d=3:r=8000")
                options = self.first_pass(source, settings, kilobits=20)["ffmpeg"]
                self.check(f"ffmpeg -y -v warning -i {source} -c:v libx264 -b:v 20k -pass 2 "
                           f"-passlogfile s {options} -c:a copy {output}", output, source, 20)
                given, kept = times(source), times(output)
                for before, after in zip(given, kept, strict=True):
                    self.assertAlmostEqual(after - kept[0], before - given[0], delta=0.001)

    def test_film_with_repeated_fields_is_coded_as_progressive(self):
        self.shell(f"ffmpeg -v error -y -r 24000/1001 -i input.y4m -vf {TINY} -frames:v 60 "
                   "-c:v mpeg2video -q:v 2 film.m2v")
        film = self.folder / "film.m2v"
        film.write_bytes(soft_telecine(film.read_bytes()))
        self.shell("ffmpeg -v error -y -fflags +genpts -i film.m2v -c copy film.ts")
        options = self.first_pass("film.ts")
        self.assertEqual(options["x264"], "--no-interlaced --fps 30000/1001")
        self.ffmpeg("film.ts", options["ffmpeg"])
        self.assertEqual(self.probe("out.mkv", "stream=field_order"), [["progressive"]])

    def test_a_field_order_that_only_the_frames_state(self):
        self.shell(f"ffmpeg -v error -y -i input.y4m -vf {TINY},setfield=bff -frames:v 60 "
                   "-flags +ildct -c:v mpeg2video -q:v 2 fields.ts")
        options = self.first_pass("fields.ts")
        self.assertEqual(options["x264"], "--bff --fps 30000/1001")
        self.ffmpeg("fields.ts", options["ffmpeg"])

    def test_incomplete_first_frames_are_left_out_as_ffmpeg_does(self):
        self.shell(f"""ffmpeg -v error -y -i input.y4m -vf {TINY} -c:v libx264 -crf 10 -g 30 \
                -sc_threshold 0 whole.mp4
            ffmpeg -v error -y -ss 0.32 -i whole.mp4 -c copy trimmed.mp4
            ffmpeg -v error -y -ss 0.3003 -i whole.mp4 -c copy exact.mp4
            ffmpeg -v error -y -i whole.mp4 -ss 0.6 -c copy -copyinkf mid-gop.mkv""")
        for video, lost, warning in (("exact.mp4", 9, "^$"), ("mid-gop.mkv", 30, "first keyframe"),
                                     ("trimmed.mp4", 10, "middle of a frame")):
            with self.subTest(video):
                options = self.first_pass(video, analysis="cllookahead key-int-min=1")
                self.assertRegex("".join(self.warnings), warning)
                self.assertEqual([n for n, letter in enumerate(self.planned()) if letter == "I"],
                                 [0, *(cut - lost for cut in CUTS)])
                self.ffmpeg(video, options["ffmpeg"])
        options = self.first_pass("trimmed.mp4", "keep-all-frames=true")
        self.assertEqual((len(self.planned()), self.warnings), (FRAMES - 9, []))
        self.shell(f"""gst-launch-1.0 -q filesrc location=trimmed.mp4 ! decodebin ! x264enc \
            pass=pass2 multipass-cache-file=s-0.log {options["x264enc"]} ! fakesink""")

    def test_a_first_frame_that_is_merely_short_is_kept(self):
        self.shell(f"""ffmpeg -v error -y -i input.y4m -frames:v 20 -fps_mode passthrough \
            -vf '{TINY},settb=1/30000,setpts=max(N*1001-600\\,0)' -enc_time_base 1:30000 \
            -c:v mpeg4 -bf 2 short.mp4""")
        self.first_pass("short.mp4")
        self.assertEqual((len(self.planned()), self.warnings), (20, []))

    def test_a_second_video_stream_gets_a_warning(self):
        self.shell("ffmpeg -v error -y -t 0.3 -i input.mp4 -map 0:v -map 0:v -c copy two.mkv")
        self.first_pass("two.mkv")
        self.assertRegex("".join(self.warnings), "2 video streams.*-map")

    def test_ten_bits_with_a_fade(self):
        video = self.video("scale=96:64,trim=end_frame=40,noise=c0s=6:c0f=t,fade=out:10:30,"
                           "format=yuv420p10")
        options = self.first_pass(video)
        self.assertGreater(self.stats().count("w:"), 5)
        self.all_programs(video, options)

    def test_rgb_and_v210_get_the_fade_weights_of_planar_video(self):
        video = self.video("scale=96:64,trim=end_frame=40,fade=out:10:30:c=0x2040c0")

        def weights(layout):
            self.first_pass(video, analysis="videoconvert dither=none ! "
                            f"video/x-raw,format={layout} ! cllookahead bframes=0")
            return [[int(number) for number in line.split(",")]
                    for line in re.findall(r"w:(\S+)", self.stats())]

        planar = weights("I422_10LE")
        self.assertGreater(sum(len(line) > 3 for line in planar), 10)
        self.assertEqual(weights("v210"), planar)
        self.assertGreater(len(weights("BGRx")), 10)
        self.ffmpeg(video, "")

    def test_video_that_ffmpeg_would_turn_gets_a_warning(self):
        # The matrix of the first track, whose option differs between FFmpeg's releases.
        file = bytearray((self.folder / self.video("trim=end_frame=9", "flat.mp4")).read_bytes())
        struct.pack_into(">5i", file, file.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
        (self.folder / "phone.mp4").write_bytes(file)
        for video, before, warnings in (("phone.mp4", "identity", 1), ("flat.mp4", "identity", 0),
                                        ("phone.mp4", "videoflip video-direction=auto", 0)):
            result = self.shell(f"""gst-launch-1.0 filesrc location={video} ! decodebin \
                ! {before} ! cllookahead ! clfirstpass location=s-0.log ! fakesink""")
            self.assertEqual((result.stdout + result.stderr).count("-noautorotate"), warnings)

    def test_interlaced_video_with_an_odd_number_of_rows(self):
        video = self.video("scale=96:80,trim=end_frame=60,noise=c0s=6:c0f=t,setfield=tff",
                           "-flags +ildct fields.mp4").split()[-1]
        options = self.first_pass(video)
        self.assertEqual(options["x264"], "--tff --fps 30000/1001")
        self.all_programs(video, options)
        self.ffmpeg(video, "")

    def test_a_variable_rate(self):
        video = self.video("scale=96:64,noise=c0s=6:c0f=t,select=lt(n\\,60)+not(mod(n\\,3))",
                           "uneven.mp4")
        options = self.first_pass(video)
        self.ffmpeg(video, options["ffmpeg"])
        self.x264enc(video, options["x264enc"])
        options = self.first_pass(video, "variable-rate=true")
        self.ffmpeg(video, options["ffmpeg"])
        self.x264(video, options["x264"])
        self.x264enc(video, options["x264enc"], before="capssetter caps=video/x-raw,framerate=0/1")

    def test_slides_and_changes_of_colour_keep_the_bitrate(self):
        still = "scale=160:96,trim=end_frame=1,format=yuv444p,shuffleplanes=0:0:0,loop=119:1"
        for filters, kilobits in (
                ("scale=160:96,select=not(mod(n\\,45)),setpts=60*N,fps=30000/1001", 36),
                (f"{still},lutyuv=v=negval,setpts=N,hue=H=2*t,format=yuv420p", 100),
                (f"{still},setpts=N,format=yuv420p,noise=c1s=15:c1f=t:c2s=15:c2f=t", 200)):
            with self.subTest(filters):
                video = self.video(filters)
                options = self.first_pass(video, kilobits=kilobits)
                self.ffmpeg(video, options["ffmpeg"], kilobits, tolerance=0.2)

    def test_the_logs_rates_see_colour(self):
        video = self.video("scale=160:96,trim=end_frame=1,loop=39:1,setpts=N,"
                           "noise=c1s=15:c1f=t:c2s=15:c2f=t")
        self.shell(f"""gst-launch-1.0 -q filesrc location={video} ! decodebin ! cllookahead \
            ! cllookaheadlog format=rates heights=100% crfs=18 location=rates.csv ! fakesink""")
        *_, whole = csv.DictReader((self.folder / "rates.csv").read_text().splitlines())
        self.shell(f"ffmpeg -v error -y -i {video} -c:v libx264 -crf 18 stock.264")
        # The stock encoder stands in for clx264enc, so this is rough. The luma alone has a tenth.
        stock = (self.folder / "stock.264").stat().st_size / 125 / float(whole["end-time"])
        self.assertAlmostEqual(math.log2(float(whole["bitrate"]) / stock), 0, delta=1)

    def test_vbv_and_a_smaller_second_pass(self):
        self.first_pass("input.mp4", kilobits=300)
        self.ffmpeg("input.mp4", "-an -vf scale=160:90", 80, scale="scale=160:90")
        self.ffmpeg("input.mp4", "-an -maxrate 400k -bufsize 200k -rc_init_occupancy 150k", 300)
        fill = 150_000
        for (size,) in (cells[:1] for cells in self.probe("out.mkv", "packet=size")):
            fill -= 8 * int(size)
            self.assertGreaterEqual(fill, 0)
            fill = min(fill + 400_000 * self.rate[1] / self.rate[0], 200_000)

    def test_dropped_and_repeated_frames(self):
        for rate in 12, 50:
            with self.subTest(rate):
                changed = f"videorate ! video/x-raw,framerate={rate}/1 ! {SMALL}"
                self.shell(f"""gst-launch-1.0 -q filesrc location=input.y4m ! y4mdec ! {changed} \
                    ! y4menc ! filesink location=changed.y4m""")
                self.first_pass("input.y4m", analysis=f"cllookahead ! {changed}")
                self.assertEqual(self.planned().count("I"), 3)
                self.assertAlmostEqual(len(self.planned()), FRAMES * rate / 29.97, delta=2)
                self.ffmpeg("changed.y4m", "")


if __name__ == "__main__":
    unittest.main()
