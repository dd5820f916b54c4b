"""The bins against the stock elements, with the settings that people type.

Each excerpt is encoded at four CRFs, or at the bitrates that a fast encode has at those. BD-rates
are in PSNR-Y / SSIM / VMAF-NEG, the last only with a `vmaf` on the path. The cache keeps the stock
element's results, but the bin and all CPU times are measured anew.
"""

import json
import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Sequence

import numpy

from tools.common import encoding, excerpts, lines, script
from tools.common.coded import Video
from tools.common.encoding import Point
from tools.common.lines import Line

# It must not divide a cycle of B-frames, or it scores only the best frames or only the worst.
VMAF_STEP = 11
METRICS = ("psnr", "ssim", "vmaf") if shutil.which("vmaf") else ("psnr", "ssim")

SMALL_FRAMES = 300

TUNED = ":qcomp=0.42:ipratio=1.8:bframes=8:b-adapt=2"
# Each line, with the options that do best for the stock element, where any beat its defaults.
LINES = {
    Line("x264", "superfast", "bitrate", zerolatency=True): "",
    Line("x264", "veryfast", "bitrate", zerolatency=True): "",
    Line("x264", "medium", "bitrate", zerolatency=True): "",
    Line("x264", "veryfast", "crf", zerolatency=True): ":qcomp=0.9:ipratio=2.2",
    Line("x264", "veryfast", "bitrate"): TUNED,
    Line("x264", "medium", "bitrate"): TUNED,
    Line("x264", "medium", "bitrate", live=True): ":qcomp=0.42:ipratio=1.8",
    Line("x264", "medium", "crf"): TUNED + ":rc-lookahead=100",
    Line("x265", "medium", "bitrate"): "",
    Line("x265", "medium", "bitrate", zerolatency=True): "",
}


@dataclass(frozen=True)
class Encode:
    setting: int
    point: Point
    sizes: list[int]  # Of the frames, in coding order.


def vmaf_neg(stream: Path, raw: Path) -> float:
    decoded, report = stream.with_suffix(".y4m"), stream.with_suffix(".json")
    script.run(["ffmpeg", "-y", "-threads", "1", "-i", stream, "-fps_mode", "passthrough",
                decoded])
    script.run(["vmaf", "-r", raw, "-d", decoded, "-m", "version=vmaf_v0.6.1neg", "--json",
                "--subsample", str(VMAF_STEP), "-o", report])
    return float(json.loads(report.read_text())["pooled_metrics"]["vmaf"]["mean"])


@dataclass(frozen=True)
class Bench:
    build: Path
    cache: Path
    properties: str  # For the bin.

    def launch_line(self, line: Line, video: Video, setting: int, options: str | None) -> str:
        """With the bin if `options` is None."""
        encoder = line.encoder(setting, options is not None, options or "")
        return (f"{line.reader(video.raw)} ! {encoder} {self.properties * (options is None)} "
                f"! video/x-{line.media},stream-format=byte-stream")

    def encode(self, line: Line, video: Video, setting: int, options: str | None) -> Encode:
        with tempfile.TemporaryDirectory() as folder:
            stream = Path(folder, f"coded.{line.media}")
            encoding.launch(self.build, f"{self.launch_line(line, video, setting, options)} "
                                        f'! filesink location="{stream}"')
            point = encoding.measure(stream, video.raw)
            if "vmaf" in METRICS:
                point = replace(point, vmaf=vmaf_neg(stream, video.raw))
            return Encode(setting, point, [packet.size for packet in encoding.packets(stream)])

    def settings(self, line: Line, video: Video) -> Sequence[int]:
        return lines.CRFS if line.control == "crf" else [
            lines.kbit_rate(each.point.size, video.seconds)
            for each in self.stock(line.rate_reference, video)]

    def stock(self, line: Line, video: Video, options: str = "") -> list[Encode]:
        kept = self.cache / f"{video.raw.stem}-{line.name}{options}.json"
        if not kept.exists():
            kept.write_text(json.dumps([asdict(self.encode(line, video, setting, options))
                                        for setting in self.settings(line, video)]))
        return [Encode(each["setting"], Point(**each["point"]), each["sizes"])
                for each in json.loads(kept.read_text())]

    def cpu_seconds(self, line: Line, videos: Sequence[Video]) -> list[list[float]]:
        """The bin's and the stock element's for each video, each the least of three runs."""
        def seconds(video: Video, options: str | None) -> float:
            setting = self.settings(line, video)[1]
            before = script.child_cpu_seconds()
            encoding.launch(self.build,
                            f"{self.launch_line(line, video, setting, options)} ! fakesink")
            return script.child_cpu_seconds() - before

        runs = [[[seconds(video, options) for options in (None, "")] for video in videos]
                for _ in range(3)]
        return list(numpy.min(runs, 0).tolist())


