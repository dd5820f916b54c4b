#!/usr/bin/python3
"""Encodes a video as an HLS ladder, with rungs that suit its predicted rates. One analysis serves
every rung, so all segments align."""

import argparse
import csv
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import per_title
from video_pipeline import Gst, VideoPipeline

SEGMENT_SECONDS = 2
LOOKAHEAD = f"cllookahead segment-duration={SEGMENT_SECONDS * Gst.SECOND}"
PRESET = "veryfast"
AAC_LC = "mp4a.40.2"
ENCODERS = {
    "clx264enc": "clx264enc",
    # A stock encoder must add no keyframes of its own.
    "x264enc": "x264enc option-string=scenecut=0:keyint=infinite",
}
VIDEO_RANGES = {"bt2100-hlg": ",VIDEO-RANGE=HLG", "bt2100-pq": ",VIDEO-RANGE=PQ"}
# Audio waits for all the frames that the lookahead and the encoders hold.
LONG_QUEUE = "queue max-size-buffers=0 max-size-time=0 max-size-bytes=100000000"


@dataclass
class Rung:
    height: int
    kilobits: int
    crf: float | None = None
    width: int = 0  # These three are known once it is encoded.
    codec: str = ""
    colorimetry: str = ""

    @property
    def playlist(self) -> Path:
        return Path(f"{self.height}p-{self.kilobits}k/index.m3u8")

    def rate_settings(self, encoder: str) -> str:
        if self.crf is None:
            return f"bitrate={self.kilobits}"
        # A CRF gives hard scenes more, up to three times the mean over a segment.
        ceiling = f"bitrate={3 * self.kilobits} vbv-buf-capacity={1000 * SEGMENT_SECONDS}"
        if encoder == "clx264enc":
            return f"crf={self.crf:.1f} {ceiling}"
        return f"pass=qual quantizer={round(self.crf)} {ceiling}"


