"""Encodes an excerpt through a bin with trial constants, and scores it against the stock one."""

import json
import subprocess
import sys
import threading
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy

from tools.common import lines
from tools.common.coded import Video
from tools.common.lines import Line

SINK = "appsink sync=false async=false wait-on-eos=false name"
MARGIN_DB = 0.3


@dataclass(frozen=True)
class Result:
    setting: int
    size: float  # In bytes, as is the next.
    largest_frame: float
    psnr: float  # In dB, as are the next three.
    ssim: float
    ripple: float  # The mean step in PSNR from frame to frame.
    keyframe_drop: float  # The mean fall in PSNR at the keyframes that are due.
    lowest_fill: float


@dataclass(frozen=True)
class Case:
    line: Line
    video: Video
    key_int_max: int


class Trials:
    """Each thread that uses it gets a process of its own."""

    def __init__(self, build: Path, cache: Path, constants: dict[str, float]) -> None:
        self.program = build / "tools/fit/tuning-trial"
        self.cache = cache
        self.constants = constants
        self.local = threading.local()

    def encode(self, case: Case, setting: int, constants: dict[str, float] | None) -> Result:
        """With the stock element if there are no constants."""
        if not hasattr(self.local, "process"):
            self.local.process = subprocess.Popen(self.program, stdin=subprocess.PIPE,
                                                  stdout=subprocess.PIPE, text=True)
        line, process = case.line, self.local.process
        encoder = line.encoder(setting, stock=constants is None)
        if constants:
            # With these set, the bin analyses also where it would leave that to the library.
            encoder += " cllookahead::backend=cpu cllookahead::threads=1"
        launch = (f"{line.reader(case.video.raw)} ! tee name=frames ! {SINK}=raw "
                  f"frames. ! {encoder} key-int-max={case.key_int_max} "
                  f"! video/x-{line.media},stream-format=byte-stream ! tee name=stream "
                  f"! {SINK}=coded stream. ! avdec_{line.media} max-threads=1 ! {SINK}=decoded")
        print(*(constants or self.constants).values(), f"\n{launch}", file=process.stdin,
              flush=True)
        sizes, errors, ssims, keyframes = (
            numpy.array(process.stdout.readline().split(), float) for _ in range(4))
        if len(errors) != case.video.frames:
            sys.exit(f"{len(errors)} of {case.video.frames} frames came out of: {launch}")

        # Above 50 dB, nobody sees a change.
        steps = numpy.diff(numpy.minimum(10 * numpy.log10(255 ** 2 / (errors + 1e-3)), 50))
        at = numpy.flatnonzero(keyframes)
        due = at[1:][numpy.diff(at) == case.key_int_max]
        return Result(
            setting, sizes.sum(), sizes.max(), 10 * numpy.log10(255 ** 2 / (errors.mean() + 1e-3)),
            -10 * numpy.log10(1 + 1e-6 - ssims.mean()), abs(steps).mean(),
            -steps[due - 1].mean() if len(due) else 0,
            lines.lowest_fill(sizes.tolist(), setting, line.buffer_seconds, case.video.rate)
            if line.buffer_seconds else 1)

    def stock(self, case: Case) -> list[Result]:
        """At four settings, from fine to coarse."""
        kept = self.cache / f"{case.video.raw.stem}-{case.line.name}-{case.key_int_max}.json"
        if not kept.exists():
            settings = list(lines.CRFS)
            if case.line.control != "crf":
                reference = self.stock(Case(case.line.rate_reference, case.video, case.key_int_max))
                settings = [lines.kbit_rate(each.size, case.video.seconds) for each in reference]
            partial = kept.with_suffix(f".{threading.get_ident()}")
            partial.write_text(json.dumps([asdict(self.encode(case, setting, None))
                                           for setting in settings]))
            partial.rename(kept)
        return [Result(**each) for each in json.loads(kept.read_text())]


def extra_size(ours: Result, curve: list[Result], metric: str) -> float:
    """The share by which it is larger than the stock element's stream of the same quality."""
    qualities, sizes = numpy.array(sorted((getattr(each, metric), numpy.log(each.size))
                                          for each in curve)).T
    slope = numpy.clip((sizes[-1] - sizes[0]) / (qualities[-1] - qualities[0] + 1e-6), 0.04, 0.5)
    quality = getattr(ours, metric)
    inside = numpy.clip(quality, qualities[0], qualities[-1])
    stock_size = numpy.interp(inside, qualities, sizes) + slope * (quality - inside)
    # Far from the stock element's curve, the figure means little.
    return float(numpy.expm1(numpy.clip(numpy.log(ours.size) - stock_size, -0.7, 0.5)))


def excess_rate(case: Case, ours: Result, stock: Result) -> float:
    """The share by which it is above the bitrate, less up to 2% that stock takes too."""
    if case.line.control == "crf":
        return 0
    target = ours.setting * 125 * case.video.seconds
    return ours.size / min(max(stock.size, target), 1.02 * target) - 1


def psnr_within_rate(case: Case, stock: Result, curve: list[Result]) -> float:
    """The stock element's, less what it has bought with bits above the bitrate."""
    if case.line.control == "crf":
        return stock.psnr
    sizes, qualities = numpy.array(sorted((numpy.log(each.size), each.psnr) for each in curve)).T
    slope = numpy.clip((qualities[-1] - qualities[0]) / (sizes[-1] - sizes[0] + 1e-6), 2, 25)
    excess = numpy.log(stock.size / (stock.setting * 125 * case.video.seconds))
    return float(stock.psnr - slope * max(excess, 0))


def loss(case: Case, ours: Result, curve: list[Result]) -> float:
    """The extra size, and a price in the same unit for each way of being worse than stock."""
    stock = next(each for each in curve if each.setting == ours.setting)
    gain = ours.psnr - psnr_within_rate(case, stock, curve)
    total = 0.0
    for metric, weight in ("psnr", 0.45), ("ssim", 0.55):
        extra = extra_size(ours, curve, metric)
        total += weight * (extra + 2.5 * max(extra + 0.02, 0))
    if case.line.control == "crf":
        total += 0.3 * max(numpy.log(ours.size / stock.size), 0)
    else:  # A margin in quality keeps other footage from falling below stock.
        total += 0.3 * numpy.clip(MARGIN_DB - gain, 0, 3)
    return float(total + 0.4 * numpy.clip(-gain, 0, 3)
                 + 3 * max(excess_rate(case, ours, stock), 0)
                 + 5 * max(min(stock.lowest_fill, 0.05) - ours.lowest_fill, 0)
                 + 0.1 * max(ours.ripple - stock.ripple - 0.2, 0)
                 + 0.05 * max(numpy.log(ours.largest_frame / stock.largest_frame / 1.6), 0)
                 + 0.015 * numpy.clip(ours.keyframe_drop - max(stock.keyframe_drop, 0), 0, 6))
