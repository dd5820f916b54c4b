#!/usr/bin/env python3
"""Frame-exact hard cuts against the folder's cuts.tsv: cllookahead, scenechange and x264.

A clip's cells are its missed cuts / false alarms. Each detector has its default settings.
"""

import csv
import os
import re
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import gi

import encoding

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

SCALES = {
    "Native size": "null",
    "640 pixels": "scale=640:640:force_original_aspect_ratio=decrease:force_divisible_by=2",
}
X264_KEYINT = 250


@dataclass(frozen=True)
class Tally:
    found: int = 0
    missed: int = 0
    false: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.found + other.found, self.missed + other.missed, self.false + other.false)

    def __str__(self) -> str:
        return f"{self.missed} / {self.false}"

    @property
    def f1(self) -> float:
        errors = self.missed + self.false
        return 2 * self.found / (2 * self.found + errors) if errors else 1.0


@dataclass(frozen=True)
class Labels:
    file: str
    cuts: set[int]
    ignored: set[int]

    def judge(self, reported: set[int]) -> Tally:
        false = reported - self.cuts - self.ignored
        return Tally(len(reported & self.cuts), len(self.cuts - reported), len(false))


def frames_in(listing: str) -> set[int]:
    """Reads "3,7-9" as 3, 7, 8 and 9, and "-" as none."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?", listing)
    return {frame for first, last in ranges for frame in range(int(first), int(last or first) + 1)}


def read_labels(folder: Path) -> list[Labels]:
    with open(folder / "cuts.tsv", newline="") as table:
        return [Labels(row["file"], frames_in(row["cuts"]), frames_in(row["ignore"]))
                for row in csv.DictReader(table, delimiter="\t")]


def play(pipeline: Gst.Element, raw: Path) -> None:
    pipeline.get_by_name("file").set_property("location", str(raw))
    pipeline.set_state(Gst.State.PLAYING)
    message = pipeline.get_bus().timed_pop_filtered(
        Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR)
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)


def pipeline_through(elements: str) -> Gst.Element:
    return Gst.parse_launch(f"filesrc name=file blocksize=1000000 ! y4mdec ! {elements} ! fakesink")


def our_cuts(raw: Path, properties: str) -> set[int]:
    log = raw.with_suffix(".csv")
    pipeline = pipeline_through(f"cllookahead {properties} ! cllookaheadlog name=log format=csv")
    pipeline.get_by_name("log").set_property("location", str(log))
    play(pipeline, raw)
    with open(log, newline="") as rows:
        return {int(row["frame-number"]) for row in csv.DictReader(rows) if row["scene-cut"] == "1"}


def scenechange_cuts(raw: Path) -> set[int]:
    """It reports a cut as a keyframe event before the frame."""
    cuts: set[int] = set()
    frames = 0

    def watch(_: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        nonlocal frames
        if info.type & Gst.PadProbeType.BUFFER:
            frames += 1
        elif info.get_event().has_name("GstForceKeyUnit"):
            cuts.add(frames)
        return Gst.PadProbeReturn.OK

    pipeline = pipeline_through("scenechange name=detector")
    pipeline.get_by_name("detector").get_static_pad("src").add_probe(
        Gst.PadProbeType.BUFFER | Gst.PadProbeType.EVENT_DOWNSTREAM, watch)
    play(pipeline, raw)
    return cuts


def x264_cuts(raw: Path) -> set[int]:
    """Its intra frames, but for the first and those that the keyframe interval forces."""
    stats = raw.with_suffix(".stats")
    encoding.run(["x264", "--pass", "1", "--no-mbtree", "--keyint", str(X264_KEYINT),
                  "--stats", stats, "-o", os.devnull, raw])
    intra = re.findall(r"^in:(\d+) \S+ type:([Ii])", stats.read_text(), re.MULTILINE)
    forced = {int(frame) + X264_KEYINT for frame, kind in intra if kind == "I"}
    return {int(frame) for frame, _ in intra} - forced - {0}


def detect(clip: Path, scale: str) -> dict[str, set[int]]:
    with tempfile.TemporaryDirectory() as scratch:
        raw = Path(scratch) / "clip.y4m"
        # y4mdec reads only 80 bytes of header, so the range and the aspect ratio stay out of it.
        encoding.run(["ffmpeg", "-i", clip, "-an", "-fps_mode", "passthrough", "-vf",
                      f"{scale},format=yuv420p,setsar=1,setparams=range=unknown", raw])
        return {
            "`cllookahead`": our_cuts(raw, ""),
            "`cllookahead depth=0`": our_cuts(raw, "depth=0"),
            "`scenechange`": scenechange_cuts(raw),
            "x264": x264_cuts(raw),
        }


def main() -> None:
    arguments = encoding.argument_parser(__doc__).parse_args()
    os.environ["GST_PLUGIN_PATH"] = str(arguments.build / "gst")
    Gst.init(None)
    for title, scale in SCALES.items():
        totals: dict[str, Tally] = defaultdict(Tally)
        for labels in read_labels(arguments.clips):
            reports = detect(arguments.clips / labels.file, scale)
            if not totals:
                encoding.print_header(title, "Cuts", *reports)
            tallies = {name: labels.judge(cuts) for name, cuts in reports.items()}
            encoding.print_row(labels.file, str(len(labels.cuts)), *map(str, tallies.values()))
            for name, tally in tallies.items():
                totals[name] += tally
        encoding.print_row("All", "", *map(str, totals.values()))
        encoding.print_row("F1", "", *(f"{total.f1:.3f}" for total in totals.values()))


if __name__ == "__main__":
    main()
