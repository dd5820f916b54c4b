"""Follows the manual's links, and runs its launch lines and those of the elements' own comments.

A launch line is a command that starts with gst-launch-1.0, in an `sh` block of a page or between
|[ and ]| in a comment. It reads input.mp4 or videotestsrc. The commands of FFmpeg, x264 and x265
beside them run too, all in the order of their page.
"""

import re
import shutil
import subprocess
import unittest

from support import ROOT, FolderTest, has_element

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
OPTIONAL_ELEMENTS = "cllookaheadoverlay", "clx264enc", "clx264bin", "clx265enc", "clx265bin"


def launch_lines(path):
    text = path.read_text()
    blocks = re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)
    blocks += [re.sub(r"(?m)^ *(\*|//)", "", block)
               for block in re.findall(r"\|\[(.*?)\]\|", text, re.S)]
    commands = "\n".join(blocks).replace("\\\n", " ").splitlines()
    return [" ".join(command.split()) for command in commands
            if re.match(r" *(\w+=\S+ +)*(gst-launch-1\.0|ffmpeg|x26[45]) ", command)]


def unattended(line):
    """The same line with no window, no sound and an end."""
    line = re.sub(r"\bauto(video|audio)sink\b", "fakesink", line)
    return re.sub(r"\b((video|audio)testsrc)\b(?![^!]*num-buffers)", r"\1 num-buffers=30", line)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """Those that GitHub makes of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def relative_links(page):
    """The file and the anchor of each link or picture. The anchor may be empty."""
    targets = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in targets]


class LinksTest(unittest.TestCase):
    def test_links_and_anchors_resolve(self):
        links = [(page, *link) for page in [*PAGES, ROOT / "CHANGELOG.md"]
                 for link in relative_links(page)]
        self.assertGreater(sum(bool(anchor) for *_, anchor in links), 5)
        for page, target, anchor in links:
            with self.subTest(page=page.name, link=f"{target.name}#{anchor}"):
                self.assertTrue(target.exists())
                if anchor:
                    self.assertIn(anchor, anchors(target))

    def test_the_readme_links_to_every_page(self):
        linked = {target for target, _ in relative_links(ROOT / "README.md")}
        self.assertEqual(set(ROOT.glob("docs/*.md")) - linked, set())


@unittest.skipUnless(shutil.which("cllookahead"), "the program is not built")
class ManPageTest(unittest.TestCase):
    def test_each_verb_has_the_options_of_its_help(self):
        def help_of(*verb):
            return subprocess.check_output(["cllookahead", *verb, "--help"], text=True)

        page = (ROOT / "tools/cllookahead/cllookahead.1").read_text().replace("\\-", "-")
        sections = dict(re.findall(r"^\.S[HS] (.*)\n((?:(?!\.S[HS] ).*\n)*)", page, re.M))
        verbs = re.findall(r"^  ([a-z-]+)  +", help_of(), re.M)
        self.assertEqual(verbs, re.findall(r"^\.SS (.*)", page, re.M))
        for verb in verbs:
            with self.subTest(verb=verb):
                options = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", help_of(verb), re.M))
                own, common = (set(re.findall(r"^\.TP\n.*?(--[\w-]+)", sections[name], re.M))
                               for name in (verb, "OPTIONS"))
                self.assertIn("--device", options)
                self.assertEqual(options - common, own)


class DocsTest(FolderTest):
    # The fewer frames a second, the longer the audio waits for held frames.
    rate = 10, 1

    def test_scripts_can_ask_whether_the_element_exists(self):
        self.run_command("gst-inspect-1.0", "--exists", "cllookahead")

    def test_launch_lines_run(self):
        sources = PAGES + sorted(ROOT.glob("gst/**/*.cpp"))
        lines = [(line, path.name) for path in sources for line in launch_lines(path)]
        self.assertGreater(len(lines), 5)
        missing = [name for name in OPTIONAL_ELEMENTS if not has_element(name)]
        for line, page in lines:
            with self.subTest(page=page, line=line):
                if "gst-launch-1.0" in line:
                    self.assertRegex(line, r"input\.mp4|videotestsrc|video\.y4m")
                if any(name in line for name in missing):
                    self.skipTest("it needs an element that is not built")
                result = self.shell(unattended(line))
                # That one is due to this input's rate.
                output = re.sub("WARNING.* an EDL at 10 frames", "", result.stdout + result.stderr)
                self.assertNotIn("WARNING", output)


if __name__ == "__main__":
    unittest.main()
