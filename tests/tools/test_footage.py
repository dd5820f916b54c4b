"""The list of footage: what is fitted must be licensed and credited, and apart from the checks."""

import re
import sys
import unittest
from pathlib import Path

from support import ROOT

sys.path.insert(0, str(ROOT))
from tools.bench import steering  # noqa: E402
from tools.common import excerpts, footage  # noqa: E402


def files_of(*uses):
    return {each if isinstance(each, str) else each["file"]
            for use in uses for each in footage.USES[use]}


FITTED = files_of("scene-fit", "rate-fit", "extremes-fit")


class Footage(unittest.TestCase):
    def test_the_uses_name_only_listed_clips(self):
        self.assertEqual(files_of(*footage.USES) - set(footage.CLIPS), set())

    def test_every_fitted_clip_is_marked(self):
        self.assertEqual({name for name in FITTED if not footage.CLIPS[name].may_fit}, set())

    def test_every_fitted_clip_is_credited(self):
        words = re.split(r"[\s,]+", (ROOT / "debian/copyright").read_text(encoding="utf-8"))
        self.assertEqual(FITTED - set(words), set())

    def test_no_marked_clip_lacks_a_licence_or_has_a_restricted_one(self):
        for clip in footage.CLIPS.values():
            if clip.may_fit:
                self.assertNotRegex(clip.licence, r"none stated|GPL|\b(NC|ND|SA)\b", clip.file)

    def test_fitters_are_refused_an_unmarked_clip(self):
        with self.assertRaisesRegex(SystemExit, "only for measuring"):
            footage.for_fitting(Path("nowhere"), "joker.mp4")
        with self.assertRaisesRegex(SystemExit, "is missing"):
            footage.for_fitting(Path("nowhere"), "highway.mp4")

    def test_no_check_is_in_its_fit(self):
        self.assertFalse(files_of("rate-fit", "extremes-fit")
                         & files_of("rate-check", "extremes-check"))
        self.assertFalse((FITTED | files_of("tuning-fit")) & files_of("cuts-held-out"))

    def test_the_steering_benchmark_has_its_excerpts(self):
        for name, chosen in excerpts.SETS.items():
            wanted = set(steering.MIXED[name]).union(*steering.CHANNELS[name])
            self.assertEqual(wanted - {each.name for each in chosen}, set())


if __name__ == "__main__":
    unittest.main()
