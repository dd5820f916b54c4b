"""Fits the rate model to encodes of the excerpts, and rewrites its constants in engine/plan.

Only the weights that the file lists are fitted, and their values there play no part. The terms for
fine quantizers and for colour come last, and add what the others leave. The same encodes always
give the same constants.
"""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

import numpy
from numpy.typing import NDArray
from scipy import optimize, sparse

from tools.common import encoding, excerpts, footage, script
from tools.common.coded import PRESETS, Setting, Video, coded

Array = NDArray[numpy.float64]

PLAN = script.ROOT / "engine/plan"
CONSTANTS = PLAN / "rate_model_constants.hpp"
FORMULA = (PLAN / "rate_model_formula.hpp").read_text()
TRAITS, TOTAL_TRAITS = (re.findall(r"float (\w+) = 0;", struct) for struct in
                        re.findall(r"struct \w*Traits {.*?};", FORMULA, re.S))
COLUMNS = ["encode", "frame", "type", *TRAITS, "blocks", "refinement", "fineness",
           "colour_blocks", "step_energy", "detail_energy",
           *(f"total_{trait}" for trait in TOTAL_TRAITS)]
# The other terms are switches.
RAMPS = "kResidual", "kRefinement", "kColourDetail", "kColourChange"
# Where the fit starts, for each term's height and gate. Other weights start at 0. A block takes
# some 16 bits and errs by a sixteenth of the step's square, once its cost passes 8 steps.
STARTS: dict[str, tuple[dict[str, float], dict[str, float]]] = {
    "kResidual": ({"constant": 4}, {"constant": -6, "cost": 2}),
    "kSide": ({"constant": 4}, {"constant": -3, "cost": 1}),
    "kRefinement": ({"constant": 4}, {"constant": -3, "intra_cost": 1}),
    "kFineResidual": ({"constant": 6}, {"constant": -12, "cost": 2}),
    "kColourDetail": ({"constant": 4}, {"colour_detail": 2}),
    "kColourChange": ({"constant": 4}, {"colour_change": 2}),
    "kColourRounding": ({"constant": 4}, {"step": -2}),
    "kPictureError": ({"constant": -4}, {"constant": -6, "intra_cost": 2}),
    "kChangeError": ({"constant": -6}, {"constant": -3, "cost": 1}),
    "kScalingLoss": ({}, {}),
}
HEADER_BITS, LEAST_ERROR = map(float, re.findall(r"constexpr double \w+ = ([\d.]+);", FORMULA))

# Variety of footage counts for more than of settings, so each excerpt has only a few.
FULL_SIZE_CRFS = (16, 28), (18, 30), (23, 38), (21, 34), (26, 41)
RUNG_CRFS = 18, 23, 28, 33, 38
FOR_FAST_PRESETS = ("signer trailer_fades dialogue noisy_texture terminal tears_c parkour_crop "
                    "croatia_crop arena_crop photo_fade").split()
FOR_SLOW_PRESETS = FOR_FAST_PRESETS[:4]
FINE_CRFS = 2, 6, 10
EXTREME_SETTINGS = [*(Setting(1, "medium", crf) for crf in (2, 9, 16, 24, 32, 40)),
                    Setting(1 / 2, "medium", 12), Setting(1 / 2, "medium", 28)]


def settings_for(number: int, name: str) -> Iterator[Setting]:
    yield from (Setting(1, "medium", crf) for crf in FULL_SIZE_CRFS[number % 5])
    for share, turn in (2 / 3, 2), (1 / 2, 4), (1 / 3, 0 if number % 2 else 3):
        yield Setting(share, "medium", RUNG_CRFS[(number + turn) % 5])
    if name in FOR_FAST_PRESETS:
        crf = (22, 32)[FOR_FAST_PRESETS.index(name) % 2]
        presets = PRESETS[:9 if name in FOR_SLOW_PRESETS else 6]
        yield from (Setting(1, preset, crf) for preset in presets)


@dataclass(frozen=True)
class Encode:
    name: str
    setting: Setting
    rows: NDArray[numpy.float32]  # With COLUMNS.
    truth: Array  # Each frame's bits, coded error and shown error.


