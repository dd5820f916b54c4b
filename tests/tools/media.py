"""Files of many kinds for the program's tests, and what FFmpeg sees in a file."""

import json
import re
import subprocess
from dataclasses import dataclass

import numpy as np

from support import FolderTest, decibels

H264 = "-c:v libx264 -preset veryfast -crf 16"
VIDEO = "-i input.y4m"
# A tone that starts at 1.5 s shows whether the sound has moved.
SOUND = "-f lavfi -i 'aevalsrc=gte(t\\,1.5)*sin(3000*t)/2:d=4.5:s=16000'"
COLOURED = "geq=lum='lum(X,Y)':cb=100+X/4:cr=160-Y/2"

# Each makes the file of its name. Later ones may read base.mp4.
KINDS = {
    "base.mp4": f"{VIDEO} {SOUND} -vf \"{COLOURED}\" {H264} -g 20 -sc_threshold 0",
    "trimmed.mp4": "-ss 0.52 -i base.mp4 -c copy",
    "late.mp4": f"-itsoffset 0.75 {VIDEO} {SOUND} -fps_mode passthrough {H264}",
    "late-sound.mkv": f"{VIDEO} -itsoffset 0.6 {SOUND} {H264} -c:a ac3 -ar 32000",
    "mid-gop.ts": "-i base.mp4 -c copy -bsf:v 'noise=drop=lt(n\\,7)'",
    "variable.mkv": f"-i base.mp4 -vf 'setpts=PTS+gte(N\\,60)*(N-60)/20/TB' {H264} -c:a copy "
                    "-fps_mode passthrough -enc_time_base:v 1:1000",
    "pause.mp4": f"{VIDEO} -vf 'setpts=PTS+gte(N\\,60)*15/TB' -fps_mode passthrough {H264}",
    "rotated.mp4": "-i base.mp4 -c copy -metadata:s:v rotate=90",
    "upside-down.mov": "-i base.mp4 -c copy -metadata:s:v rotate=180",
    "anamorphic.mkv": f"-i base.mp4 -vf setsar=4/3 {H264} -c:a copy",
    "odd.webm": "-i base.mp4 -vf scale=321:181,setsar=1 -c:v libvpx -deadline realtime -b:v 3M",
    "hlg.mkv": "-i base.mp4 -pix_fmt yuv420p10le -color_primaries bt2020 -color_trc arib-std-b67 "
               f"-colorspace bt2020nc {H264} -c:a copy",
    "interlaced.ts": "-i base.mp4 -vf scale=320:192,setfield=bff -flags +ildct+ilme -top 0 "
                     "-c:v mpeg2video -q:v 2 -c:a mp2",
    "two-videos.mkv": "-i base.mp4 -f lavfi -i testsrc=s=64x48:d=1 -map 1 -map 0 "
                      f"{H264} -c:v:1 copy -c:a copy -disposition:v 0",
    "cover.mp4": "-i base.mp4 -f lavfi -i color=red:s=640x640:d=0.04 -map 0 -map 1 -c copy "
                 "-c:v:1 mjpeg -disposition:v:1 attached_pic",
    "silent.h264": "-i base.mp4 -an -c copy",
    "camera.avi": "-i base.mp4 -c:v mjpeg -q:v 2 -pix_fmt yuvj422p -c:a pcm_s16le",
    "divx.avi": "-i base.mp4 -c:v mpeg4 -bf 2 -q:v 2 -c:a libmp3lame",
    "h264.avi": "-i base.mp4 -c:v libx264 -preset ultrafast -crf 16 -c:a pcm_u8",
    "slides.mp4": f"-r 1 {VIDEO} {H264}",
    "screen.mov": "-i base.mp4 -an -c:v png -compression_level 0",
}
AWKWARD_NAME = "-it's \"a\" $(b) %d:[1],\n\udcff.MP4"


