"""Chooses the rungs of a ladder from one title's curves of bitrate and PSNR."""

import math
from dataclasses import dataclass
from itertools import groupby

import numpy as np

HEIGHTS = 2160, 1440, 1080, 720, 540, 432, 360, 270, 234, 180, 144, 108
CRFS = 14, 19, 23, 28, 33, 38, 43
SMALLEST_SHARE = 1 / 4  # Of the title's height.

STEP = 1.8  # In bitrate, from a rung to the next: wide enough to be worth a switch.
MOST_RUNGS = 6
COARSEST_CRF = 38
LEAST_KILOBITS = 50


@dataclass(frozen=True)
class Point:
    height: int
    crf: float
    kilobits: float
    psnr: float  # After scaling back to the title's size.


def rung(text: str) -> tuple[int, int]:
    """A height and a bitrate in kbit/s, from HEIGHT:KBPS on a command line."""
    height, kilobits = text.split(":")
    return int(height), int(kilobits)


def point_of(row: dict[str, str]) -> Point:
    """From a row of cllookaheadlog's rates."""
    return Point(int(row["height"]), float(row["crf"]), float(row["bitrate"]), float(row["psnr"]))


def at_bitrate(curve: list[Point], kilobits: float) -> Point | None:
    """Interpolates the points of one height, which are in order of rising CRF."""
    if not curve[-1].kilobits <= kilobits <= curve[0].kilobits:
        return None
    rates = [-math.log(point.kilobits) for point in curve]
    crf, psnr = (float(np.interp(-math.log(kilobits), rates, values))
                 for values in zip(*((point.crf, point.psnr) for point in curve)))
    return Point(curve[0].height, crf, kilobits, psnr)


def best_at(points: list[Point], kilobits: float) -> Point | None:
    curves = (list(curve) for _, curve in groupby(points, lambda point: point.height))
    reachable = [point for curve in curves
                 if (point := at_bitrate(curve, kilobits)) and point.crf <= COARSEST_CRF]
    return max(reachable, key=lambda point: point.psnr) if reachable else None


def choose_rungs(points: list[Point], top_crf: float) -> list[Point]:
    """The first of `points` have the title's own height, and so has the top rung."""
    height = points[0].height
    points = [point for point in points if SMALLEST_SHARE * height <= point.height <= height]
    rungs = [next(point for point in points if point.crf == top_crf)]
    while len(rungs) < MOST_RUNGS and (kilobits := rungs[-1].kilobits / STEP) >= LEAST_KILOBITS:
        lower = best_at([point for point in points if point.height <= rungs[-1].height], kilobits)
        if not lower:
            break
        rungs.append(lower)
    return rungs
