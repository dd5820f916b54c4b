"""Runs the usual kinds of launch line with a stock encoder, and again with the bin in its place."""

import os
import re
import subprocess
import tempfile
import unittest
from dataclasses import dataclass, field
from pathlib import Path

import gi
import numpy as np

from support import CUTS, FRAMES, pictures

gi.require_version("Gst", "1.0")
gi.require_version("GstPbutils", "1.0")
from gi.repository import GObject, Gst, GstPbutils  # noqa: E402

FOLDER = tempfile.TemporaryDirectory()
os.environ["XDG_DATA_HOME"] = FOLDER.name  # For saved presets.
Gst.init(None)

WIDTH, HEIGHT, RATE = 96, 64, 25
LUMA = np.array([picture[:HEIGHT, :WIDTH] for picture in pictures()]).clip(16, 235).astype(np.uint8)
RAW = f"video/x-raw,format=I420,width={WIDTH},height={HEIGHT},framerate={RATE}/1"
FILE = (f"filesrc location=input.yuv ! rawvideoparse width={WIDTH} height={HEIGHT} "
        f"framerate={RATE}/1")
LIVE = f"appsrc name=camera is-live=true format=time max-bytes=0 caps={RAW}"
SOUND = f"audiotestsrc num-buffers={FRAMES} samplesperbuffer=320 ! audio/x-raw,rate=8000"
WORDS = {"FILE": FILE, "LIVE": LIVE, "SOUND": SOUND, "OUT": "filesink location=out"}
FIXED = "option-string=scenecut=0"

