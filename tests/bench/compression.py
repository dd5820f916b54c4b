#!/usr/bin/env python3
"""BD-rate and CPU time of clx264enc and of x264's own deep lookahead, against stock x264.

Each cell is the BD-rate in PSNR-Y / in SSIM, then the encoder's CPU time as a ratio.
"""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import mean
from typing import Callable, Sequence

import numpy

import encoding
from encoding import CRFS, Clip, Point

CLIP_SETS = {
    "main": (
        Clip("tears_of_steel_battle.webm", 800, 332, 600),
        Clip("croatia_1080p.mp4", 960, 540),
        Clip("carpark_static.mp4", 768, 432, 300),
        Clip("arena_dark_1080p50.mov", 960, 540),
        Clip("parkour_994p.mp4", 884, 496),
        Clip("butterfly_720p.mp4", 640, 360),
        Clip("sintel_cave_4k.ts", 1024, 436),
        Clip("rooftop_portrait_10bit.mp4", 360, 640),
    ),
    # Nothing was fitted to these.
    "check": (
        Clip("balance_portrait_60fps.mp4", 544, 960),
        Clip("nasa_webb_dissolve.mp4", 480, 270),
        Clip("screen_blender_1080p.mp4", 960, 540),
    ),
}


@dataclass(frozen=True)
class Contender:
    title: str
    lookahead: str
    encoder_at: Callable[[int], str]


def ours_at(crf: int) -> str:
    return f"clx264enc crf={crf}"


def deep_x264_at(crf: int) -> str:
    return encoding.stock_at(crf) + " option-string=rc-lookahead=100:bframes=8:b-adapt=2:mbtree=1"


STOCK = Contender("x264", "identity", encoding.stock_at)
CONTENDERS = (
    Contender("`depth=100 bframes=8`", encoding.DEEP_LOOKAHEAD, ours_at),
    Contender("Default settings", encoding.DEFAULT_LOOKAHEAD, ours_at),
    Contender("x264's own deep lookahead", "identity", deep_x264_at),
)


@dataclass(frozen=True)
class Curve:
    points: Sequence[Point]
    seconds: float


@dataclass(frozen=True)
class Score:
    psnr_rate: float
    ssim_rate: float
    time_ratio: float
    psnr_gain: float  # In dB, at the same CRF.
    ssim_gain: float

    def __str__(self) -> str:
        return f"{self.psnr_rate:+.1f} / {self.ssim_rate:+.1f}%, {self.time_ratio:.2f}"


def encode(build: Path, raw: Path, contender: Contender, preset: str) -> Curve:
    streams = [raw.with_name(f"{raw.stem}-{crf}.h264") for crf in CRFS]
    line = encoding.source(raw, contender.lookahead)
    for crf, stream in zip(CRFS, streams):
        encoder = f"{contender.encoder_at(crf)} speed-preset={preset}"
        line += encoding.branch("frames", encoder, stream)
    seconds = encoding.launch(build, line, streams)
    return Curve(encoding.measure_all(streams, raw), seconds)


def score(stock: Curve, curve: Curve) -> Score:
    pairs = list(zip(stock.points, curve.points))
    return Score(
        encoding.bd_rate(stock.points, curve.points, "psnr"),
        encoding.bd_rate(stock.points, curve.points, "ssim"),
        curve.seconds / stock.seconds,
        mean(test.psnr - anchor.psnr for anchor, test in pairs),
        mean(test.ssim - anchor.ssim for anchor, test in pairs),
    )


def compare(build: Path, raw: Path, preset: str) -> list[Score]:
    stock = encode(build, raw, STOCK, preset)
    return [score(stock, encode(build, raw, contender, preset)) for contender in CONTENDERS]


def print_table(names: Sequence[str], rows: Sequence[Sequence[Score]], preset: str) -> None:
    encoding.print_header(preset, *(contender.title for contender in CONTENDERS))
    for name, row in zip(names, rows):
        encoding.print_row(name, *map(str, row))
    means = [Score(*numpy.mean([astuple(each) for each in column], 0)) for column in zip(*rows)]
    encoding.print_row("**Mean**", *(f"**{each}**" for each in means))
    encoding.print_row("Quality at the same CRF",
                       *(f"{each.psnr_gain:+.2f} / {each.ssim_gain:+.2f} dB" for each in means))


def main() -> None:
    parser = encoding.argument_parser(__doc__)
    parser.add_argument("--set", choices=CLIP_SETS, default="main", help="which clips")
    parser.add_argument("--presets", nargs="+", default=["superfast", "veryfast", "medium"])
    arguments = parser.parse_args()
    clips = CLIP_SETS[arguments.set]
    at_once = max(1, (os.cpu_count() or 1) // len(CRFS))  # A core for each encoder.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(at_once) as pool:
        raws = list(pool.map(lambda clip: encoding.decode(clip, arguments.clips, Path(scratch)),
                             clips))
        for preset in arguments.presets:
            rows = list(pool.map(lambda raw: compare(arguments.build, raw, preset), raws))
            print_table([clip.name for clip in clips], rows, preset)


if __name__ == "__main__":
    main()
