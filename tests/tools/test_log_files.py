"""cllookaheadlog behind the real analysis, read by the programs that its files are for."""

import csv
import json
import re
import unittest

from support import CUTS, FRAMES, ROOT, FolderTest


class LogFilesTest(FolderTest):
    def log(self, options, name, analysis="", **variables):
        self.shell(f"gst-launch-1.0 -q filesrc location=input.y4m ! y4mdec ! cllookahead {analysis}"
                   f" ! cllookaheadlog {options} location={name} ! fakesink", **variables)
        return (self.folder / name).read_text().splitlines()

    def test_shots_start_at_the_cuts(self):
        shots = list(csv.DictReader(self.log("format=shots", "shots.csv")))
        self.assertEqual([int(shot["start-frame"]) for shot in shots], [0, *CUTS])
        self.assertEqual(int(shots[-1]["end-frame"]), FRAMES - 1)

    def test_the_documented_commands_make_x264_and_x265_obey_the_qpfile(self):
        # The first cut is too close to the start for an IDR, so it is planned as I.
        plan = self.log("format=qpfile", "plan.qp", "bframes=3 key-int-min=42")
        letters = "".join(line.split()[1] for line in plan)
        self.assertEqual(set(letters), set("IiPBb"))
        seen = {"I": ["1", "I"], "i": ["0", "I"], "P": ["0", "P"], "B": ["0", "B"], "b": ["0", "B"]}

        page = (ROOT / "docs/cllookaheadlog.md").read_text().replace("\\\n", "")
        self.shell(re.search("^ffmpeg .*", page, re.M)[0])
        for codec in "264", "265":
            with self.subTest(codec):
                command = re.search(f"^x{codec} .*", page, re.M)[0]
                self.assertNotRegex(self.shell(f"{command} --preset veryfast").stderr, "frame type")
                types = self.probe(f"out.{codec}", "frame=key_frame,pict_type")
                self.assertEqual([cells[:2] for cells in types], [seen[t] for t in letters])

    def test_the_qpfile_of_a_trimmed_file_counts_ffmpegs_frames(self):
        self.shell("""ffmpeg -v error -y -ss 0.32 -i input.mp4 -c copy trimmed.mp4
            gst-launch-1.0 -q filesrc location=trimmed.mp4 ! decodebin ! cllookahead ! \
                cllookaheadlog format=qpfile location=trimmed.qp ! fakesink""")
        types = [line.split()[1] for line in (self.folder / "trimmed.qp").read_text().splitlines()]
        self.assertEqual(len(types), len(self.probe("trimmed.mp4", "frame=key_frame")))
        self.assertEqual([n for n, letter in enumerate(types) if letter == "I"],
                         [0, *(cut - 10 for cut in CUTS)])

    def test_an_open_descriptor_keeps_what_others_write_to_it(self):
        launch = ("gst-launch-1.0 -q videotestsrc num-buffers=2 ! cllookahead backend=cpu ! "
                  "cllookaheadlog format=%s location=%s ! fakesink")
        self.shell(f"""echo first >all; ln -s /dev/stdout link
            {launch % ("qpfile", "/dev/stdout")} >>all
            {launch % ("svt-av1", "link")} >>all
            {{ echo before >&3; {launch % ("svt-av1", "/dev/fd/3")}; echo after >&3; }} 3>shared""")
        self.assertEqual((self.folder / "all").read_text(), "first\n0 I -1\n1 P -1\n0f\n")
        self.assertEqual((self.folder / "shared").read_text(), "before\n0f\nafter\n")

    def test_a_replaced_timeline_keeps_its_mode(self):
        (self.folder / "private").touch(0o600)
        self.assertEqual(self.log("format=svt-av1", "private", "backend=cpu"),
                         [",".join(f"{frame}f" for frame in (0, *CUTS))])
        self.assertEqual((self.folder / "private").stat().st_mode & 0o777, 0o600)

    def test_numbers_ignore_a_locale_with_a_decimal_comma(self):
        self.run_command("localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de_DE")
        german = {"LOCPATH": str(self.folder), "LC_ALL": "de_DE"}
        self.assertEqual(self.run_command("locale", "decimal_point", **german).stdout, ",\n")
        for name in "jsonl", "csv", "shots":
            with self.subTest(name):
                lines = self.log(f"format={name}", name, "depth=0", **german)
                self.assertEqual(lines, self.log(f"format={name}", name, "depth=0", LC_ALL="C"))
        second_frame = json.loads((self.folder / "jsonl").read_text().splitlines()[1])
        self.assertAlmostEqual(second_frame["time"], 1001 / 30000)


if __name__ == "__main__":
    unittest.main()