# ENC stands for the encoder at 60 kbit/s and the preset veryfast, and 26x for 264 or 265.
LINES = [
    "FILE ! ENC speed-preset=medium ! OUT",
    "FILE ! ENC ! h26xparse ! matroskamux ! OUT",
    "FILE ! ENC ! h26xparse ! mp4mux name=mux ! OUT  SOUND ! avenc_aac ! mux.",
    f"FILE ! ENC key-int-max=48 {FIXED} ! h26xparse ! mpegtsmux ! OUT",
    f"FILE ! ENC key-int-max=50 {FIXED} ! h26xparse ! "
    "splitmuxsink async-handling=true max-size-time=2000000000 location=out%d.mp4",
    f"FILE ! ENC key-int-max=60 {FIXED} ! h26xparse ! splitmuxsink async-handling=true "
    "send-keyframe-requests=true max-size-time=2000000000 location=out%d.mp4",
    "LIVE ! ENC tune=zerolatency ! rtph26xpay config-interval=1 ! rtph26xdepay ! OUT",
    "LIVE ! ENC speed-preset=ultrafast key-int-max=25 ! h26xparse ! mpegtsmux ! OUT",
    "LIVE ! ENC speed-preset=medium ! rtph26xpay ! OUT",
    "FILE ! videoconvert ! video/x-raw,format=Y42B ! ENC ! h26xparse ! qtmux ! OUT",
]
X264_LINES = [
    "FILE ! ENC ! mp4mux faststart=true ! OUT",
    f"LIVE ! ENC tune=zerolatency key-int-max=50 {FIXED} ! video/x-h264,profile=main ! "
    "flvmux name=mux streamable=true ! OUT",
    f"FILE ! ENC bframes=2 key-int-max=50 {FIXED} ! flvmux name=mux ! OUT "
    "SOUND ! avenc_aac ! mux.",
    f"FILE ! ENC {FIXED} ! h264parse ! hlssink2 async-handling=true target-duration=2",
    "LIVE ! ENC tune=zerolatency byte-stream=true intra-refresh=true key-int-max=30 aud=false ! "
    "video/x-h264,profile=constrained-baseline ! rtph264pay ! OUT",
    "FILE ! ENC ! video/x-h264,profile=baseline,level=(string)3.1 ! mp4mux ! OUT",
    "FILE ! ENC pass=qual quantizer=28 bitrate=2000 ! matroskamux ! OUT",
    "FILE ! ENC pass=quant quantizer=30 bframes=0 ref=2 cabac=false ! avimux ! OUT",
    "FILE ! ENC speed-preset=superfast psy-tune=psnr tune=stillimage vbv-buf-capacity=0 ! OUT",
    "FILE ! ENC speed-preset=None qp-min=15 qp-max=45 me=umh analyse=i4x4+p8x8 ! OUT",
    "FILE ! ENC frame-packing=side-by-side insert-vui=false sps-id=3 ! OUT",
    "FILE ! capssetter caps=video/x-raw,interlace-mode=interleaved,field-order=top-field-first ! "
    "ENC interlaced=true ! mpegtsmux ! OUT",
    "FILE ! capssetter caps=video/x-raw,interlace-mode=interleaved,field-order=top-field-first ! "
    "ENC tune=zerolatency ! rtph264pay ! OUT",
    "FILE ! videoconvert ! video/x-raw,format=YUY2 ! videoconvert ! ENC ! rtph264pay ! "
    "application/x-rtp,media=video,encoding-name=H264,payload=96 ! OUT",
    "FILE ! ENC pass=qual quantizer=28 bitrate=1 ! OUT",
    "FILE ! ENC option-string=fake-interlaced=1 ! video/x-h264,level=(string)5 ! OUT",
    "FILE ! ENC pass=quant quantizer=0 ! rtph264pay ! OUT",
    "FILE ! ENC pass=pass1 multipass-cache-file=stats ! fakesink",
    "FILE ! ENC pass=pass2 multipass-cache-file=stats ! mp4mux ! OUT",
]
X265_LINES = [
    "FILE ! ENC qp=32 ! h265parse ! mp4mux ! OUT",
    "FILE ! ENC tune=psnr option-string=crf=30:keyint=60:scenecut=0 ! OUT",
    "FILE ! ENC option-string=vbv-maxrate=80:vbv-bufsize=160:bframes=2 ! mpegtsmux ! OUT",
    "FILE ! videoconvert ! video/x-raw,format=I420_10LE ! ENC ! video/x-h265,profile=main-10 ! OUT",
    "FILE ! ENC ! video/x-h265,profile=main-444 ! OUT",
    "FILE ! ENC option-string=pass=1:stats=stats265 ! fakesink",
    "FILE ! ENC option-string=pass=2:stats=stats265 ! OUT",
]


def setUpModule():
    os.chdir(FOLDER.name)
    unittest.addModuleCleanup(FOLDER.cleanup)
    Path("input.yuv").write_bytes(b"".join(map(frame_bytes, LUMA)))


