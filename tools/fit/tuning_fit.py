"""Fits the constants in engine/plan/tuning_constants.cpp, with the real bins in the loop.

It is an evolution strategy: encode an excerpt with the constants moved both ways along a random
direction, and step toward the smaller loss. The fit starts from the values in the file, and
rewrites it as it goes. With no time for a fit, it only reports each line's scores on the excerpts.
"""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

import numpy

from tools.common import excerpts, script
from tools.common.coded import Video
from tools.common.lines import Line
from tools.fit import tuning_file, tuning_trials
from tools.fit.tuning_trials import Case, Trials

KEY_INTERVALS = (0, 60, 0, 30, 60)  # Taken in turn; 0 is the element's default.

# Each line, with its share of the time.
LINES = {
    Line("x264", "ultrafast", "bitrate", zerolatency=True): 0.5,
    Line("x264", "ultrafast", "crf", zerolatency=True): 0.3,
    Line("x264", "superfast", "bitrate", zerolatency=True): 1,
    Line("x264", "veryfast", "bitrate", zerolatency=True): 2,
    Line("x264", "veryfast", "bitrate", zerolatency=True, properties="threads=4"): 3,
    Line("x264", "veryfast", "crf", zerolatency=True): 2,
    Line("x264", "veryfast", "average", zerolatency=True): 1,
    Line("x264", "veryfast", "crf", properties="bframes=0"): 0.5,
    Line("x264", "medium", "bitrate", zerolatency=True): 4,
    Line("x264", "medium", "crf", zerolatency=True): 3,
    Line("x264", "medium", "bitrate", live=True, properties="bframes=0"): 1,
    Line("x264", "superfast", "crf"): 0.5,
    Line("x264", "veryfast", "bitrate"): 3,
    Line("x264", "veryfast", "bitrate", properties="threads=8"): 2,
    Line("x264", "veryfast", "average"): 1,
    Line("x264", "veryfast", "crf"): 2,
    Line("x264", "medium", "bitrate"): 5,
    Line("x264", "medium", "bitrate", live=True): 4,
    Line("x264", "medium", "bitrate", properties="threads=8"): 3,
    Line("x264", "medium", "bitrate", live=True, properties="threads=8"): 2,
    Line("x264", "medium", "crf"): 5,
    Line("x264", "medium", "crf", live=True): 1,
    Line("x265", "superfast", "bitrate", zerolatency=True): 3,
    Line("x265", "superfast", "crf", zerolatency=True): 2,
    Line("x265", "superfast", "bitrate"): 3,
    Line("x265", "superfast", "crf"): 2,
    Line("x265", "medium", "bitrate", zerolatency=True): 8,
    Line("x265", "medium", "crf", zerolatency=True): 4,
    Line("x265", "medium", "bitrate"): 8,
    Line("x265", "medium", "crf"): 4,
}

# The size of a trial step, by the end of a constant's name. The first that fits counts.
STEPS = {
    "first_worth": 0.4, "_memory": 0.08, "at_cut": 0.04,
    "p_block": 1500, "p_intra_cost": 4, "p_vector_bits": 120, "b_cost": 10, "b_vector_bits": 120,
    "b_motion": 15, "far_motion": 15, "b_light": 15, "reference_cost": 15,
    "reference_block": 1200,
    ".level": 0.6, ".worth": 0.18, ".mean_worth": 0.22, ".anchor_worth": 0.15, ".cost": 0.2,
    ".motion": 0.12, ".step": 0.25, "recent_cost": 0.25, "shallowness": 1,
    "aq": 0.08, "widest_gap": 0.6, "smoothing": 0.15, "doubt": 0.12, "interval_worth": 0.5,
    "interval_left": 0.15, "buffered_worth": 0.07, "buffered_intra": 0.6,
    "target": 0.07, "reserve": 0.06, "largest_frame": 0.08, "eagerness": 0.12,
    "refinement_slack": 0.1, "b_follow": 0.15, "like_last_shot": 0.15,
    ".spent": 0.05, "least_spent": 0.1, "largest_picture": 0.05, "first_hope": 0.12,
    "last_spree": 0.15,
}
# The others are positive, and step by this share of their value.
RELATIVE_STEP = 0.3
ANCHORING = 0.02  # The pull toward the first values, beside that of the loss.
# A target above a full buffer would buy its BD-rate by never reaching the bitrate.
SHARES = ("vbv.target", "_memory", "at_cut", "smoothing", "interval_left",
          "reserve", "largest_frame", "largest_picture", "eagerness", "b_follow", "like_last_shot",
          "least_spent", "first_hope", "last_spree")
