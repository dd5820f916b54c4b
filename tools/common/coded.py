"""What clx264enc really makes of an excerpt, frame by frame. Results are kept in a folder."""

import csv
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Sequence

import numpy
from numpy.typing import NDArray

from tools.common import encoding, script

SCALER = "videoscale method=catrom add-borders=false"
PRESETS = "ultrafast superfast veryfast faster fast medium slow slower veryslow placebo".split()


class Setting(NamedTuple):
    share: float  # The encoded height as a share of the video's.
    preset: str
    crf: int


@dataclass(frozen=True)
class Video:
    raw: Path
    width: int
    height: int
    rate: float
    frames: int

    @staticmethod
    def of(raw: Path) -> "Video":
        with raw.open("rb") as file:
            header = file.readline()
        width, height, ticks, seconds = map(int, re.findall(rb"W(\d+) H(\d+) F(\d+):(\d+)",
                                                            header)[0])
        frames = raw.stat().st_size // (width * height * 3 // 2 + len("FRAME\n"))
        return Video(raw, width, height, ticks / seconds, frames)

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    def scaled(self, share: float) -> tuple[int, int]:
        if share == 1:
            return self.width, self.height
        # At other widths, GStreamer 1.22's y4menc writes the padding of the rows too.
        return 8 * round(self.width * share / 8), 2 * round(self.height * share / 2)


@dataclass(frozen=True)
class Coded:
    """In display order. The errors are the luma's mean squared ones."""

    bits: NDArray[numpy.float64]
    error: NDArray[numpy.float64]  # Against what the encoder was given.
    shown_error: NDArray[numpy.float64]  # Scaled back, against the source.


def frame_bits(log: Path) -> list[int]:
    rows = csv.DictReader(log.read_text().splitlines())
    return [8 * int(row["buffer-size"])
            for row in sorted(rows, key=lambda row: int(row["frame-number"]))]


def stream_errors(streams: Sequence[Path], rung: Path, video: Video) -> list[list[list[float]]]:
    """For each stream, its errors against the rung and against the source."""
    luma, count = encoding.LUMA, len(streams)
    graph = [f"[{source}]{luma},split={count}" + "".join(f"[s{source}_{i}]" for i in range(count))
             for source in (0, 1)]
    for i, stream in enumerate(streams):
        graph += [f"[{i + 2}]split[b{i}][d{i}];[b{i}]{luma}[c{i}]",
                  f"[d{i}]scale={video.width}:{video.height},format=yuv420p,{luma}[e{i}]",
                  f"[c{i}][s0_{i}]psnr=f={stream}.0", f"[e{i}][s1_{i}]psnr=f={stream}.1"]
    inputs = [word for path in (rung, video.raw, *streams)
              for word in ("-threads", "1", "-i", str(path))]
    script.run(["ffmpeg", *inputs, "-filter_complex_threads", "1", "-lavfi", ";".join(graph),
                "-f", "null", "-"])
    return [[encoding.frame_errors(Path(f"{stream}.{source}").read_text()) for source in (0, 1)]
            for stream in streams]


def encode(build: Path, video: Video, wanted: dict[Path, Setting]) -> None:
    """One analysis serves all encodes."""
    with tempfile.TemporaryDirectory() as name:
        streams = {result: Path(name, f"{result.stem}.h264") for result in wanted}
        rungs = {share: video.raw if share == 1 else Path(name, f"{share}.y4m")
                 for share, _, _ in wanted.values()}
        line = encoding.source(video.raw, encoding.DEFAULT_LOOKAHEAD)
        for index, (share, rung) in enumerate(rungs.items()):
            width, height = video.scaled(share)
            line += (f"frames. ! queue ! {SCALER} ! video/x-raw,width={width},height={height} "
                     f"! tee name=r{index} ")
            if rung != video.raw:
                line += f"! queue ! y4menc ! filesink async=false location={rung} "
            line += "".join(f"r{index}. ! queue ! clx264enc threads=1 speed-preset={preset} "
                            f"crf={crf} ! video/x-h264,stream-format=byte-stream "
                            f"! cllookaheadlog format=csv location={streams[result]}.csv "
                            f"! filesink async=false location={streams[result]} "
                            for result, (own, preset, crf) in wanted.items() if own == share)
        encoding.launch(build, line)
        for share, rung in rungs.items():
            results = [result for result in wanted if wanted[result][0] == share]
            errors = stream_errors([streams[result] for result in results], rung, video)
            for result, (error, shown_error) in zip(results, errors):
                bits = frame_bits(Path(f"{streams[result]}.csv"))
                result.write_text(json.dumps([bits, error, shown_error]))


def coded(build: Path, video: Video, cache: Path, settings: Sequence[Setting]) -> list[Coded]:
    """A result for each setting. Only those that the cache lacks are encoded."""
    results = [cache / f"{video.raw.stem}-{video.scaled(share)[1]}-{preset}-{crf}.json"
               for share, preset, crf in settings]
    if wanted := {result: each for result, each in zip(results, settings) if not result.exists()}:
        encode(build, video, wanted)
    return [Coded(*numpy.array(json.loads(result.read_text()), float)) for result in results]