def frame_bytes(luma):
    return luma.tobytes() + b"\x80" * (luma.size // 2)


def play(pipeline, feed=lambda: None):
    """Runs to the end. An error or a warning fails the test, and so does a hang."""
    pipeline.set_state(Gst.State.PLAYING)
    feed()
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.WARNING
    message = pipeline.get_bus().timed_pop_filtered(200 * Gst.SECOND, ends)
    pipeline.set_state(Gst.State.NULL)
    assert message is not None, "the pipeline hangs"
    assert message.type == Gst.MessageType.EOS, message.get_structure().to_string()


@dataclass
class Coded:
    """What left an encoder."""

    caps: Gst.Caps = None
    frames: list = field(default_factory=list)

    def record(self, pad, info):
        self.caps = pad.get_current_caps()
        self.frames.append(info.get_buffer().copy_deep())
        return Gst.PadProbeReturn.OK

    def field(self, name):
        return self.caps.get_structure(0).get_string(name)

    def fields(self):
        return sorted(re.sub(r"codec_data=[^,]*", "codec_data", self.caps.to_string()).split(", "))

    def keyframes(self):
        times = sorted(frame.pts for frame in self.frames)
        return [times.index(frame.pts) for frame in self.frames
                if not frame.has_flags(Gst.BufferFlags.DELTA_UNIT)]

    def kbit_rate(self):
        return sum(frame.get_size() for frame in self.frames) * 8 * RATE / len(self.frames) / 1000

    def psnr(self):
        codec = self.caps.get_structure(0).get_name()[-4:]
        pipeline = Gst.parse_launch(
            f"appsrc name=in format=time max-bytes=0 ! avdec_{codec} max-threads=1 ! "
            "videoconvert dither=none ! video/x-raw,format=I420 ! filesink location=decoded.yuv")
        source = pipeline.get_by_name("in")
        source.props.caps = self.caps
        play(pipeline, lambda: push(source, self.frames))
        decoded = np.fromfile("decoded.yuv", np.uint8).reshape(-1, HEIGHT * 3 // 2, WIDTH)
        error = decoded[:, :HEIGHT].astype(float) - LUMA[:len(self.frames)]
        return 10 * np.log10(255 ** 2 / max(np.mean(error ** 2), 1e-6))


def push(source, buffers):
    for buffer in buffers:
        source.emit("push-buffer", buffer)
    source.emit("end-of-stream")


def camera_frames():
    for number, luma in enumerate(LUMA):
        frame = Gst.Buffer.new_wrapped(frame_bytes(luma))
        frame.duration = Gst.SECOND // RATE
        frame.pts = number * frame.duration
        yield frame


class BinTests:
    """For a subclass with `codec` and `lines`."""

    def setUp(self):
        self.stock, self.bin = f"x{self.codec}enc", f"clx{self.codec}bin"
        if Gst.ElementFactory.find(f"clx{self.codec}enc") is None:
            self.skipTest("the plugin is not built")

    def launch(self, line, element):
        encoder = f"{element} name=encoder bitrate=60 speed-preset=veryfast"
        if self.codec == "264":
            encoder += " threads=1"
        for word, text in (WORDS | {"ENC": encoder, "26x": self.codec}).items():
            line = line.replace(word, text)
        return Gst.parse_launch(line)

    def encode(self, line, element):
        pipeline = self.launch(line, element)
        coded = Coded()
        pipeline.get_by_name("encoder").srcpads[0].add_probe(Gst.PadProbeType.BUFFER, coded.record)
        camera = pipeline.get_by_name("camera")
        play(pipeline, lambda: camera and push(camera, camera_frames()))
        return coded

    def test_launch_lines_give_what_the_stock_element_gives(self):
        for line in LINES + self.lines:
            with self.subTest(line):
                stock, ours = (self.encode(line, element) for element in (self.stock, self.bin))
                self.assertEqual(ours.fields(), stock.fields())
                self.assertEqual(len(ours.frames), FRAMES)
                if "scenecut=0" in line:
                    self.assertEqual(ours.keyframes(), stock.keyframes())
                else:  # The two may differ on what is a cut, but not invent one.
                    self.assertEqual(ours.keyframes()[0], 0)
                    self.assertLessEqual(set(ours.keyframes()), {*stock.keyframes(), *CUTS})
                ratio = ours.kbit_rate() / stock.kbit_rate()
                gain = ours.psnr() - stock.psnr()
                if abs(ours.kbit_rate() - 60) < 6 and gain >= 0:
                    continue  # Right, however far the stock element is from the rate.
                if re.search("qual|quant|qp=|crf", line):  # A quality promises no size.
                    self.assertLess(abs(np.log(ratio)), 0.5)
                else:  # Five seconds are too few for either to settle on the rate.
                    miss, stock_miss = np.abs(np.log([ours.kbit_rate(), stock.kbit_rate()])
                                              - np.log(60))
                    self.assertLess(miss, stock_miss + (0.5 if "capacity=0" in line else 0.15))
                # Twice the bits are worth 3 to 6 dB. On so small a clip, chance is worth 0.5.
                self.assertGreater(gain - min(np.log2(ratio) * np.array([3, 6])), -0.6)

    def test_it_has_the_properties_of_the_stock_element(self):
        def describe(element, spec):
            choices = getattr(spec, "enum_class", None) or getattr(spec, "flags_class", None)
            values = choices and {
                int(value): getattr(value, "value_nick", None) or value.value_nicks
                for value in (getattr(choices, "__enum_values__", None)
                              or choices.__flags_values__).values()}
            default = element.get_property(spec.name)
            return (spec.value_type.fundamental, values, int(default) if choices else default,
                    getattr(spec, "minimum", None), getattr(spec, "maximum", None),
                    spec.flags & (GObject.ParamFlags.READWRITE | Gst.PARAM_MUTABLE_PLAYING))

        stock, ours = (Gst.ElementFactory.make(name, "same") for name in (self.stock, self.bin))
        for spec in stock.list_properties():
            with self.subTest(spec.name):
                self.assertEqual(describe(ours, ours.find_property(spec.name)),
                                 describe(stock, spec))
                if hasattr(spec, "maximum"):
                    ours.set_property(spec.name, spec.maximum)
                    self.assertEqual(ours.get_property(spec.name), spec.maximum)

    def test_formats_of_cameras_and_screens(self):
        names = {"264": ["high", "high-10", "high-4:2:2", "high-4:4:4"],
                 "265": ["main", "main-10", "main-422-10", "main-444"]}[self.codec]
        usual, deep, studio, full = names
        for layout, asked, profile in [
                ("BGRx", None, usual), ("RGB", None, usual), ("ARGB", full, full),
                ("YUY2", None, studio), ("UYVY", usual, usual), ("P010_10LE", None, deep),
                ("v210", None, studio), ("v210", usual, usual), ("GRAY8", None, usual)]:
            with self.subTest(layout=layout, asked=asked):
                caps = f'video/x-h26x,profile="{asked}" ! ' if asked else ""
                coded = self.encode(
                    f"FILE ! identity eos-after=9 ! videoconvert ! video/x-raw,format={layout} ! "
                    f"ENC bitrate=2000 ! {caps}fakesink", self.bin)
                self.assertEqual(coded.field("profile"), profile)
                self.assertGreater(coded.psnr(), 35)

    def test_audio_beside_it_in_default_queues_does_not_hang(self):
        self.encode("FILE ! ENC ! h26xparse ! matroskamux name=mux ! filesink location=input.mkv "
                    "SOUND ! mux.", self.stock)
        coded = self.encode(
            "filesrc location=input.mkv ! matroskademux name=in  mp4mux name=mux ! OUT "
            "in.video_0 ! queue ! avdec_h26x max-threads=1 ! ENC ! h26xparse ! mux. "
            "in.audio_0 ! queue ! audioconvert ! avenc_aac ! mux.", self.bin)
        self.assertEqual(len(coded.frames), FRAMES)

    def test_an_application_that_blocks_on_its_audio_does_not_hang(self):
        pipeline = self.launch(
            f"appsrc name=video block=true format=time caps={RAW} ! ENC ! h26xparse ! "
            "matroskamux name=mux ! OUT  appsrc name=audio block=true max-bytes=32000 format=time "
            "caps=audio/x-raw,format=S16LE,layout=interleaved,channels=1,rate=8000 ! mux.audio_0",
            self.bin)
        video, audio = pipeline.get_by_name("video"), pipeline.get_by_name("audio")

        def feed():
            for frame in camera_frames():
                sound = Gst.Buffer.new_wrapped(bytes(640))
                sound.pts, sound.duration = frame.pts, frame.duration
                video.emit("push-buffer", frame)
                audio.emit("push-buffer", sound)
            push(video, [])
            push(audio, [])

        play(pipeline, feed)

    def test_one_analysis_serves_every_bin_after_it(self):
        pipeline = self.launch(
            "FILE ! cllookahead ! tee name=rungs  rungs. ! queue ! ENC ! fakesink async=false "
            f"rungs. ! queue ! videoscale ! video/x-raw,width=64 ! {self.bin} name=small "
            "speed-preset=ultrafast ! fakesink async=false", self.bin)
        rungs = {name: Coded() for name in ("encoder", "small")}
        for name, coded in rungs.items():
            pipeline.get_by_name(name).srcpads[0].add_probe(Gst.PadProbeType.BUFFER, coded.record)
        play(pipeline)
        for name, coded in rungs.items():
            self.assertEqual(coded.keyframes(), [0, *CUTS])
            analysis = pipeline.get_by_name(name).get_by_name("cllookahead")
            self.assertIsNone(analysis.props.device_name)

    def test_transcodebin_takes_it_with_properties(self):
        self.encode("FILE ! ENC ! h26xparse ! matroskamux name=mux ! filesink location=input.mkv "
                    "SOUND ! mux.", self.stock)
        transcoder = Gst.ElementFactory.make("uritranscodebin")
        transcoder.props.source_uri = Path("input.mkv").resolve().as_uri()
        transcoder.props.dest_uri = Path("transcoded.mp4").resolve().as_uri()
        Gst.util_set_object_arg(
            transcoder, "profile", f"video/quicktime,variant=iso:{self.bin}|element-properties,"
            "speed-preset=3,bitrate=77:audio/mpeg,mpegversion=4")
        added = []
        transcoder.connect("deep-element-added", lambda _, parent, element: added.append(element))
        play(transcoder)
        self.assertIn(77, [element.props.bitrate for element in added
                           if element.__gtype__.name == f"GstClX{self.codec}Bin"])
        streams = subprocess.check_output(
            "ffprobe -v error -show_entries stream=codec_type,nb_frames -of csv transcoded.mp4",
            shell=True, text=True)
        self.assertIn(f"video,{FRAMES}", streams)
        self.assertIn("audio", streams)

    def encoder_in_encodebin(self, factory, preset):
        container = GstPbutils.EncodingContainerProfile.new(
            None, None, Gst.Caps.from_string("video/x-matroska"), None)
        video = GstPbutils.EncodingVideoProfile.new(
            Gst.Caps.from_string(f"video/x-h{self.codec}"), preset, None, 1)
        video.set_preset_name(factory)
        container.add_profile(video)
        pipeline = Gst.parse_launch(f"{FILE} ! identity name=in eos-after=20  "
                                    "encodebin name=bin ! filesink location=out")
        encodebin = pipeline.get_by_name("bin")
        encodebin.props.profile = container
        self.assertTrue(pipeline.get_by_name("in").link(encodebin))
        (encoder,) = (child for child in encodebin.children
                      if "Encoder" in child.get_metadata("klass"))
        coded = Coded()
        encoder.srcpads[0].add_probe(Gst.PadProbeType.BUFFER, coded.record)
        play(pipeline)
        self.assertGreater(coded.psnr(), 30)
        return encoder

    def test_a_saved_crf_gains_no_ceiling(self):
        for ceiling in "", "bitrate=2048":
            saved = Gst.parse_launch(f"{self.bin} tune=zerolatency crf=20 {ceiling}")
            self.assertTrue(saved.save_preset("Quality"))
            pipeline = self.launch("FILE ! identity eos-after=2 ! ENC ! OUT", self.bin)
            self.assertTrue(pipeline.get_by_name("encoder").load_preset("Quality"))
            self.assertTrue(saved.delete_preset("Quality"))
            play(pipeline)
            stream = Path("out").read_bytes()
            self.assertIn(b" crf=20.0", stream)
            self.assertEqual(re.findall(rb"vbv.maxrate=(\d+)", stream), [b"2048"] * bool(ceiling))

    def test_encodebin_takes_it_by_name_and_only_so(self):
        saved = Gst.ElementFactory.make(self.bin)
        saved.props.bitrate = 777
        self.assertTrue(saved.save_preset("Mine"))
        encoder = self.encoder_in_encodebin(self.bin, "Mine")
        self.assertEqual(encoder.get_factory().get_name(), self.bin)
        self.assertEqual(encoder.props.bitrate, 777)
        self.assertTrue(saved.delete_preset("Mine"))
        self.assertEqual(self.encoder_in_encodebin(None, None).get_factory().get_name(), self.stock)


class X264Test(BinTests, unittest.TestCase):
    codec, lines = "264", X264_LINES

    def test_it_has_the_presets_of_the_stock_element(self):
        names = Gst.ElementFactory.make(self.stock).get_preset_names()
        self.assertIn("Quality Low", names)
        self.assertCountEqual(Gst.ElementFactory.make(self.bin).get_preset_names(), names)
        for name in names:
            stock, ours = (Gst.ElementFactory.make(each, "same") for each in (self.stock, self.bin))
            self.assertTrue(stock.load_preset(name) and ours.load_preset(name))
            for spec in stock.list_properties():
                values = [each.get_property(spec.name) for each in (stock, ours)]
                self.assertEqual(*(int(v) if isinstance(v, int) else v for v in values), spec.name)
        self.assertEqual(self.encoder_in_encodebin(self.bin, "Quality Low").props.quantizer, 27)

    def test_each_property_reaches_libx264_as_from_the_stock_element(self):
        def options(element, properties):
            coded = self.encode(f"FILE ! identity eos-after=2 ! ENC {properties} ! fakesink",
                                element)
            stream = coded.frames[0].extract_dup(0, coded.frames[0].get_size())
            text = re.search(rb"options: ([^\0]*)", stream)[1].decode()
            return set(text.split()) - {"stitchable=1"}

        # With too short a window for a run of B-frames, so that libx264 is told everything.
        for properties in [
                "tune=zerolatency+fastdecode sliced-threads=false psy-tune=grain bframes=1",
                "speed-preset=None rc-lookahead=3 bframes=4 "
                "option-string=ref=5:keyint=9:crf=30:deblock=1,1",
                "rc-lookahead=4 option-string=ref=5:subme=7 ref=2 key-int-max=33 ip-factor=1.1 "
                "pb-factor=1.7 mb-tree=false b-adapt=false b-pyramid=true weightb=false",
                "rc-lookahead=0 pass=qual quantizer=30 vbv-buf-capacity=900 qp-min=3 qp-max=40 "
                "qp-step=9 noise-reduction=50 me=esa subme=5 analyse=i8x8+b8x8 dct8x8=false "
                "trellis=true cabac=false interlaced=true frame-packing=top-bottom",
                "speed-preset=slow pass=pass1 multipass-cache-file=other"]:
            with self.subTest(properties):
                self.assertEqual(options(self.bin, properties), options(self.stock, properties))

    def test_the_caps_overrule_the_options_that_describe_the_picture(self):
        def description(element):
            self.encode("FILE ! identity eos-after=2 ! ENC "
                        "option-string=colormatrix=bt709:fullrange=on:sar=4/3 ! OUT", element)
            return subprocess.check_output(
                "ffprobe -v error -show_entries stream=color_space,color_range,sample_aspect_ratio "
                "-of csv out", shell=True, text=True)

        self.assertEqual(description(self.bin), description(self.stock))

    def test_the_name_of_the_statistics_file_is_taken_as_it_is(self):
        for number in 1, 2:
            self.encode(f'FILE ! ENC pass=pass{number} multipass-cache-file="a:ref=9" ! OUT',
                        self.bin)
        self.assertTrue(Path("a:ref=9").exists())


class X265Test(BinTests, unittest.TestCase):
    codec, lines = "265", X265_LINES


if __name__ == "__main__":
    unittest.main()