def soft_telecine(stream):
    """Flags film in MPEG-2 without B-frames as 29.97 frames a second, by repeating fields."""
    data = bytearray(stream)
    picture = 0
    for start in re.finditer(b"\0\0\1[\xb3\xb5]", stream):
        at = start.end()
        if data[at - 1] == 0xb3:
            data[at + 3] = data[at + 3] & 0xf0 | 4  # frame_rate_code
        elif data[at] >> 4 == 1:
            data[at + 1] &= ~0x08  # progressive_sequence
        elif data[at] >> 4 == 8:
            top_first, repeats = picture % 4 in (0, 3), picture % 2 == 0
            data[at + 3] = data[at + 3] & ~0x82 | top_first << 7 | repeats << 1
            picture += 1
    return data


@dataclass
class Seen:
    """A file as FFmpeg plays it: upright, and with times from the start of its earliest stream."""

    name: str
    file: dict
    streams: list
    chapters: list
    video: dict
    frames: list
    sound: list  # The frames of all audio streams.
    pictures: np.ndarray  # Small, in RGB.

    @property
    def times(self):
        start = float(self.file.get("start_time", 0))
        return np.array([float(frame["best_effort_timestamp_time"]) - start
                         for frame in self.frames if "best_effort_timestamp_time" in frame])

    @property
    def keyframes(self):
        return [n for n, frame in enumerate(self.frames) if frame["key_frame"]]

    @property
    def shape(self):
        across, down = map(int, self.video.get("sample_aspect_ratio", "1:1").split(":"))
        shape = self.video["width"] * across / (self.video["height"] * down)
        turns = [side.get("rotation", 0) for side in self.video.get("side_data_list", [])]
        return 1 / shape if any(turn % 180 for turn in turns) else shape

    def of_type(self, kind):
        return [stream for stream in self.streams if stream["codec_type"] == kind]

    def psnr(self, other):
        """Of the worst frame."""
        errors = (self.pictures.astype(np.float32) - other.pictures) ** 2
        return decibels(errors.mean(axis=1).max())


class MediaTest(FolderTest):
    @classmethod
    def ffmpeg(cls, options, name):
        cls.shell(f"ffmpeg -v error -nostdin -y {options} {name}")

    @classmethod
    def make(cls, *names):
        for name in names:
            cls.ffmpeg(KINDS[name], name)

    def program(self, *arguments, status=0):
        return self.run_command("cllookahead", *arguments, status=status)

    def output_of(self, *command):
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout

    def ffprobe(self, name, *options):
        text = self.output_of("ffprobe", "-v", "quiet", "-of", "json", *options, f"file:{name}")
        return json.loads(text)

    def tone_start(self, name):
        """As the file's own timestamps count."""
        log = self.output_of("ffmpeg", "-v", "quiet", "-copyts", "-i", f"file:{name}", "-vn",
                             "-af", "silencedetect=0.25:0.1,ametadata=print:file=-", "-f", "null",
                             "/dev/null")
        return float(re.search(rb"silence_end=(\S+)", log)[1])

    def see(self, name):
        """The video is the largest one that is no cover."""
        found = self.ffprobe(name, "-show_format", "-show_streams", "-show_chapters",
                             "-show_frames")
        video = max((stream for stream in found["streams"] if stream["codec_type"] == "video"
                     and not stream["disposition"]["attached_pic"]), key=lambda s: s["width"])
        pixels = self.output_of(
            "ffmpeg", "-v", "quiet", "-i", f"file:{name}", "-map", f"0:{video['index']}",
            "-fps_mode", "passthrough", "-vf", "setpts=N/TB,scale=32:32:flags=area",
            "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
        frames = [frame for frame in found["frames"] if frame.get("stream_index") == video["index"]]
        sound = [frame for frame in found["frames"] if frame["media_type"] == "audio"]
        return Seen(name, found["format"], found["streams"], found["chapters"], video, frames,
                    sound, np.frombuffer(pixels, np.uint8).reshape(-1, 32 * 32 * 3))