def bd_rates(anchor: Sequence[Encode], test: Sequence[Encode]) -> list[float]:
    return [encoding.bd_rate([each.point for each in anchor], [each.point for each in test], metric)
            for metric in METRICS]


def guards(line: Line, video: Video, stock: Encode, ours: Encode) -> list[float]:
    """How much worse the bin is at one setting: in dB, in percent above the bitrate, and in an
    underflow that the stock element has not."""
    if line.control == "crf":
        return [stock.point.psnr - ours.point.psnr, 0, 0]
    stock_runs_empty, runs_empty = (
        line.buffer_seconds > 0
        and lines.lowest_fill(each.sizes, each.setting, line.buffer_seconds, video.rate) < 0
        for each in (stock, ours))
    return [stock.point.psnr - ours.point.psnr,
            100 * (ours.point.size / (125 * ours.setting * video.seconds) - 1),
            runs_empty and not stock_runs_empty]


def joined(rates: Sequence[float]) -> str:
    return " / ".join(f"{rate:+.1f}" for rate in rates) + "%"


def report(bench: Bench, line: Line, videos: Sequence[Video], tuned: bool, verbose: bool) -> None:
    def score(video: Video) -> tuple[list[float], list[float], list[float]]:
        stock = bench.stock(line, video)
        ours = [bench.encode(line, video, each.setting, None) for each in stock]
        best = bench.stock(line, video, LINES[line] * tuned)
        worst = numpy.max([guards(line, video, *pair) for pair in zip(stock, ours)], 0)
        return bd_rates(stock, ours), bd_rates(best, ours), worst.tolist()

    def print_scores(title: str, rates: Sequence[float], worst_rates: Sequence[float],
                     tuned_rates: Sequence[float], worst: Sequence[float]) -> None:
        script.print_row(title, joined(rates), joined(worst_rates), joined(tuned_rates),
                         f"{-worst[0]:+.1f} dB", f"{worst[1]:+.1f}%", f"{worst[2]:.0f}")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        rates, tuned_rates, worst = map(numpy.array, zip(*pool.map(score, videos)))
    for index, video in enumerate(videos if verbose else ()):
        print_scores(video.raw.stem, rates[index], rates[index], tuned_rates[index], worst[index])
    print_scores(line.name, rates.mean(0), rates.max(0), tuned_rates.mean(0),
                 [*worst.max(0)[:2], worst[:, 2].sum()])


def report_times(bench: Bench, chosen: Sequence[Line], videos: Sequence[Video]) -> None:
    script.print_header("Line", "CPU time over the stock element's", "Worst clip")
    for line in chosen:
        ours, stock = numpy.transpose(bench.cpu_seconds(line, videos))
        script.print_row(line.name, f"{ours.sum() / stock.sum():.2f}", f"{max(ours / stock):.2f}")


def small_copy(clip: Path, cache: Path) -> Video:
    raw = cache / f"{clip.stem}-640x360.y4m"
    if not raw.exists():
        cache.mkdir(parents=True, exist_ok=True)
        excerpts.decode_file(clip, raw, "scale=640:360", SMALL_FRAMES)
    return Video.of(raw)


def main() -> None:
    parser = script.argument_parser(__doc__, cache=True)
    parser.add_argument("--lines", default="", help="a regular expression for their names")
    parser.add_argument("--properties", default="", help="more properties for the bin")
    parser.add_argument("--no-tuned", action="store_true", help="leave out the best options")
    parser.add_argument("--by-excerpt", action="store_true", help="report on each")
    parser.add_argument("--time", action="store_true", help="measure only the CPU time at 720p")
    parser.add_argument("--time-small", nargs="+", metavar="FILE",
                        help="the same on these files in the clips' folder, scaled to 640x360")
    arguments = parser.parse_args()
    bench = Bench(arguments.build, arguments.cache, arguments.properties)
    chosen = [line for line in LINES if re.search(arguments.lines, line.name)]
    encoding.launch(arguments.build, "fakesrc num-buffers=1 ! fakesink")  # Makes the registry.
    if arguments.time_small:
        report_times(bench, chosen, [small_copy(arguments.clips / name, arguments.cache)
                                     for name in arguments.time_small])
        return
    videos = [Video.of(excerpts.decode(excerpt, arguments.clips, arguments.cache))
              for excerpt in excerpts.TUNING_CHECK]
    if arguments.time:
        report_times(bench, chosen, [video for video in videos if video.height == 720])
        return
    script.print_header("Line", "Mean BD-rate", "Worst excerpt", "Against the best options",
                        "Least PSNR gain", "Most above the bitrate", "New underflows")
    for line in chosen:
        report(bench, line, videos, not arguments.no_tuned, arguments.by_excerpt)


if __name__ == "__main__":
    main()
