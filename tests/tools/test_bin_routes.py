"""Who looks ahead in a bin, with real sources and filters before it and with little memory."""

import os
import re
import unittest

from support import CUTS, FRAMES, FolderTest, has_element

FILE = "filesrc location=input.y4m ! y4mdec"


class Routes:
    """For a subclass with `codec`."""

    def setUp(self):
        self.bin = f"clx{self.codec}bin"
        if not has_element(self.bin):
            self.skipTest("the plugin is not built")

    def route(self, command):
        """The bin's last word on who looks ahead."""
        log = self.shell(command, GST_DEBUG=f"{self.bin}:4", GST_DEBUG_NO_COLOR="1").stderr
        return re.findall(r"> (.* looks ahead: .*)", log)[-1]

    def test_only_a_file_may_wait(self):
        self.shell("ffmpeg -v error -y -i input.mp4 -an -frames:v 3 -c copy short.mkv")
        launch = "gst-launch-1.0 -q {} ! decodebin ! " + self.bin + " speed-preset=slow ! fakesink"
        live = "live, within the stock element's delay"
        for command, reason in [
                (launch.format("filesrc location=short.mkv"), "a file"),
                (launch.format("filesrc location=short.mkv ! queue2"), "a file"),
                (launch.format("fdsrc") + " < short.mkv", "a file"),
                ("cat short.mkv | " + launch.format("fdsrc"), live),
                ("cat short.mkv | " + launch.format("filesrc location=/dev/stdin"), live),
                (launch.format("videotestsrc is-live=true num-buffers=2"), live)]:
            with self.subTest(command):
                self.assertEqual(self.route(command), f"the analysis looks ahead: {reason}")

    def test_a_plan_that_a_filter_has_spoilt_is_made_again_with_its_keyframes(self):
        for between, planner in [
                ("videoscale ! video/x-raw,width=160,height=90", "upstream"),
                ("videoscale ! video/x-raw,width=128,height=128,pixel-aspect-ratio=1/1",
                 "the analysis"),
                ("videocrop left=160 top=52", "the analysis")]:
            with self.subTest(between):
                route = self.route(
                    f"gst-launch-1.0 -q {FILE} ! cllookahead backend=cpu key-int-max=25 ! "
                    f"{between} ! {self.bin} speed-preset=veryfast crf=30 ! h{self.codec}parse ! "
                    "matroskamux ! filesink location=out.mkv")
                self.assertRegex(route, f"^{planner} looks ahead")
                flags = [row[0] for row in self.probe("out.mkv", "frame=key_frame")]
                self.assertEqual(len(flags), FRAMES)
                self.assertEqual([n for n, flag in enumerate(flags) if flag == "1"],
                                 [start + step for start in (0, *CUTS) for step in (0, 25)])

    def test_a_plan_for_another_frame_rate_is_made_again(self):
        for between, reason in [("videorate", "the frames bring a plan"),
                                ("videorate ! video/x-raw,framerate=5/1", "another frame rate")]:
            with self.subTest(between):
                self.assertIn(reason, self.route(
                    f"gst-launch-1.0 -q {FILE} ! cllookahead backend=cpu ! {between} ! "
                    f"{self.bin} speed-preset=veryfast crf=30 ! fakesink"))

    def test_it_holds_fewer_frames_where_memory_is_short(self):
        # Each thread reserves addresses, so the number of cores must not count.
        self.shell(
            f"ulimit -v 900000; taskset -c {min(os.sched_getaffinity(0))} "
            "gst-launch-1.0 -q videotestsrc num-buffers=200 pattern=ball ! "
            f"video/x-raw,format=I420,width=640,height=360 ! {self.bin} speed-preset=veryfast "
            f"{self.few_threads} ! h{self.codec}parse ! matroskamux ! filesink location=out.mkv")
        self.assertEqual(len(self.probe("out.mkv", "packet=size")), 200)


class X264Test(Routes, FolderTest):
    codec, few_threads = "264", ""


class X265Test(Routes, FolderTest):
    codec, few_threads = "265", "option-string=pools=2"


if __name__ == "__main__":
    unittest.main()
