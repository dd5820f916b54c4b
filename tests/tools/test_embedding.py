"""The plugins inside a program that has loaded other libraries first."""

import sys
import unittest

from support import FolderTest, has_element

# As a program does that imports matplotlib or SciPy before GStreamer.
PROGRAM = """
import ctypes, sys
ctypes.CDLL("libstdc++.so.6")
import gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch(f"videotestsrc num-buffers=5 ! {sys.argv[1]} ! fakesink")
pipeline.set_state(Gst.State.PLAYING)
end = pipeline.get_bus().timed_pop_filtered(
    Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR)
print(end.parse_error()[0].message if end.type == Gst.MessageType.ERROR else "EOS")
pipeline.set_state(Gst.State.NULL)
"""


class CppRuntimeFirstTest(FolderTest):
    def outcome(self, element):
        return self.run_command(sys.executable, "-c", PROGRAM, element).stdout

    def test_a_fallback_does_not_crash(self):
        self.assertEqual(self.outcome("cllookahead device=abacus"), "EOS\n")

    def test_opening_every_installed_driver_does_not_crash(self):
        result = self.run_command("env", "-u", "OCL_ICD_VENDORS", sys.executable, "-c", PROGRAM,
                                  "cllookahead")
        self.assertEqual(result.stdout, "EOS\n")

    def test_an_error_does_not_crash(self):
        self.assertIn("key-int-max=5", self.outcome("cllookahead key-int-min=9 key-int-max=5"))

    @unittest.skipUnless(has_element("clx264enc"), "clx264enc is not built")
    def test_an_error_of_the_encoder_does_not_crash(self):
        self.assertIn("abacus", self.outcome("clx264enc option-string=abacus=1"))


if __name__ == "__main__":
    unittest.main()
