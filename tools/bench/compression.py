"""BD-rate and CPU time of clx264enc or clx265enc, against the stock encoder and against its best.

A cell has the BD-rate in PSNR-Y / SSIM / VMAF-NEG, the last only with a `vmaf` on the path. Then
comes the CPU time as a ratio: of the encoder alone, and with an analysis on the CPU.
"""

import json
import shutil
import tempfile
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any, Callable, Sequence

import numpy

from tools.common import encoding, excerpts, script
from tools.common.encoding import CRFS, Point

ON_THE_CPU = " backend=cpu threads=1"
# It must not divide a cycle of B-frames, or it scores only the best frames or only the worst.
VMAF_STEP = 11
METRICS = ("psnr", "ssim", "vmaf") if shutil.which("vmaf") else ("psnr", "ssim")


@dataclass(frozen=True)
class Contender:
    lookahead: str
    encoder_at: Callable[[int], str]


@dataclass(frozen=True)
class Codec:
    media: str
    presets: Sequence[str]
    ours_at: Callable[[int], str]
    stock_at: Callable[[int], str]  # Ends inside its option string.
    best_options: str


CODECS = {
    "x264": Codec("h264", ("veryfast", "medium"),
                  lambda crf: f"clx264enc threads=1 crf={crf}",
                  lambda crf: f"{encoding.stock_at(crf)} threads=1 option-string=keyint=250",
                  ":qcomp=0.42:ipratio=1.8:rc-lookahead=100:bframes=8:b-adapt=2:mbtree=1"),
    # x265 allows no lower qcomp.
    "x265": Codec("h265", ("fast", "medium"),
                  lambda crf: f"clx265enc threads=1 crf={crf} option-string=info=0",
                  lambda crf: f"{encoding.STOCK_X265}:crf={crf}",
                  ":qcomp=0.5:rc-lookahead=100:bframes=8:b-adapt=2"),
}


@dataclass(frozen=True)
class Curve:
    points: Sequence[Point]
    encoder_seconds: float  # CPU time of one encode, as is the next.
    analysis_seconds: float


@dataclass(frozen=True)
class Score:
    rates: Sequence[float]  # By METRICS.
    encoder_time: float
    whole_time: float
    psnr_gain: float  # In dB, at the same CRF.

    @staticmethod
    def of(anchor: Curve, curve: Curve) -> "Score":
        gains = [ours.psnr - peer.psnr for peer, ours in zip(anchor.points, curve.points)]
        return Score([encoding.bd_rate(anchor.points, curve.points, name) for name in METRICS],
                     curve.encoder_seconds / anchor.encoder_seconds,
                     (curve.encoder_seconds + curve.analysis_seconds) / anchor.encoder_seconds,
                     float(numpy.mean(gains)))

    @staticmethod
    def across(scores: Sequence["Score"], summary: Callable[..., Any]) -> "Score":
        rates, encoder_time, whole_time, gain = (
            summary(column, axis=0).tolist() for column in zip(*map(astuple, scores)))
        return Score(rates, encoder_time, whole_time, gain)

    def __str__(self) -> str:
        rates = " / ".join(f"{rate:+.1f}" for rate in self.rates)
        return f"{rates}%, {self.encoder_time:.2f} / {self.whole_time:.2f}"


def cpu_seconds(build: Path, line: str) -> float:
    """Of the whole process, since libx265 codes on threads of its own."""
    before = script.child_cpu_seconds()
    encoding.launch(build, line)
    return script.child_cpu_seconds() - before


def vmaf_neg(stream: Path, raw: Path) -> float:
    decoded, report = stream.with_suffix(".y4m"), stream.with_suffix(".json")
    script.run(["ffmpeg", "-y", "-threads", "1", "-i", stream, "-fps_mode", "passthrough",
                decoded])
    script.run(["vmaf", "-r", raw, "-d", decoded, "-m", "version=vmaf_v0.6.1neg", "--json",
                "--subsample", str(VMAF_STEP), "-o", report])
    return float(json.loads(report.read_text())["pooled_metrics"]["vmaf"]["mean"])


