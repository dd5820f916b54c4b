"""What the compression benchmarks share: running encoders, and measuring what they wrote."""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import numpy

CRFS = (21, 26, 31, 36)
DEEP_LOOKAHEAD = "cllookahead force-key-units=false depth=100 bframes=8"
DEFAULT_LOOKAHEAD = "cllookahead force-key-units=false"

# x264enc with the x264 program's defaults, which clx264enc has too.
STOCK = "x264enc key-int-max=250 aud=false"
# x265enc turns psy-rd off, which the x265 program and clx265enc have on. The two kilobytes of
# settings would count on a short clip. This has one thread, and ends inside its option string.
STOCK_X265 = "x265enc log-level=none option-string=pools=none:frame-threads=1:info=0:psy-rd=2"


@dataclass(frozen=True)
class Clip:
    file: str
    width: int
    height: int
    frames: int | None = None

    @property
    def name(self) -> str:
        return self.file.split("_")[0]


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


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("clips", type=Path, help="folder of the clips")
    parser.add_argument("--build", type=Path, default=Path("build"), help="build folder")
    return parser


def run(command: Sequence[str | Path], **environment: str) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        command, env=os.environ | environment, stdin=subprocess.DEVNULL, capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed: {result.stderr}")
    return result


def decode(clip: Clip, folder: Path, scratch: Path) -> Path:
    """Writes the clip as 8-bit 4:2:0 at its benchmark size."""
    raw = scratch / f"{clip.name}.y4m"
    limit = ["-frames:v", str(clip.frames)] if clip.frames else []
    # With the colour range, the header can pass the 80 bytes that y4mdec reads.
    filters = f"scale={clip.width}:{clip.height},format=yuv420p,setsar=1,setparams=range=unknown"
    run(["ffmpeg", "-y", "-i", folder / clip.file, "-an", "-fps_mode", "passthrough", *limit,
         "-vf", filters, raw])
    return raw


def stock_at(crf: int) -> str:
    return f"{STOCK} pass=qual quantizer={crf} vbv-buf-capacity=0"


def source(raw: Path, lookahead: str) -> str:
    """The start of a launch line, up to a tee named "frames"."""
    return f'filesrc location="{raw}" blocksize=1000000 ! y4mdec ! {lookahead} ! tee name=frames '


def branch(tee: str, encoder: str, stream: Path) -> str:
    """An encoder on a thread of its own, named after the file that it writes: .h264 or .h265."""
    return (f"{tee}. ! queue ! {encoder} name={stream.stem} ! video/x-{stream.suffix[1:]},"
            f'stream-format=byte-stream ! filesink async=false location="{stream}" ')


def launch(build: Path, line: str, timed: Sequence[Path] = ()) -> float:
    """Runs a pipeline, and returns the CPU seconds of the encoders that write `timed`."""
    result = run([build / "tools/bench/encoder-time", line, *(stream.stem for stream in timed)],
                 GST_PLUGIN_PATH=str(build / "gst"))
    return sum(float(row.split()[1]) for row in result.stdout.splitlines())


def measure(stream: Path, raw: Path) -> Point:
    """Decodes the stream and compares it with its source, frame by frame."""
    luma = "extractplanes=y,settb=1,setpts=N,split"
    graph = f"[0]{luma}[a][b];[1]{luma}[c][d];[a][c]psnr;[b][d]ssim"
    log = run(["ffmpeg", "-v", "verbose", "-xerror", "-threads", "1", "-i", stream, "-i", raw,
               "-filter_complex_threads", "1", "-lavfi", graph, "-f", "null", "-"]).stderr
    decoded, wanted = re.findall(r"(\d+) frames decoded", log)
    if decoded != wanted:
        sys.exit(f"{stream.name} has {decoded} frames instead of {wanted}")
    (psnr,) = re.findall(r"PSNR y:(\S+)", log)
    (ssim,) = re.findall(r"SSIM Y:\S+ \((\S+)\)", log)
    return Point(stream.stat().st_size, float(psnr), float(ssim))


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
    anchor_size, test_size = (
        numpy.polyval(numpy.polyfit(quality, numpy.log([point.size for point in curve]), 3), shared)
        for quality, curve in zip(qualities, (anchor, test))
    )
    return float(100 * numpy.expm1(numpy.mean(test_size - anchor_size)))


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