def predict_rungs(video: Path, top_crf: int) -> list[Rung]:
    heights = ",".join(map(str, ("100%", *per_title.HEIGHTS)))
    crfs = ",".join(map(str, sorted({top_crf, *per_title.CRFS})))
    pipeline = VideoPipeline(video, f"""{LOOKAHEAD} ! cllookaheadlog name=rates format=rates
        heights="{heights}" crfs="{crfs}" speed-preset={PRESET} ! fakesink""")
    with tempfile.NamedTemporaryFile("r") as log:
        pipeline["rates"].props.location = log.name
        pipeline.run()
        points = [per_title.point_of(row) for row in csv.DictReader(log) if row["shot"] == "all"]
    if not points:
        sys.exit(f"{video}: It has no frames.")
    return [Rung(point.height // 2 * 2, max(round(point.kilobits), 1), point.crf)
            for point in per_title.choose_rungs(points, top_crf)]


def has_audio(video: Path) -> bool:
    pipeline = VideoPipeline(video, "fakesink name=sink")
    kinds: set[str] = set()

    def look_and_stop(_buffer: Any) -> None:
        kinds.update(pad.get_current_caps().get_structure(0).get_name()
                     for pad in pipeline["decoder"].srcpads if pad.has_current_caps())
        pipeline.bin.get_bus().post(Gst.Message.new_eos(pipeline.bin))

    pipeline.on_buffer("sink", "sink", look_and_stop)
    pipeline.run()
    return "audio/x-raw" in kinds


def launch_line(rungs: list[Rung], encoder: str, audio: bool) -> str:
    launch = f"{LOOKAHEAD} ! tee name=rungs"
    if audio:
        launch += f"""
            decoder. ! audio/x-raw ! {LONG_QUEUE} ! audioconvert ! audioresample
            ! audio/x-raw,channels=[1,2],rate={{48000,44100}} ! avenc_aac ! aacparse
            ! audio/mpeg,stream-format=adts ! tee name=sound"""
    # A larger rung has more encoder threads, so it holds more frames; the queues bridge the gap.
    # Without async-handling, a race in GstBin can lose hlssink2's EOS.
    for index, each in enumerate(rungs):
        launch += f"""
            hlssink2 name=sink{index} target-duration={SEGMENT_SECONDS} async-handling=true
              send-keyframe-requests=false playlist-length=0 max-files=0
            rungs. ! queue max-size-buffers=64 max-size-bytes=0 max-size-time=0
            ! videoscale method=catrom add-borders=false ! videoconvert
            ! video/x-raw,format={{I420,I420_10LE}},width=[2,8192,2],height={each.height},
              pixel-aspect-ratio=1/1
            ! {ENCODERS[encoder]} name=encoder{index} speed-preset={PRESET}
              {each.rate_settings(encoder)}
            ! h264parse name=parser{index} ! video/x-h264,stream-format=byte-stream
            ! sink{index}.video"""
        if audio:
            launch += f" sound. ! {LONG_QUEUE} ! sink{index}.audio"
    return launch


def prepare(pipeline: VideoPipeline, index: int, each: Rung, folder: Path) -> None:
    """Tells a rung's sink where to write, and notes what its encoder makes."""
    playlist = folder / each.playlist
    playlist.parent.mkdir(parents=True, exist_ok=True)
    # A descriptor, since the sink would read a % in the folder's name, and needs UTF-8.
    place = f"/dev/fd/{os.open(playlist.parent, os.O_RDONLY)}"
    sink = pipeline[f"sink{index}"]
    sink.set_properties(playlist_location=f"{place}/{playlist.name}", location=f"{place}/%05d.ts")
    # At 29.97 frames a second a segment lasts 2.002 s. Without slack it would end at a cut.
    sink.children[0].props.max_size_time = SEGMENT_SECONDS * Gst.SECOND + Gst.SECOND // 10

    def note_format(buffer: Any) -> None:
        if each.codec:
            return
        each.width = pipeline.format_at(f"encoder{index}", "sink", "width")
        each.colorimetry = pipeline.format_at(f"encoder{index}", "sink", "colorimetry")
        # The profile, its constraints and the level open the sequence parameter set.
        stream = buffer.extract_dup(0, buffer.get_size())
        each.codec = "avc1." + re.findall(rb"\0\0\x01\x67(...)", stream, re.S)[0].hex()

    pipeline.on_buffer(f"parser{index}", "src", note_format)


def bandwidths(playlist: Path) -> str:
    """Bits a second of the densest segment, which is what BANDWIDTH must state, and of all."""
    lines = playlist.read_text().splitlines()
    segments = [(8 * playlist.with_name(name).stat().st_size, float(tag[8:].rstrip(",")))
                for tag, name in zip(lines, lines[1:]) if tag.startswith("#EXTINF:")]
    peak = max(bits / seconds for bits, seconds in segments if seconds > 0)
    all_bits, all_seconds = map(sum, zip(*segments))
    return f"BANDWIDTH={round(peak)},AVERAGE-BANDWIDTH={round(all_bits / all_seconds)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("folder", type=Path, help="gets master.m3u8 and a folder a rung")
    parser.add_argument("--rungs", type=per_title.rung, nargs="+", metavar="HEIGHT:KBPS",
                        help="in place of those that the predictions give")
    parser.add_argument("--crf", type=int, choices=range(1, 51), default=23, metavar="CRF",
                        help="of the top rung, where no rungs are given")
    parser.add_argument("--encoder", choices=ENCODERS, default="clx264enc")
    args = parser.parse_args()

    audio = has_audio(args.video)
    if args.rungs:
        rungs = [Rung(height, kilobits) for height, kilobits in args.rungs]
    else:
        rungs = predict_rungs(args.video, args.crf)
        for each in rungs:
            print(f"{each.height}p at CRF {each.crf:.1f}: about {each.kilobits} kbit/s",
                  file=sys.stderr)

    pipeline = VideoPipeline(args.video, launch_line(rungs, args.encoder, audio))
    for index, each in enumerate(rungs):
        prepare(pipeline, index, each, args.folder)
    pipeline.run()

    lines = ["#EXTM3U", "#EXT-X-INDEPENDENT-SEGMENTS"]
    for each in rungs:
        codecs = f"{each.codec},{AAC_LC}" if audio else each.codec
        lines += [f'#EXT-X-STREAM-INF:{bandwidths(args.folder / each.playlist)},CODECS="{codecs}",'
                  f"RESOLUTION={each.width}x{each.height}{VIDEO_RANGES.get(each.colorimetry, '')}",
                  str(each.playlist)]
    master = args.folder / "master.m3u8"
    master.write_text("\n".join(lines) + "\n")
    sys.stdout.buffer.write(bytes(master) + b"\n")


if __name__ == "__main__":
    main()
