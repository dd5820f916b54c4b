"""Scores reported changes of shot against labelled ones.

A report matches one label that it overlaps, and a label one report. Among hard cuts, only cuts
match, and one inside a labelled transition counts neither way. Over both kinds any report may
match, so a detector that knows only cuts finds a transition with one cut in it.
"""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tools.common import footage


class Span(NamedTuple):
    """A transition's first and last frames, or a cut's frame twice."""
    first: int
    last: int

    def __str__(self) -> str:
        return str(self.first) if self.is_cut else f"{self.first}-{self.last}"

    @property
    def is_cut(self) -> bool:
        return self.first == self.last

    def meets(self, other: "Span", slack: int) -> bool:
        return self.first <= other.last + slack and other.first <= self.last + slack


@dataclass(frozen=True)
class Tally:
    found: tuple[Span, ...] = ()
    missed: tuple[Span, ...] = ()
    false: tuple[Span, ...] = ()

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.found + other.found, self.missed + other.missed, self.false + other.false)

    def __str__(self) -> str:
        return f"{len(self.missed)} / {len(self.false)}"

    @property
    def errors(self) -> str:
        return " / ".join(" ".join(map(str, sorted(spans))) or "-"
                          for spans in (self.missed, self.false))

    @property
    def f1(self) -> float:
        errors = len(self.missed) + len(self.false)
        return 2 * len(self.found) / (2 * len(self.found) + errors) if errors else 1.0


@dataclass(frozen=True)
class Score:
    cuts: Tally = Tally()
    both: Tally = Tally()

    def __add__(self, other: "Score") -> "Score":
        return Score(self.cuts + other.cuts, self.both + other.both)

    @property
    def transitions_found(self) -> int:
        return sum(not span.is_cut for span in self.both.found)


def tally(labels: list[Span], reports: list[Span], ignored: list[Span], slack: int) -> Tally:
    # Cuts come first on both sides, so that no transition beside one takes its match.
    left = sorted(reports, key=lambda span: (not span.is_cut, span))
    found: list[Span] = []
    missed: list[Span] = []
    for label in sorted(labels, key=lambda span: (not span.is_cut, span)):
        if match := next((report for report in left if report.meets(label, slack)), None):
            left.remove(match)
        (found if match else missed).append(label)
    false = (report for report in left if not any(report.meets(span, slack) for span in ignored))
    return Tally(tuple(found), tuple(missed), tuple(false))


@dataclass(frozen=True)
class Labels:
    file: str
    cuts: list[Span]
    transitions: list[Span]
    ignored: list[Span]

    def score(self, reports: list[Span], slack: int) -> Score:
        cuts = [report for report in reports if report.is_cut]
        return Score(tally(self.cuts, cuts, self.ignored + self.transitions, slack),
                     tally(self.cuts + self.transitions, reports, self.ignored, slack))


def as_spans(cuts: Iterable[int]) -> list[Span]:
    return [Span(frame, frame) for frame in cuts]


def spans_in(listing: str) -> list[Span]:
    return [Span(*frames) for frames in footage.frame_ranges(listing)]


def listed_labels(name: str) -> Labels:
    """Of a clip in tools/footage.toml."""
    clip = footage.CLIPS[name]
    return Labels(name, spans_in(clip.cuts), spans_in(clip.gradual), spans_in(clip.ignore))


def read_labels(path: Path) -> list[Labels]:
    with open(path, newline="") as table:
        return [Labels(row["file"], spans_in(row["cuts"]), spans_in(row.get("gradual", "-")),
                       spans_in(row["ignore"])) for row in csv.DictReader(table, delimiter="\t")]
