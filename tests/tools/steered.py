"""Encodes video with clratecontrol and with the encoder alone, and decodes the files."""

import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from support import decibels

# Above this, pictures look alike, and black would score anything.
FLAWLESS = 48


@dataclass(frozen=True)
class Encoder:
    element: str
    parser: str
    muxers: tuple
    constant: str = "bitrate={kbits}"  # Its own settings for a bitrate, and for a CRF.
    quality: str = ""
    on_link: str = ""  # What it needs beside the bitrate to fit a link.

    @property
    def name(self):
        return self.element.split()[0]


H264 = "h264parse", ("mp4mux", "matroskamux", "mpegtsmux")
H265 = "h265parse", ("mp4mux", "matroskamux", "mpegtsmux")
WEBM = "identity", ("matroskamux", "webmmux")
X264_CRF = "pass=qual quantizer={crf} vbv-buf-capacity=0"
VPX_RATE = ("end-usage=cbr buffer-size=1000 buffer-initial-size=500 buffer-optimal-size=600 "
            "lag-in-frames=0 target-bitrate={kbits}000")
ENCODERS = {
    "x264": Encoder("x264enc speed-preset=veryfast threads=1", *H264, quality=X264_CRF),
    "x264-live": Encoder("x264enc speed-preset=veryfast threads=1 tune=zerolatency", *H264,
                         quality=X264_CRF),
    "x265": Encoder("x265enc speed-preset=ultrafast key-int-max=50 option-string=pools=none", *H265,
                    quality="option-string=pools=none:crf={crf}",
                    on_link="option-string=pools=none:vbv-maxrate={kbits}:vbv-bufsize={buffer}"),
    "clx264": Encoder("clx264enc speed-preset=veryfast threads=1", *H264, quality="crf={crf}"),
    "clx265": Encoder("clx265enc speed-preset=ultrafast threads=1", *H265, quality="crf={crf}"),
    "vp8": Encoder("vp8enc deadline=1 cpu-used=-6 threads=1", *WEBM, VPX_RATE),
    "vp9": Encoder("vp9enc deadline=1 cpu-used=8 threads=1", *WEBM, VPX_RATE),
    "av1": Encoder("av1enc usage-profile=realtime cpu-used=9 threads=1", "av1parse",
                   ("mp4mux", "matroskamux"),
                   "end-usage=cbr max-quantizer=63 buf-sz=1000 buf-initial-sz=500 "
                   "buf-optimal-sz=600 target-bitrate={kbits}"),
    "openh264": Encoder("openh264enc multi-thread=1", *H264,
                        "rate-control=bitrate bitrate={kbits}000"),
}


@dataclass
class Outcome:
    rate: float  # Frames a second.
    errors: np.ndarray  # Each frame's mean square in luma and chroma.
    bits: np.ndarray  # In coding order.
    log: str

    @property
    def kbits(self):
        return self.bits.mean() * self.rate / 1000

    @property
    def psnr(self):
        """Over all samples."""
        return min(decibels(self.errors.mean(axis=0) @ [2 / 3, 1 / 3]), FLAWLESS)

    @property
    def worst_second(self):
        """Of the luma or the chroma, whichever is worse."""
        frames = max(round(self.rate), 1)
        means = [np.convolve(plane, np.ones(frames) / frames, "valid") for plane in self.errors.T]
        return min(decibels(np.max(means)), FLAWLESS)


def needed_buffer(outcomes, kbits):
    """The longest that a bit waits for a link of this rate, in seconds."""
    backlog = longest = 0
    for bits in np.sum([outcome.bits for outcome in outcomes], axis=0):
        backlog = max(backlog - 1 / outcomes[0].rate, 0) + bits / kbits / 1000
        longest = max(longest, backlog)
    return longest


@dataclass
class Bench:
    encoder: Encoder
    size: tuple = (160, 96)
    rate: int = 25
    muxer: str = "matroskamux"
    plan: str = ""  # The properties of cllookahead.

    def encode(self, videos, element):
        """One outcome a video, from one pipeline."""
        width, height = self.size
        with tempfile.TemporaryDirectory() as folder:
            def run(line):
                done = subprocess.run(shlex.split(line), cwd=folder, capture_output=True,
                                      timeout=300)
                assert done.returncode == 0, f"{line}\n{done.stderr.decode()}"
                return done

            line = "gst-launch-1.0"
            for n, video in enumerate(videos):
                video.tofile(Path(folder, f"{n}.yuv"))
                line += (f" filesrc location={n}.yuv ! rawvideoparse width={width} height={height} "
                         f"framerate={self.rate}/1 ! {element} ! {self.encoder.parser} ! "
                         f"{self.muxer} ! filesink location={n}.out")
            done = run(line)
            outcomes = []
            for n, video in enumerate(videos):
                shown = run(f"ffmpeg -v error -xerror -threads 1 -i {n}.out -map v -c copy "
                            "-f framecrc sizes -y -fps_mode passthrough -f rawvideo -")
                assert not shown.stderr, f"{line}\n{shown.stderr.decode()}"
                decoded = np.frombuffer(shown.stdout, np.uint8).reshape(-1, video.shape[1])
                assert len(decoded) == len(video), f"{line}\n{len(decoded)} of {len(video)} frames"
                squares = (decoded.astype(np.float32) - video) ** 2
                errors = [each.mean(axis=1) for each in np.split(squares, [width * height], axis=1)]
                sizes = np.loadtxt(Path(folder, "sizes"), delimiter=",", usecols=4)
                outcomes.append(Outcome(self.rate, np.transpose(errors), 8 * sizes,
                                        (done.stdout + done.stderr).decode()))
            return outcomes

    @property
    def lookahead(self):
        return f"cllookahead backend=cpu threads=1 {self.plan} ! "

    def steered(self, videos, settings):
        return self.encode(videos, f"{self.lookahead}clratecontrol {settings} "
                                   f"'encoder={self.encoder.element}'")

    def alone(self, video, settings):
        plan = self.lookahead if self.encoder.name.startswith("cl") else ""
        return self.encode([video], f"{plan}{self.encoder.element} {settings}")[0]

    def at_rate(self, video, kbits):
        return self.alone(video, self.encoder.constant.format(kbits=max(round(kbits), 2)))

    def at_size(self, video, kbits):
        """The encoder alone, with its setting corrected once for the size that it made."""
        first = self.at_rate(video, kbits)
        factor = np.clip(kbits / first.kbits, 0.25, 4)
        return first if abs(factor - 1) < 0.05 else self.at_rate(video, kbits * factor)

    def at_share(self, video, kbits):
        """As one channel of an equal split."""
        settings = f"{self.encoder.constant} {self.encoder.on_link}"
        return self.alone(video, settings.format(kbits=kbits, buffer=round(0.6 * kbits)))

    def at_crf(self, video, crf):
        return self.alone(video, self.encoder.quality.format(crf=crf))
