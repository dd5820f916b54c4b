"""Cuts and transitions against labels: cllookahead and its peers.

A clip's cells are its missed boundaries / false alarms. scene_scores.py has the rules.
"""

import csv
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gi

from tools.bench.scene_scores import Score, Span, as_spans, listed_labels, read_labels
from tools.common import excerpts, footage, script

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

X264_KEYINT = 250
SETS = ("held-out", "check", "fit")


def load_plugins(build: Path) -> None:
    os.environ["GST_PLUGIN_PATH"] = str(build / "gst")
    Gst.init(None)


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


def cllookahead(properties: str, raw: Path) -> list[Span]:
    log = raw.with_suffix(".csv")
    pipeline = pipeline_through(f"cllookahead {properties} ! cllookaheadlog name=log format=csv")
    pipeline.get_by_name("log").set_property("location", str(log))
    play(pipeline, raw)
    with open(log, newline="") as table:
        rows = list(csv.DictReader(table))
    cuts, starts, ends = ([int(row["frame-number"]) for row in rows if row[mark] == "1"]
                          for mark in ("scene-cut", "transition-start", "transition-end"))
    return as_spans(cuts) + list(map(Span, starts, ends))


def pyscenedetect(min_scene_len: int, raw: Path) -> list[Span]:
    import scenedetect  # Only this detector needs it.

    shots = scenedetect.detect(str(raw), scenedetect.AdaptiveDetector(min_scene_len=min_scene_len))
    return as_spans(start.frame_num for start, _ in shots[1:])


def scenechange(raw: Path) -> list[Span]:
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
    return as_spans(cuts)


def x264(raw: Path) -> list[Span]:
    """Its intra frames, but for the first and those that the keyframe interval forces."""
    stats = raw.with_suffix(".stats")
    script.run(["x264", "--pass", "1", "--no-mbtree", "--keyint", str(X264_KEYINT),
                "--stats", stats, "-o", os.devnull, raw])
    intra = re.findall(r"^in:(\d+) \S+ type:([Ii])", stats.read_text(), re.MULTILINE)
    forced = {int(frame) + X264_KEYINT for frame, kind in intra if kind == "I"}
    return as_spans({int(frame) for frame, _ in intra} - forced - {0})


DETECTORS: dict[str, Callable[[Path], list[Span]]] = {
    "cllookahead": partial(cllookahead, ""),
    "depth-0": partial(cllookahead, "depth=0"),
    "adaptive-1": partial(pyscenedetect, 1),
    "adaptive-15": partial(pyscenedetect, 15),
    "scenechange": scenechange,
    "x264": x264,
}


def detect(clip: Path, side: int | None, detectors: list[str]) -> dict[str, list[Span]]:
    scale = f"scale={side}:{side}:force_original_aspect_ratio=decrease:force_divisible_by=2"
    with tempfile.TemporaryDirectory() as scratch:
        raw = Path(scratch) / "clip.y4m"
        excerpts.decode_file(clip, raw, scale if side else "null")
        return {name: DETECTORS[name](raw) for name in detectors}


def main() -> None:
    parser = script.argument_parser(__doc__)
    parser.add_argument("--set", choices=SETS, default="check",
                        help="edited video whose errors nobody looks at, edited video that the "
                        "classifier was not fitted to, or fitted clips")
    parser.add_argument("--labels", type=Path, metavar="TSV",
                        help="score your own clips instead: a table with the columns file, cuts, "
                        "gradual and ignore, written as in tools/footage.toml")
    parser.add_argument("--side", type=int, help="scale the longer side to this many pixels")
    parser.add_argument("--slack", type=int, default=1, help="frames by which a report may be off")
    parser.add_argument("--detectors", nargs="+", choices=DETECTORS, default=list(DETECTORS),
                        help="adaptive-N is PySceneDetect's adaptive detector at min_scene_len=N")
    arguments = parser.parse_args()
    load_plugins(arguments.build)

    if arguments.labels:
        clips = [(arguments.clips / each.file, each) for each in read_labels(arguments.labels)]
    else:
        clips = [(footage.checked(arguments.clips, name), listed_labels(name))
                 for name in footage.USES[f"cuts-{arguments.set}"]]

    totals: dict[str, Score] = defaultdict(Score)
    only_here: dict[str, int] = defaultdict(int)
    is_blind = arguments.set == "held-out" and not arguments.labels
    if not is_blind:
        script.print_header("Clip", "Cuts", "Transitions", *arguments.detectors,
                            "Errors of the first")
    for clip, labels in clips:
        reports = detect(clip, arguments.side, arguments.detectors)
        scores = [labels.score(spans, arguments.slack) for spans in reports.values()]
        if not is_blind:
            script.print_row(labels.file, str(len(labels.cuts)), str(len(labels.transitions)),
                             *(str(score.both) for score in scores), scores[0].both.errors)
        for name, score in zip(reports, scores):
            totals[name] += score
            only_here[name] += len(set(score.cuts.found) - set(scores[0].cuts.found))

    script.print_header("Detector", "Cuts", "F1", "Transitions found", "Both", "F1",
                        "Cuts that the first misses")
    for name, total in totals.items():
        script.print_row(name, str(total.cuts), f"{total.cuts.f1:.3f}",
                         str(total.transitions_found), str(total.both), f"{total.both.f1:.3f}",
                         str(only_here[name]))


if __name__ == "__main__":
    main()
