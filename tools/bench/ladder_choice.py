"""The rungs that examples/per_title.py chooses from predictions, against the best candidates.

The candidates are the four heights of rate_check.py, with its encodes. For the true PSNR of each
chosen rung, the best one is the height that needs the fewest bits.
"""

import math
from pathlib import Path

import numpy

from examples import per_title
from tools.common import excerpts, script
from tools.common.coded import Video, coded
from tools.bench.rate_check import FULL_SIZE, RUNGS
from tools.bench.two_pass import predicted_rates


def loss(build: Path, video: Video, cache: Path) -> tuple[str, float]:
    """The ladder, and the mean of the bits that it spends beyond the best for the same PSNR."""
    truth: dict[int, list[tuple[float, float, float]]] = {}  # By height: CRF, PSNR and log size.
    for setting, each in zip(FULL_SIZE + RUNGS, coded(build, video, cache, FULL_SIZE + RUNGS)):
        truth.setdefault(video.scaled(setting.share)[1], []).append(
            (setting.crf, -10 * math.log10(each.shown_error.mean()), math.log(each.bits.sum())))
    # Between and beyond the encodes, both follow a line or a parabola.
    crfs = numpy.linspace(18, 40, 45)
    curves = {height: [numpy.polyval(numpy.polyfit(points[0], values, min(2, len(values) - 1)),
                                     crfs) for values in points[1:]]
              for height, points in ((key, numpy.array(rows).T) for key, rows in truth.items())}

    rows = predicted_rates(build, video.raw, f"heights={','.join(map(str, truth))} "
                                             f"crfs={','.join(map(str, per_title.CRFS))}")
    rungs = per_title.choose_rungs([per_title.point_of(row) for row in rows], 23)
    excess = []
    for rung in rungs:
        psnr, size = (numpy.interp(rung.crf, crfs, values) for values in curves[rung.height])
        needed = [float(numpy.interp(psnr, psnrs[::-1], sizes[::-1], math.inf, math.inf))
                  for psnrs, sizes in curves.values()]
        excess.append(size - min(needed))
    return " ".join(str(rung.height) for rung in rungs), math.expm1(numpy.mean(excess))


def main() -> None:
    arguments = script.argument_parser(__doc__, cache=True).parse_args()
    script.print_header("Excerpt", "Heights chosen", "BD-rate against the best")
    losses = []
    for excerpt in excerpts.CHECK:
        video = Video.of(excerpts.decode(excerpt, arguments.clips, arguments.cache))
        ladder, excess = loss(arguments.build, video, arguments.cache)
        losses.append(excess)
        script.print_row(excerpt.name, ladder, f"{excess:+.1%}")
    script.print_row("**Mean**", "", f"**{numpy.mean(losses):+.1%}**")


if __name__ == "__main__":
    main()