def gather(build: Path, video: Video, cache: Path, settings: Sequence[Setting]) -> list[Encode]:
    words = [str(word) for each in settings
             for word in (PRESETS.index(each.preset) + 1, *video.scaled(each.share), each.crf)]
    line = f"{encoding.reader(video.raw)} ! cllookahead"
    output = subprocess.check_output([build / "tools/fit/rate-rows", line, *words],
                                     env=os.environ | {"GST_PLUGIN_PATH": str(build / "gst")})
    rows = numpy.frombuffer(output, numpy.float32).reshape(-1, len(COLUMNS))
    return [Encode(video.raw.stem, setting, rows[rows[:, 0] == number],
                   numpy.array([result.bits, result.error, result.shown_error]))
            for number, (setting, result) in enumerate(zip(settings,
                                                           coded(build, video, cache, settings)))]


class Table:
    """The groups of blocks of many encodes, and the sums that lead to frames and beyond."""

    def __init__(self, encodes: Sequence[Encode]) -> None:
        rows = numpy.concatenate([each.rows for each in encodes])
        self.column = dict(zip(COLUMNS, rows.T.copy()))
        self.starts = numpy.flatnonzero(numpy.diff(self.column["frame"], prepend=-1))
        self.bits, self.error, self.shown = numpy.hstack([each.truth for each in encodes])
        self.encode = numpy.repeat(range(len(encodes)), [each.truth.shape[1] for each in encodes])
        self.type = self.column["type"][self.starts].astype(int)
        self.is_full_size = numpy.array([each.setting.share == 1 for each in encodes])


class Sum:
    """Terms of the formula that add up to one prediction for each frame.

    Products over the rows use einsum, since BLAS rounds differently with each number of threads.
    """

    def __init__(self, text: str, **amounts: str) -> None:
        self.amounts = amounts
        self.traits: list[list[str]] = []  # Of each term's height, then its gate.
        weights: list[float] = []
        for term in amounts:
            for part in re.findall(rf"{term}{{\s*{{(.*?)}},\s*{{(.*?)}}}};", text, re.S)[0]:
                named = dict(re.findall(r"\.(\w+) = ([-\d.]+)", part))
                self.traits.append(list(named))
                weights += map(float, named.values())
        self.weights = numpy.array(weights)

    def restart(self) -> None:
        starts = [part for term in self.amounts for part in STARTS[term]]
        self.weights = numpy.array([start.get(trait, 0) for start, part in zip(starts, self.traits)
                                    for trait in part], float)

    def parts(self) -> list[Array]:
        return numpy.split(self.weights, numpy.cumsum([len(part) for part in self.traits[:-1]]))

    def evaluate(self, table: Table) -> tuple[Array, Array]:
        """Each frame's sum, and its slope along each weight."""
        inputs = [numpy.array([table.column[trait] for trait in part]) for part in self.traits]
        powers = [numpy.exp2(numpy.einsum("i,ij", part.astype(numpy.float32), values).clip(-60, 60))
                  for part, values in zip(self.parts(), inputs)]
        total, gradient = numpy.zeros(len(table.starts)), []
        for index, (term, amount) in enumerate(self.amounts.items()):
            is_ramp = term in RAMPS
            height, gate = table.column[amount] * powers[2 * index], powers[2 * index + 1]
            switch = gate / (1 + gate)
            value = height * (numpy.log2(1 + gate) if is_ramp else switch)
            along_gate = height * switch if is_ramp else value * (1 - switch) * numpy.log(2)
            total += numpy.add.reduceat(value, table.starts)
            for values, slope in zip(inputs[2 * index:], (value * numpy.log(2), along_gate)):
                gradient.append(numpy.add.reduceat(values * slope, table.starts, axis=1))
        return total, numpy.concatenate(gradient).T

    def fit(self, table: Table, truth: Array, base: Array | float) -> Array:
        """Makes `base` plus the sum match in ratio: for each encode, for its frames of each type
        and for single frames, each by its share of the encode. Returns the encodes' ratios."""
        frames = numpy.arange(len(truth))
        levels = [(table.encode, 1), (5 * table.encode + table.type, 0.7), (frames, 0.4)]
        adders = [sparse.csr_matrix((numpy.ones(len(truth)),
                                     (numpy.unique(keys, return_inverse=True)[1], frames)))
                  for keys, _ in levels]
        share = truth / (adders[0] @ truth)[table.encode]
        share *= numpy.where(table.is_full_size, 1.75, 1)[table.encode]
        importance = numpy.hstack([adder @ share * weight
                                   for adder, (_, weight) in zip(adders, levels)])
        adder = sparse.vstack(adders).tocsr()

        def residuals(weights: Array) -> tuple[Array, Array]:
            self.weights = weights
            total, gradient = self.evaluate(table)
            predicted = adder @ (total + base)
            return numpy.log(predicted / (adder @ truth)), adder @ gradient / predicted[:, None]

        # Gauss-Newton. Errors beyond 20% count for less than their square, and a weak L2
        # penalty settles the weights that the footage leaves open. It also keeps the gates from
        # bending so sharply that a RateCurve misses them between its knots.
        penalty = numpy.full(len(self.weights), 0.02)

        def cost(weights: Array, residual: Array) -> float:
            return float((importance * 0.4 * numpy.hypot(0.2, residual)).sum()
                         + (penalty * weights ** 2).sum())

        # With a steeper gate than the step's square, an error would fall as the CRF rises.
        is_error = "step_energy" in self.amounts.values()
        highest = numpy.array([2 if is_error and index % 2 and trait.endswith("cost") else numpy.inf
                               for index, part in enumerate(self.traits) for trait in part])

        self.restart()
        weights = self.weights
        residual, gradient = residuals(weights)
        damping = 1.0
        for _ in range(200):
            weighted = gradient.T * (importance * 0.2 / numpy.hypot(0.2, residual))
            curvature = numpy.einsum("ij,jk", weighted, gradient) + numpy.diag(penalty)
            slope = numpy.einsum("ij,j", weighted, residual) + penalty * weights
            # A weight that presses against its limit stays out of the step.
            free = (weights < highest) | (slope > 0)
            curvature += damping * numpy.diag(curvature.diagonal() + 1e-3)
            trial = weights.copy()
            trial[free] -= numpy.linalg.solve(curvature[free][:, free], slope[free])
            trial = numpy.minimum(trial, highest)
            trial_residual, trial_gradient = residuals(trial)
            gain = cost(weights, residual) - cost(trial, trial_residual)
            damping *= 0.2 if gain > 0 else 10
            if gain > 0:
                weights, residual, gradient = trial, trial_residual, trial_gradient
            if 0 < gain < 2e-4:
                break
        self.weights = weights
        ratios: Array = numpy.exp(residual[:len(table.is_full_size)])
        return ratios

    def rewrite(self, text: str) -> str:
        parts = [", ".join(f".{trait} = {weight:.3f}" for trait, weight in zip(traits, weights))
                 for traits, weights in zip(self.traits, self.parts())]
        for term, height, gate in zip(self.amounts, parts[::2], parts[1::2]):
            text = re.sub(rf"{term}{{.*?}};", f"{term}{{{{{height}}}, {{{gate}}}}};", text,
                          flags=re.S)
        return text