# Below these, bits go unspent while the picture is worse than stock's, or text empties the buffer.
LEAST = {"deep_vbv.spent": 0.99, "deep_vbv.fastest_fall": 8, "deep_vbv.largest_spree": 18,
         "deep_vbv.eagerness": 0.5, "deep_vbv.largest_frame": 0.55, "deep_average.target": 0,
         "deep_vbv.reserve": 0.08, "shallow_vbv.refinement": 0.45}
ONLY_WITH_B_FRAMES = "prices", "anchor_worth", "widest_gap", "b_follow"
ONLY_WITH_BUFFER = ("buffered_", "reserve", "largest_frame", "largest_picture", "largest_spree",
                    "eagerness", "b_follow", "size_error", ".spent", "regret")


def constants_of(line: Line) -> list[str]:
    """Those that have a say in the line."""
    is_slow = line.preset == "medium"
    offsets = (f"{line.codec}_{'slow' if is_slow else 'fast'}"
               f".{'instant' if line.zerolatency else 'window'}")
    groups = ["x264_fastest" if line.preset == "ultrafast" else offsets, "keyframes", "prices"]
    unused = ["intra.anchor_worth", "base.anchor_worth"]
    if line.zerolatency:
        groups.append("persistence")
    if line.zerolatency or line.properties == "bframes=0":
        unused += ONLY_WITH_B_FRAMES
    if not line.buffer_seconds:
        unused += ONLY_WITH_BUFFER
    if line.zerolatency:
        unused.append("last_spree")
    if not (line.zerolatency and "threads" in line.properties):
        unused.append("unguarded")
    if not line.live:
        unused += "doubt", "shallowness"
    if line.control == "crf":
        lacks_mbtree = line.zerolatency or (line.codec, line.preset) == ("x264", "superfast")
        unused.append("with_mbtree" if lacks_mbtree else "without_mbtree")
    else:
        depth = "shallow" if line.zerolatency else "deep"
        groups.append(f"{depth}_{'vbv' if line.buffer_seconds else 'average'}")
        unused.append("_mbtree")
    return [name for name in tuning_file.NAMES
            if name.startswith(tuple(f"{group}." for group in groups))
            and not any(word in name for word in unused)]


def moved(constants: dict[str, float], steps: dict[str, float]) -> dict[str, float]:
    result = dict(constants)
    for name, step in steps.items():
        size = next((size for end, size in STEPS.items() if name.endswith(end)), None)
        value = result[name] + step * size if size else result[name] * (1 + RELATIVE_STEP) ** step
        value = max(value, LEAST.get(name, value))
        result[name] = min(max(value, 0), 0.95) if name.endswith(SHARES) else value
    return result


class Fit:
    """Many threads run `work` at once. Each takes the line that has had the least of its time."""

    def __init__(self, trials: Trials, cases: dict[Line, list[Case]], file: Path,
                 seconds: float, rate: float, wanted: str) -> None:
        self.trials, self.cases, self.file, self.seconds, self.rate = (
            trials, cases, file, seconds, rate)
        self.names = {line: [name for name in constants_of(line) if re.search(wanted, name)]
                      for line in cases}
        self.constants = dict(trials.constants)
        self.mean = dict(self.constants)  # Of the later steps, which has less noise.
        self.steps = dict.fromkeys(self.constants, 0)
        self.began = time.monotonic()
        self.spent = dict.fromkeys(cases, 0.0)
        self.gaps: dict[Line, list[float]] = {line: [] for line in cases}
        self.lock = Lock()

    def progress(self) -> float:
        return (time.monotonic() - self.began) / self.seconds

    def work(self, seed: int) -> None:
        random = numpy.random.default_rng([seed, int(self.seconds)])
        while self.progress() < 1:
            with self.lock:
                line = min(self.spent, key=lambda each: self.spent[each] / LINES[each])
                self.spent[line] += 1  # Until its true time is known.
                start = dict(self.constants)
            case = self.cases[line][random.integers(len(self.cases[line]))]
            curve = self.trials.stock(case)
            setting = curve[random.integers(len(curve))].setting
            direction = {name: random.choice((-0.7, 0.7)) for name in self.names[line]}
            began = time.monotonic()
            forward, back = (
                tuning_trials.loss(case, self.trials.encode(case, setting, moved(
                    start, {name: sign * step for name, step in direction.items()})), curve)
                for sign in (1, -1))
            with self.lock:
                self.spent[line] += time.monotonic() - began - 1
                self.step(line, direction, forward - back)

    def step(self, line: Line, direction: dict[str, float], gap: float) -> None:
        # One excerpt can have a hundred times the gap of another, and must not decide alone.
        gaps = self.gaps[line]
        gaps.append(abs(gap))
        pull = numpy.clip(gap / (numpy.mean(numpy.minimum(gaps[-200:], 0.2)) + 1e-4), -3, 3)
        rate = self.rate * (1.1 - min(self.progress(), 1))
        self.constants = moved(self.constants,
                               {name: -rate * pull * step for name, step in direction.items()})
        for name in direction:
            self.steps[name] += 1
            self.mean[name] += (self.constants[name] - self.mean[name]) * 4 / (self.steps[name] + 3)
            # A constant that hardly matters would drift, and then matter on other footage.
            self.constants[name] += ANCHORING * rate * (self.trials.constants[name]
                                                        - self.constants[name])
        if len(gaps) % 20 == 0:
            tuning_file.write(self.file, self.mean)


