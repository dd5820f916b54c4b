"""The settings that people type, for a bin and for the stock element beside it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import numpy

from tools.common import encoding

CRFS = (22, 27, 32, 37)
BUFFER_SECONDS = 0.6  # x264enc's default.
INITIAL_FILL = 0.9  # The default of both libraries.


@dataclass(frozen=True)
class Line:
    codec: str
    preset: str
    control: str  # "crf", "bitrate" with the element's default buffer, or "average" with none.
    zerolatency: bool = False
    live: bool = False
    properties: str = ""

    @property
    def name(self) -> str:
        words = (self.codec, self.preset, self.control, "zerolatency" * self.zerolatency,
                 "live" * self.live, *self.properties.split())
        return "-".join(word for word in words if word)

    @property
    def media(self) -> str:
        return self.codec.replace("x", "h")

    @property
    def buffer_seconds(self) -> float:
        return BUFFER_SECONDS if (self.codec, self.control) == ("x264", "bitrate") else 0

    @property
    def rate_reference(self) -> "Line":
        """A fast encode, whose bitrates at CRFS suit this line."""
        preset = "ultrafast" if (self.codec, self.preset) == ("x264", "ultrafast") else "veryfast"
        return Line("x264", preset, "crf", self.zerolatency)

    def reader(self, raw: Path) -> str:
        # This source can neither seek nor tell its length, so a bin takes it for live.
        return (f'multifilesrc location="{raw}" num-buffers=1 ! y4mdec' if self.live
                else encoding.reader(raw))

    def encoder(self, setting: int, stock: bool, options: str = "") -> str:
        """On one thread. `setting` is the CRF or the bitrate."""
        words = [f"{self.codec}enc" if stock else f"cl{self.codec}bin",
                 f"speed-preset={self.preset}", "tune=zerolatency" * self.zerolatency]
        if self.control != "crf":
            words.append(f"bitrate={setting}")
        if self.codec == "x265":
            # The two kilobytes of settings would count on a short clip.
            options += ":pools=none:frame-threads=1:info=0"
            options += f":crf={setting}" * (self.control == "crf")
        else:
            words += ["threads=1", "vbv-buf-capacity=0" * (self.control != "bitrate"),
                      f"pass=qual quantizer={setting}" * (self.control == "crf")]
        return " ".join([*words, self.properties,
                         f"option-string={options.lstrip(':')}" * bool(options)])


def kbit_rate(size: float, seconds: float) -> int:
    return max(round(size * 8 / 1000 / seconds), 10)


def lowest_fill(sizes: Sequence[float], kbit: int, buffer_seconds: float, rate: float) -> float:
    """The share of the VBV buffer that is left at worst. `sizes` are bytes, in coding order."""
    fill = lowest = INITIAL_FILL
    for size in numpy.array(sizes) * 8 / (1000 * kbit * buffer_seconds):
        lowest = min(lowest, fill - size)
        fill = min(max(fill - size, 0) + 1 / (rate * buffer_seconds), 1)
    return lowest
