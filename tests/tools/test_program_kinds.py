"""Each verb of the program on files of many kinds, against what FFmpeg sees in them."""

import csv
import io
import shutil
import unittest

import numpy as np

from media import AWKWARD_NAME, KINDS, VIDEO, MediaTest, soft_telecine
from support import CUTS, FRAMES

COLOUR = "color_space", "color_transfer", "color_primaries"


class KindsTest(MediaTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.make(*KINDS)
        cls.ffmpeg(f"-r 24000/1001 {VIDEO} -c:v mpeg2video -q:v 2", "film.m2v")
        (cls.folder / "soft.m2v").write_bytes(soft_telecine((cls.folder / "film.m2v").read_bytes()))
        cls.ffmpeg("-fflags +genpts -i soft.m2v -c copy", "telecine.vob")
        cls.ffmpeg("-i base.mp4 -c copy", "whole.mkv")
        whole = (cls.folder / "whole.mkv").read_bytes()
        (cls.folder / "truncated.mkv").write_bytes(whole[:len(whole) // 2])
        shutil.copy(cls.folder / "base.mp4", cls.folder / AWKWARD_NAME)
        cls.sources = {}

    def each_kind(self, check):
        for name in [*KINDS, "telecine.vob", "truncated.mkv", AWKWARD_NAME]:
            with self.subTest(ascii(name)):
                if name not in self.sources:
                    self.sources[name] = self.see(name)
                check(name, self.sources[name])

    @staticmethod
    def cuts_in(name, source):
        lost = 0 if name == "truncated.mkv" else FRAMES - len(source.frames)
        return [cut - lost for cut in CUTS if cut - lost < len(source.frames)]

    def assert_same_video(self, source, result):
        self.assertEqual(len(result.frames), len(source.frames))
        self.assertGreater(result.psnr(source), 33)
        self.assertAlmostEqual(result.shape / source.shape, 1, delta=0.005)
        self.assertEqual("10" in result.video["pix_fmt"], "10" in source.video["pix_fmt"])
        for key in COLOUR:
            if source.video["pix_fmt"] != "rgb24":
                self.assertEqual(result.frames[0].get(key), source.frames[0].get(key), key)
        fields = [[frame["interlaced_frame"] and 1 + frame["top_field_first"]
                   for frame in each.frames] for each in (source, result)]
        self.assertEqual(*fields)
        # FFmpeg gives no time to the frames of a bare stream, nor to the last one of some others.
        stated = len(source.times)
        np.testing.assert_allclose((result.times - result.times[0])[:stated],
                                   source.times - source.times[:1], atol=0.002)

    def assert_same_sound(self, source, result, tolerance):
        self.assertEqual(len(result.of_type("audio")), len(source.of_type("audio")))
        if not source.sound:
            return

        def sound_after_first_picture(seen):
            last, rate = seen.sound[-1], int(seen.of_type("audio")[0]["sample_rate"])
            return (float(last["best_effort_timestamp_time"]) + last["nb_samples"] / rate
                    - float(seen.frames[0]["best_effort_timestamp_time"]))

        self.assertAlmostEqual(sound_after_first_picture(result), sound_after_first_picture(source),
                               delta=tolerance)

    def test_scenes_finds_the_cuts_at_ffmpegs_frames_and_times(self):
        def check(name, source):
            shots = list(csv.DictReader(io.StringIO(self.program("scenes", "--", name).stdout)))
            starts = [int(shot["start-frame"]) for shot in shots]
            self.assertEqual(starts, [0, *self.cuts_in(name, source)])
            self.assertEqual(int(shots[-1]["end-frame"]), len(source.frames) - 1)
            if len(source.times):
                np.testing.assert_allclose([float(shot["start-seconds"]) for shot in shots],
                                           source.times[starts], atol=0.002)

        self.each_kind(check)

    def test_rates_describe_the_upright_picture(self):
        def check(name, source):
            text = self.program("rates", "--crfs", "20,30", "--", name).stdout
            *_, fine, coarse = csv.DictReader(io.StringIO(text))
            self.assertEqual(int(fine["end-frame"]), len(source.frames) - 1)
            self.assertEqual(int(fine["width"]) > int(fine["height"]), source.shape > 1)
            self.assertGreater(int(fine["size"]), int(coarse["size"]))
            self.assertGreater(float(fine["psnr"]), float(coarse["psnr"]))

        self.each_kind(check)

    def encode_each(self, output):
        def check(name, source):
            said = self.program("encode", "--preset", "veryfast", "--overwrite", "-o", output,
                                "--", name).stderr
            result = self.see(output)
            self.assert_same_video(source, result)
            # An AAC frame is as fine as converted sound can end.
            self.assert_same_sound(source, result, 0.07 if "converted" in said else 0.002)
            self.assertEqual(len(result.of_type("video")), len(source.of_type("video")))
            self.assertEqual("cut short" in said, name == "truncated.mkv", said)
            self.assertNotIn("damage", said)

        self.each_kind(check)

    def test_encode_to_mp4(self):
        self.encode_each("out.mp4")

    def test_encode_to_matroska(self):
        self.encode_each("out.mkv")

    def test_the_second_pass_works_as_printed(self):
        def check(name, source):
            output = "2" + AWKWARD_NAME
            self.shell('cllookahead first-pass --bitrate 600 --preset veryfast --overwrite '
                       '--stats "$OUT" -o "$OUT" -- "$IN" | (cd / && sh 2>&1) | iconv -c -f utf8;'
                       'test "${PIPESTATUS[*]:0:2}" = "0 0"', IN=name, OUT=output)
            result = self.see(output)
            self.assert_same_video(source, result)
            self.assert_same_sound(source, result, 0.07)
            self.assertEqual(result.keyframes, [0, *self.cuts_in(name, source)])

        self.each_kind(check)


if __name__ == "__main__":
    unittest.main()
