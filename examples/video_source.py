"""Opens a video file so that decodebin's frames can be shown as players show them."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

# For videoflip, by the signs of a, b, c and d where the display matrix takes (x, y) to
# (a x + c y, b x + d y). GStreamer 1.22's own tag knows no flips, and only MP4's rotations.
DIRECTIONS = {(0, 1, -1, 0): "90r", (-1, 0, 0, -1): "180", (0, -1, 1, 0): "90l",
              (-1, 0, 0, 1): "horiz", (1, 0, 0, -1): "vert",
              (0, 1, 1, 0): "ul-lr", (0, -1, -1, 0): "ur-ll"}
INTERLACED = "tt", "bb", "tb", "bt"
FORMATS = "format=yuv420p|yuv420p10le|bgra"  # FFmpeg picks the one that loses least.


def probe(video: Path) -> tuple[Any, Any]:
    """The first video stream and its first packet. Empty for a pipe, which is read only once."""
    if not video.is_file():
        return {}, {}
    result = subprocess.run(
        ["ffprobe", "-v", "error", "-select_streams", "V:0", "-show_streams", "-show_packets",
         "-show_error", "-read_intervals", "%+#1", "-of", "json", video.absolute()],
        capture_output=True)
    facts = json.loads(result.stdout)
    if not facts.get("packets"):
        sys.exit(f"{video}: {facts['error']['string'] if 'error' in facts else 'It has no video'}.")
    return facts["streams"][0], facts["packets"][0]


def direction_of(stream: Any) -> str:
    for data in stream.get("side_data_list", []):
        if rows := [line.split() for line in data.get("displaymatrix", "").splitlines() if line]:
            signs = [(int(cell) > 0) - (int(cell) < 0) for row in rows[:2] for cell in row[1:3]]
            return DIRECTIONS.get((signs[0], signs[1], signs[2], signs[3]), "identity")
    return "auto"


class VideoSource:
    """`launch` ends in upright, progressive frames, and has a decodebin named decoder."""

    def __init__(self, video: Path) -> None:
        stream, packet = probe(video)
        # Where an edit list cuts through a frame, FFmpeg drops it and GStreamer keeps the rest.
        is_trimmed = "D" in packet.get("flags", "")
        self.least_first_seconds = 0.99 * float(packet.get("duration_time", 0)) * is_trimmed
        self.ffmpeg = None
        # GStreamer 1.22 repeats a GIF's frame for ever, and deinterlaces only 8 bits.
        # FFmpeg passes those on in a lossless codec.
        if stream.get("codec_name") == "gif" or stream.get("field_order") in INTERLACED:
            self.ffmpeg = subprocess.Popen(
                ["ffmpeg", "-nostdin", "-v", "error", "-noautorotate", "-i", video.absolute(),
                 "-map", "0:V:0", "-map", "0:a:0?", "-vf", f"yadif=deint=interlaced,{FORMATS}",
                 "-fps_mode", "passthrough", "-enc_time_base:v", "1:1000", "-c:v", "ffv1",
                 "-c:a", "pcm_f32le", "-f", "matroska", "-"], stdout=subprocess.PIPE)
        self.file = self.ffmpeg and self.ffmpeg.stdout or video.open("rb")
        # A descriptor, since a launch line would read a name's spaces and quotes, and needs UTF-8.
        self.launch = f"""filesrc location=/dev/fd/{self.file.fileno()} ! decodebin name=decoder
            ! videoconvert name=input ! videoflip video-direction={direction_of(stream)}"""

    def close(self) -> bool:
        """False if FFmpeg ended the stream with an error."""
        with self.file:
            if not self.ffmpeg:
                return True
            if stopped_early := bool(self.file.read(1)):
                self.ffmpeg.kill()
            return self.ffmpeg.wait() == 0 or stopped_early
