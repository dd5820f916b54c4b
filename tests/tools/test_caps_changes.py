"""Video whose caps change midway is recorded whole, and looks right, in every container."""

import re
import unittest

import gi
import numpy as np

from support import FolderTest

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)

SIDE, PART, RATE = 64, 12, 25
FIRST = (f"video/x-raw,format=I420,width={SIDE},height={SIDE},framerate={RATE}/1,"
         "pixel-aspect-ratio=1/1,colorimetry=bt709,chroma-site=mpeg2")
FULL_RANGE = "1:3:5:1"
COLOURS = np.array([[200, 40, 40], [40, 180, 60], [30, 30, 30], [230, 230, 230]])
DISPLAY = "34000:16000:13250:34500:7500:3000:15635:16450:10000000:1"

# What the middle third of the video says differently. The stock elements go on through these.
DESCRIPTIONS = [
    "interlace-mode=interleaved,field-order=top-field-first",
    "interlace-mode=mixed",
    "colorimetry=bt601",
    f"colorimetry={FULL_RANGE}",
    "chroma-site=jpeg",
    f"mastering-display-info=(string){DISPLAY},content-light-level=(string)1000:400",
]
# They start again for these, which not every muxer takes.
SHAPES = ["framerate=50/1", "pixel-aspect-ratio=4/3"]


def bars(caps):
    """Four bars of COLOURS, as these caps code them."""
    kr, kb = (0.299, 0.114) if "bt601" in caps else (0.2126, 0.0722)
    black, luma_span, chroma_span = (0, 255, 255) if FULL_RANGE in caps else (16, 219, 224)
    red, _, blue = COLOURS.T / 255
    luma = COLOURS / 255 @ [kr, 1 - kr - kb, kb]
    planes = [(black + luma_span * luma, SIDE),
              (128 + chroma_span * (blue - luma) / (2 - 2 * kb), SIDE // 2),
              (128 + chroma_span * (red - luma) / (2 - 2 * kr), SIDE // 2)]
    return b"".join(levels.round().astype(np.uint8).repeat(side // 4).tobytes() * side
                    for levels, side in planes)


class CapsChanges:
    """For a subclass with `codec` and `muxers`."""

    def setUp(self):
        if Gst.ElementFactory.find(f"clx{self.codec}enc") is None:
            self.skipTest("the plugin is not built")
        self.stock = f"x{self.codec}enc"
        # With the bin's analysis, with the library's, and without the bin.
        self.ours = [f"clx{self.codec}bin cllookahead::depth=9 cllookahead::backend=cpu",
                     f"clx{self.codec}bin tune=zerolatency",
                     f"cllookahead backend=cpu depth=9 scenecut=0 ! clx{self.codec}enc"]

    def record(self, encoder, change, muxer):
        """Returns whether the pipeline ended well."""
        pipeline = Gst.parse_launch(
            f"appsrc name=in format=time max-bytes=0 ! {encoder} speed-preset=veryfast "
            f"bitrate=300 ! h{self.codec}parse ! {muxer} ! filesink location={self.folder}/out")
        pipeline.set_state(Gst.State.PLAYING)
        source = pipeline.get_by_name("in")
        for number, caps in enumerate(np.repeat([FIRST, f"{FIRST},{change}", FIRST], PART)):
            frame = Gst.Buffer.new_wrapped(bars(caps))
            frame.duration = Gst.SECOND // RATE
            frame.pts = number * frame.duration
            source.props.caps = Gst.Caps.from_string(caps)
            source.emit("push-buffer", frame)
        source.emit("end-of-stream")
        message = pipeline.get_bus().timed_pop_filtered(
            100 * Gst.SECOND, Gst.MessageType.EOS | Gst.MessageType.ERROR)
        pipeline.set_state(Gst.State.NULL)
        return message.type == Gst.MessageType.EOS

    def play(self):
        """The frames whose bars have the right colours in a player, and its log."""
        log = self.run_command(
            "ffmpeg", "-y", "-i", "out", "-vf", "showinfo,scale=in_color_matrix=auto", "-fps_mode",
            "passthrough", "-pix_fmt", "rgb24", "-f", "rawvideo", "out.rgb").stderr
        frames = np.fromfile(self.folder / "out.rgb", np.uint8).reshape(-1, SIDE, SIDE, 3)
        errors = np.abs(frames[:, SIDE // 2, SIDE // 8::SIDE // 4] - COLOURS).max(axis=(1, 2))
        return np.flatnonzero(errors <= 6).tolist(), log

    def assert_looks_right(self):
        good, log = self.play()
        self.assertEqual(good, [*range(3 * PART)])
        return log

    def test_a_new_description_loses_no_frame_and_changes_no_colour(self):
        for row, change in enumerate(DESCRIPTIONS):
            for column, muxer in enumerate(self.muxers):
                encoder = self.ours[(row + column) % len(self.ours)]
                with self.subTest(change=change, muxer=muxer, encoder=encoder):
                    self.assertTrue(self.record(encoder, change, muxer))
                    log = self.assert_looks_right()
                    if muxer != "mpegtsmux":
                        self.assertEqual(log.count("iskey:1"), 1)

    def test_a_new_shape_is_recorded_wherever_the_stock_element_records_it(self):
        compared = 0
        for change in SHAPES:
            for muxer in self.muxers:
                if (not self.record(self.stock, change, muxer)
                        or len(self.probe("out", "packet=size")) < 3 * PART):
                    continue
                good = set(self.play()[0])
                compared += len(good) == 3 * PART
                for encoder in self.ours:
                    with self.subTest(change=change, muxer=muxer, encoder=encoder):
                        self.assertTrue(self.record(encoder, change, muxer))
                        self.assertLessEqual(good, set(self.play()[0]))
        self.assertGreaterEqual(compared, len(SHAPES))

    def test_a_transport_stream_declares_what_changes(self):
        for change, sign in [(DESCRIPTIONS[2], "color_space:smpte170m"), (SHAPES[1], "sar:4/3")]:
            with self.subTest(change):
                self.assertTrue(self.record(self.ours[0], change, "mpegtsmux"))
                self.assertEqual(self.play()[1].count(sign), PART)

    def test_a_pass_counts_every_frame_whatever_changes(self):
        encoder = (f"{self.ours[2]} vbv-buf-capacity=0 "
                   f"option-string=pass=1:stats={self.folder}/stats")
        for change in DESCRIPTIONS[:3] + SHAPES:
            with self.subTest(change):
                self.assertTrue(self.record(encoder, change, "mpegtsmux"))
                self.assert_looks_right()
                lines = re.findall("^in:", (self.folder / "stats").read_text(), re.MULTILINE)
                self.assertEqual(len(lines), 3 * PART)


class X264Test(CapsChanges, FolderTest):
    codec, muxers = "264", ["mp4mux", "matroskamux", "flvmux", "mpegtsmux"]


class X265Test(CapsChanges, FolderTest):
    codec, muxers = "265", ["mp4mux", "matroskamux", "mpegtsmux"]


if __name__ == "__main__":
    unittest.main()