def report(trials: Trials, pool: ThreadPoolExecutor, cases: dict[Line, list[Case]],
           by_excerpt: bool) -> None:
    def scores(case: Case) -> list[float]:
        curve = trials.stock(case)
        rows = []
        for stock in curve[1::2]:
            ours = trials.encode(case, stock.setting, trials.constants)
            rows.append([100 * tuning_trials.extra_size(ours, curve, "psnr"),
                         100 * tuning_trials.extra_size(ours, curve, "ssim"),
                         stock.psnr - ours.psnr,
                         100 * (ours.size / stock.size - 1),
                         100 * tuning_trials.excess_rate(case, ours, stock),
                         100 * (min(stock.lowest_fill, 0) - ours.lowest_fill),
                         ours.ripple - stock.ripple,
                         ours.largest_frame / stock.largest_frame,
                         ours.keyframe_drop - stock.keyframe_drop,
                         100 * tuning_trials.loss(case, ours, curve)])
        return [float(mean) for mean in numpy.mean(rows, 0)]

    script.print_header("Mean (worst)", "Size at equal PSNR, %", "At equal SSIM", "dB below stock",
                        "Size, %", "Above the rate, %", "More underflow, %",
                        "More ripple, dB", "Largest frame", "More drop at keyframes, dB", "Loss")
    for line, own in cases.items():
        table = numpy.array(list(pool.map(scores, own)))
        for case, row in zip(own, table) if by_excerpt else ():
            script.print_row(f"{case.video.raw.stem:14}", *(f"{cell:6.2f}" for cell in row))
        script.print_row(line.name, *(f"{column.mean():.2f} ({column.max():.1f})"
                                      for column in table.T))


def main() -> None:
    parser = script.argument_parser(__doc__, cache=True)
    parser.add_argument("--minutes", type=float, default=0, help="how long to fit")
    parser.add_argument("--lines", default="", help="a regular expression for their names")
    parser.add_argument("--constants", default="", help="the same for those to fit")
    parser.add_argument("--rate", type=float, default=0.05, help="of learning")
    parser.add_argument("--file", type=Path, default=tuning_file.CONSTANTS)
    parser.add_argument("--by-excerpt", action="store_true", help="report on each")
    arguments = parser.parse_args()
    videos = [Video.of(excerpts.decode(excerpt, arguments.clips, arguments.cache))
              for excerpt in excerpts.TUNING_FIT]
    cases = {line: [Case(line, video, KEY_INTERVALS[number % len(KEY_INTERVALS)])
                    for number, video in enumerate(videos)]
             for line in LINES if re.search(arguments.lines, line.name)}
    trials = Trials(arguments.build, arguments.cache, tuning_file.read(arguments.file))
    threads = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(threads) as pool:
        if arguments.minutes == 0:
            report(trials, pool, cases, arguments.by_excerpt)
            return
        fit = Fit(trials, cases, arguments.file, 60 * arguments.minutes, arguments.rate,
                  arguments.constants)
        list(pool.map(fit.work, range(threads)))
        tuning_file.write(arguments.file, fit.mean)
    print("Pairs of encodes:", {line.name: len(gaps) for line, gaps in fit.gaps.items()})


if __name__ == "__main__":
    main()