def total_weights(table: Table) -> tuple[str, Array]:
    """Fits the formula for a frame's totals to the bits of each type of frame in each encode.
    Returns its text, and the encodes' ratios."""
    traits = numpy.array([table.column[f"total_{trait}"][table.starts] for trait in TOTAL_TRAITS])
    blocks = numpy.add.reduceat(table.column["blocks"], table.starts)
    keys, group = numpy.unique(5 * table.encode + table.type, return_inverse=True)
    truth = numpy.bincount(group, table.bits)
    whole = numpy.bincount(table.encode, table.bits)

    def predicted(weights: Array) -> Array:
        bits: Array = blocks * numpy.exp2(numpy.einsum("i,ij", weights, traits)) + HEADER_BITS
        return bits

    # The totals cannot tell noise that the encoder drops from detail, so the loss discounts the
    # encodes that are far off.
    weights = optimize.least_squares(
        lambda weights: (numpy.log(numpy.bincount(group, predicted(weights)) / truth)
                         * numpy.sqrt(truth / whole[keys // 5])),
        numpy.zeros(len(traits)), loss="cauchy", f_scale=0.3).x
    return (", ".join(f".{trait} = {weight:.3f}" for trait, weight in zip(TOTAL_TRAITS, weights)),
            numpy.bincount(table.encode, predicted(weights)) / whole)


def preset_shifts(encodes: Sequence[Encode], bits: Sum, error: Sum) -> list[str]:
    """How far each preset's errors lie from medium's, on the same excerpt at the same CRF."""
    def residuals(encode: Encode) -> Array:
        table = Table([encode])
        sizes = bits.evaluate(table)[0] + HEADER_BITS
        errors = error.evaluate(table)[0] + LEAST_ERROR
        return numpy.log2([*(table.bits[kind].sum() / sizes[kind].sum()
                             for kind in (table.type < 2, table.type >= 2)),
                           table.error.sum() / errors.sum()])

    by_key = {(each.name, each.setting): each for each in encodes}
    shifts = []
    for preset in PRESETS[:-1]:
        mean = numpy.mean([residuals(each)
                           - residuals(by_key[name, Setting(1, "medium", setting.crf)])
                           for (name, setting), each in by_key.items()
                           if setting.preset == preset and setting.share == 1], 0)
        shifts.append("{%.3f, %.3f, %.3f}" % tuple(mean))
    return [*shifts, shifts[-1]]  # Placebo is taken for veryslow.


def bits_sum(text: str) -> Sum:
    return Sum(text, kResidual="blocks", kSide="blocks", kRefinement="refinement")


def print_errors(title: str, ratios: Array) -> None:
    script.print_row(title, *(f"{each:.1%}" for each in
                              numpy.percentile(abs(ratios - 1), [50, 100])))


def fit_extremes(text: str, ordinary: Sequence[Encode], extreme: Sequence[Encode]) -> str:
    """The ordinary encodes keep these terms small where the others suffice."""
    table = Table([*ordinary, *extreme])
    added = Sum(text, kFineResidual="fineness", kColourDetail="colour_blocks",
                kColourChange="colour_blocks", kColourRounding="colour_blocks")
    ratios = added.fit(table, table.bits, bits_sum(text).evaluate(table)[0] + HEADER_BITS)
    print_errors("Bits with all terms, ordinary", ratios[:len(ordinary)])
    print_errors("Bits with all terms, extreme", ratios[len(ordinary):])
    return added.rewrite(text)


def fit_ordinary(text: str, encodes: Sequence[Encode]) -> str:
    bits = bits_sum(text)
    error = Sum(text, kPictureError="step_energy", kChangeError="step_energy")
    loss = Sum(text, kScalingLoss="detail_energy")
    medium = Table([each for each in encodes if each.setting.preset == "medium"])
    rungs = Table([each for each in encodes if each.setting.share < 1])
    totals, total_ratios = total_weights(Table(
        [each for each in encodes if each.setting[:2] == (1, "medium")]))
    for title, ratios in (("Bits", bits.fit(medium, medium.bits, HEADER_BITS)),
                          ("Bits from totals", total_ratios),
                          ("Coded error", error.fit(medium, medium.error + 1e-3, LEAST_ERROR)),
                          ("Shown error", loss.fit(rungs, rungs.shown + 1e-3, rungs.error + 1e-3))):
        print_errors(title, ratios)

    for each in bits, error, loss:
        text = each.rewrite(text)
    text = re.sub(r"kFromTotals{.*?};", f"kFromTotals{{{totals}}};", text, flags=re.S)
    shifts = ", ".join(preset_shifts(encodes, bits, error))
    return re.sub(r"(kPresetShifts\[\] = ).*?};", rf"\1{{{shifts}}};", text, flags=re.S)


def main() -> None:
    parser = script.argument_parser(__doc__, cache=True)
    parser.add_argument("--extremes", action="store_true",
                        help="fit only the terms for fine quantizers and colour")
    arguments = parser.parse_args()

    def encodes_of(excerpt: excerpts.Excerpt, settings: Sequence[Setting]) -> list[Encode]:
        footage.for_fitting(arguments.clips, excerpt.file)
        video = Video.of(excerpts.decode(excerpt, arguments.clips, arguments.cache))
        return gather(arguments.build, video, arguments.cache, settings)

    ordinary, extreme = [], []
    for number, excerpt in enumerate(excerpts.FIT):
        ordinary += encodes_of(excerpt, [each for each in settings_for(number, excerpt.name)
                                         if each.preset == "medium" or not arguments.extremes])
        extreme += encodes_of(excerpt, [Setting(1, "medium", FINE_CRFS[number % 3])])
    for excerpt in excerpts.EXTREMES_FIT:
        extreme += encodes_of(excerpt, EXTREME_SETTINGS)

    text = CONSTANTS.read_text()
    script.print_header("Fitted", "Median error", "Worst")
    if not arguments.extremes:
        text = fit_ordinary(text, ordinary)
    at_medium = [each for each in ordinary if each.setting.preset == "medium"]
    CONSTANTS.write_text(fit_extremes(text, at_medium, extreme))
    script.run(["clang-format", "-i", CONSTANTS])


if __name__ == "__main__":
    main()
