"""What the compression benchmarks share: running encoders, and measuring what they wrote."""

import json
import os
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import numpy
from scipy.interpolate import PchipInterpolator

from tools.common.script import run

CRFS = (21, 26, 31, 36)
DEEP_LOOKAHEAD = "cllookahead force-key-units=false depth=100 bframes=8"
DEFAULT_LOOKAHEAD = "cllookahead force-key-units=false"

# x264enc with the x264 program's defaults, which clx264enc has too.
STOCK = "x264enc key-int-max=250 aud=false"
# x265enc turns psy-rd off, which the x265 program and clx265enc have on. The two kilobytes of
# settings would count on a short clip. This has one thread, and ends inside its option string.
STOCK_X265 = "x265enc log-level=none option-string=pools=none:frame-threads=1:info=0:psy-rd=2"

# FFmpeg's filters that give the luma, timed by frame number so that two videos pair up.
LUMA = "extractplanes=y,settb=1,setpts=N"


@dataclass(frozen=True)
class Point:
    """One encode. The qualities are of the luma, in dB."""

    size: int
    psnr: float
    ssim: float
    vmaf: float = 0


@dataclass(frozen=True)
class Packet:
    size: int
    keyframe: bool


def stock_at(crf: int) -> str:
    return f"{STOCK} pass=qual quantizer={crf} vbv-buf-capacity=0"


def reader(raw: Path, block_bytes: int = 1_000_000) -> str:
    return f'filesrc location="{raw}" blocksize={block_bytes} ! y4mdec'


def source(raw: Path, lookahead: str) -> str:
    """The start of a launch line, up to a tee named "frames"."""
    return f"{reader(raw)} ! {lookahead} ! tee name=frames "


def branch(tee: str, encoder: str, stream: Path) -> str:
    """An encoder on a thread of its own, named after the file that it writes: .h264 or .h265."""
    return (f"{tee}. ! queue ! {encoder} name={stream.stem} ! video/x-{stream.suffix[1:]},"
            f'stream-format=byte-stream ! filesink async=false location="{stream}" ')


def launch(build: Path, line: str) -> None:
    """Runs a pipeline. A warning ends the script, since it may mean another back end."""
    result = run(["gst-launch-1.0", *shlex.split(line)], GST_PLUGIN_PATH=str(build / "gst"),
                 LANGUAGE="C")
    if warning := re.search("^WARNING: .*", result.stdout + result.stderr, re.MULTILINE):
        sys.exit(warning[0])


def measure(stream: Path, raw: Path) -> Point:
    """Decodes the stream and compares it with its source, frame by frame."""
    graph = f"[0]{LUMA},split[a][b];[1]{LUMA},split[c][d];[a][c]psnr;[b][d]ssim"
    log = run(["ffmpeg", "-v", "verbose", "-xerror", "-threads", "1", "-i", stream, "-i", raw,
               "-filter_complex_threads", "1", "-lavfi", graph, "-f", "null", "-"]).stderr
    decoded, wanted = re.findall(r"(\d+) frames decoded", log)
    if decoded != wanted:
        sys.exit(f"{stream.name} has {decoded} frames instead of {wanted}")
    (psnr,) = re.findall(r"PSNR y:(\S+)", log)
    (ssim,) = re.findall(r"SSIM Y:\S+ \((\S+)\)", log)
    return Point(stream.stat().st_size, float(psnr), float(ssim))


def frame_errors(psnr_stats: str) -> list[float]:
    """The luma's mean squared error in each frame, from the statistics of FFmpeg's psnr filter."""
    return [float(error) for error in re.findall(r"mse_y:(\S+)", psnr_stats)]


def measure_all(streams: Sequence[Path], raw: Path) -> list[Point]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda stream: measure(stream, raw), streams))


def packets(stream: Path) -> list[Packet]:
    """The frames of a stream, in coding order."""
    listing = run(["ffprobe", "-show_entries", "packet=size,flags", "-of", "json", stream]).stdout
    return [Packet(int(packet["size"]), "K" in packet["flags"])
            for packet in json.loads(listing)["packets"]]


def bd_rate(anchor: Sequence[Point], test: Sequence[Point], metric: str) -> float:
    """Bjøntegaard's mean difference in size at equal quality, in percent."""
    qualities = [[getattr(point, metric) for point in curve] for curve in (anchor, test)]
    shared = numpy.linspace(numpy.min(qualities, 1).max(), numpy.max(qualities, 1).min(), 200)
    # Piecewise, as one cubic through the points of a screen recording can swing far from them.
    curves = (numpy.array(sorted(zip(quality, numpy.log([point.size for point in curve])))).T
              for quality, curve in zip(qualities, (anchor, test)))
    anchor_size, test_size = (
        PchipInterpolator(quality + 1e-9 * numpy.arange(len(quality)), size)(shared)
        for quality, size in curves)
    return float(100 * numpy.expm1(numpy.mean(test_size - anchor_size)))
