"""x264's second pass on the files of clfirstpass, against x264's own two passes."""

import csv
import json
import tempfile
import time
from dataclasses import astuple
from pathlib import Path
from typing import Callable, Sequence

import numpy

from tools.common import encoding, excerpts, script
from tools.common.coded import Video
from tools.common.encoding import CRFS, Point

EXTREME_CRFS = 10, 17, 24, 31  # Slides cost so little that a usual bitrate gives them a fine step.


def run_through(build: Path, raw: Path, elements: str) -> None:
    encoding.launch(build, f"{encoding.reader(raw, 4_000_000)} ! {elements} ! fakesink")


def x264(raw: Path, stats: Path, number: int, kilobits: int, *options: str) -> None:
    script.run(["x264", "--pass", str(number), "--stats", stats, "--bitrate", str(kilobits),
                *options, "-o", stats.with_suffix(".h264"), raw])


def predicted_rates(build: Path, raw: Path, settings: str) -> list[dict[str, str]]:
    """The rows for the whole stream."""
    with tempfile.NamedTemporaryFile("r") as log:
        run_through(build, raw,
                    f"cllookahead ! cllookaheadlog format=rates location={log.name} {settings}")
        return [row for row in csv.DictReader(log) if row["shot"] == "all"]


def second_pass(raw: Path, stats: Path, kilobits: int, preset: str) -> Point:
    x264(raw, stats, 2, kilobits, "--preset", preset, "--threads", "1")
    return encoding.measure(stats.with_suffix(".h264"), raw)


def stock_curve(build: Path, raw: Path, scratch: Path, preset: str,
                crfs: Sequence[int]) -> dict[int, Point]:
    """By bitrate. It is kept beside the excerpt."""
    kept = raw.with_name(f"{raw.stem}-{preset}.two-pass")
    if not kept.exists():
        points = []
        for row in predicted_rates(build, raw, f"crfs={','.join(map(str, crfs))}"):
            kilobits = round(float(row["bitrate"]))
            x264(raw, scratch / "stock.log", 1, kilobits, "--preset", preset, "--threads", "1")
            point = second_pass(raw, scratch / "stock.log", kilobits, preset)
            points.append((kilobits, *astuple(point)))
        kept.write_text(json.dumps(points))
    return {kilobits: Point(*point) for kilobits, *point in json.loads(kept.read_text())}


def our_curve(build: Path, raw: Path, scratch: Path, preset: str,
              rates: Sequence[int]) -> list[Point]:
    run_through(build, raw, "cllookahead " + " ".join(
        f"! clfirstpass bitrate={kilobits} speed-preset={preset} location={scratch}/{kilobits}.log"
        for kilobits in rates))
    return [second_pass(raw, scratch / f"{kilobits}.log", kilobits, preset) for kilobits in rates]


def compare(build: Path, raws: Sequence[Path], scratch: Path, preset: str,
            crfs: Sequence[int]) -> None:
    script.print_header("Excerpt", "BD-rate, PSNR-Y / SSIM", "Size, ours", "Size, x264's own")
    gains, size_errors = [], []
    for raw in raws:
        stock = stock_curve(build, raw, scratch, preset, crfs)
        curves = our_curve(build, raw, scratch, preset, list(stock)), list(stock.values())
        video = Video.of(raw)
        targets = 125 * numpy.array(list(stock)) * video.frames / video.rate
        size_errors.append([[point.size for point in curve] / targets - 1 for curve in curves])
        gains.append([encoding.bd_rate(curves[1], curves[0], each) for each in ("psnr", "ssim")])
        script.print_row(raw.stem, "%+.1f / %+.1f%%" % tuple(gains[-1]),
                         *(f"{min(each):+.1%} to {max(each):+.1%}" for each in size_errors[-1]))
    script.print_row("**Mean**", "**%+.1f / %+.1f%%**" % tuple(numpy.mean(gains, 0)),
                     *("median {:.1%}, nine in ten {:.1%}".format(
                         *numpy.percentile(numpy.abs(size_errors)[:, who], [50, 90]))
                       for who in (0, 1)))


def timed(job: Callable[[], None]) -> str:
    def clocks() -> tuple[float, float]:
        return time.monotonic(), script.child_cpu_seconds()

    before = clocks()
    job()
    return "%.1f s, %.1f s of CPU" % tuple(numpy.subtract(clocks(), before))


def time_passes(build: Path, raw: Path, scratch: Path, preset: str, kilobits: int) -> None:
    """Whole pipelines with all cores, start-up included."""
    stats = scratch / "timed.log"

    def stock(number: int) -> Callable[[], None]:
        return lambda: run_through(
            build, raw, f"{encoding.STOCK} vbv-buf-capacity=0 pass=pass{number} "
            f"bitrate={kilobits} speed-preset={preset} multipass-cache-file={stats}")

    def ours(backend: str) -> Callable[[], None]:
        return lambda: run_through(build, raw, f"cllookahead backend={backend} ! clfirstpass "
                                   f"bitrate={kilobits} speed-preset={preset} location={stats}")

    ours("auto")()  # Fills the program cache, and reads the file into memory.
    script.print_header("First pass by", "First pass", "Second pass")
    for title, first in (("`x264enc`", stock(1)),
                         ("`clfirstpass`, `backend=auto`", ours("auto")),
                         ("`clfirstpass`, `backend=cpu`", ours("cpu"))):
        script.print_row(title, timed(first), timed(stock(2)))


def main() -> None:
    parser = script.argument_parser(__doc__, cache=True)
    parser.add_argument("--excerpts", nargs="+", choices=excerpts.BY_NAME, metavar="NAME",
                        default=[each.name for each in excerpts.CHECK])
    parser.add_argument("--extremes", action="store_true",
                        help="take the slides, stills and changes of colour instead")
    parser.add_argument("--preset", default="medium")
    parser.add_argument("--time", type=Path, metavar="Y4M",
                        help="only time the passes on this file, at 4000 kbit/s")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.time:
            time_passes(arguments.build, arguments.time, Path(scratch), arguments.preset, 4000)
        else:
            chosen = (excerpts.EXTREMES_CHECK if arguments.extremes
                      else [excerpts.BY_NAME[name] for name in arguments.excerpts])
            raws = [excerpts.decode(each, arguments.clips, arguments.cache) for each in chosen]
            compare(arguments.build, raws, Path(scratch), arguments.preset,
                    EXTREME_CRFS if arguments.extremes else CRFS)


if __name__ == "__main__":
    main()