def encode(build: Path, raw: Path, codec: Codec, contender: Contender, preset: str) -> Curve:
    streams = [raw.with_name(f"crf{crf}.{codec.media}") for crf in CRFS]
    source = encoding.source(raw, contender.lookahead)
    encoders = "".join(
        encoding.branch("frames", f"{contender.encoder_at(crf)} speed-preset={preset}", stream)
        for crf, stream in zip(CRFS, streams))
    reading = cpu_seconds(build, encoding.source(raw, "identity") + "! fakesink")
    analysing = cpu_seconds(build, source + "! fakesink")
    whole = cpu_seconds(build, source + encoders)
    points = encoding.measure_all(streams, raw)
    if "vmaf" in METRICS:
        points = [replace(each, vmaf=vmaf_neg(stream, raw))
                  for each, stream in zip(points, streams)]
    return Curve(points, (whole - analysing) / len(CRFS), analysing - reading)


def print_table(title: str, names: Sequence[str], columns: dict[str, list[Score]]) -> None:
    script.print_header(title, *columns)
    for name, row in zip(names, zip(*columns.values())):
        script.print_row(name, *map(str, row))
    means = [Score.across(column, numpy.mean) for column in columns.values()]
    script.print_row("**Mean**", *(f"**{each}**" for each in means))
    script.print_row("Worst", *(str(Score.across(each, numpy.max)) for each in columns.values()))
    gains = ([score.psnr_gain for score in column] for column in columns.values())
    script.print_row("PSNR-Y at the same CRF", *(
      f"{numpy.mean(each):+.1f} dB ({min(each):+.1f} to {max(each):+.1f})" for each in gains))


def main() -> None:
    parser = script.argument_parser(__doc__)
    parser.add_argument("--set", choices=excerpts.SETS, default="fit",
                        help="the clips that constants are fitted to, or those kept to check")
    parser.add_argument("--codec", choices=CODECS, default="x264")
    parser.add_argument("--presets", nargs="+")
    parser.add_argument("--frames", type=int, default=250, help="the most of each clip")
    parser.add_argument("--columns", nargs="+", choices=("deep", "default", "best"),
                        default=("deep", "default", "best"))
    parser.add_argument("--excerpts", nargs="+", help="only these of the set")
    parser.add_argument("--properties", default="", help="more properties for cllookahead")
    arguments = parser.parse_args()
    analysis = f"{ON_THE_CPU} {arguments.properties}"
    codec = CODECS[arguments.codec]
    stock = Contender("identity", codec.stock_at)
    best = Contender("identity", lambda crf: codec.stock_at(crf) + codec.best_options)
    deep = Contender(encoding.DEEP_LOOKAHEAD + analysis, codec.ours_at)
    default = Contender(encoding.DEFAULT_LOOKAHEAD + analysis, codec.ours_at)
    columns = {"deep": ("`depth=100 bframes=8`", stock, deep),
               "default": ("Default settings", stock, default),
               "best": ("`depth=100 bframes=8`, against the peer's best", best, deep)}
    chosen = [columns[name] for name in arguments.columns]
    clips = [replace(clip, frames=min(clip.frames, arguments.frames))
             for clip in excerpts.SETS[arguments.set]
             if not arguments.excerpts or clip.name in arguments.excerpts]

    encoding.launch(arguments.build, "fakesrc num-buffers=1 ! fakesink")  # Makes the registry.
    with tempfile.TemporaryDirectory() as scratch:
        raws = [excerpts.decode(clip, arguments.clips, Path(scratch)) for clip in clips]
        for preset in arguments.presets or codec.presets:
            scores: dict[str, list[Score]] = {title: [] for title, _, _ in chosen}
            for raw in raws:
                curves = {each: encode(arguments.build, raw, codec, each, preset)
                          for each in {each for _, *pair in chosen for each in pair}}
                for title, anchor, ours in chosen:
                    scores[title].append(Score.of(curves[anchor], curves[ours]))
            print_table(f"{arguments.codec} {preset}", [clip.name for clip in clips], scores)


if __name__ == "__main__":
    main()
