#!/usr/bin/env python3
"""How closely clx264enc and x264enc keep a bitrate and a VBV buffer, over 60 s with hard cuts.

Each cell is the error of the mean bitrate, the buffer's lowest fill (an underflow is below 0%),
and PSNR-Y / SSIM.
"""

import itertools
import tempfile
from pathlib import Path
from typing import Sequence

import encoding

FRAME_RATE = 24
SECONDS = 60
CLIP = encoding.Clip("tears_of_steel_battle.webm", 800, 332, SECONDS * FRAME_RATE)
BITRATES = (200, 800)
CAPACITIES = (0, 2000, 600)
ENCODERS = {"clx264enc": "clx264enc", "x264enc": encoding.STOCK}
INITIAL_FILL = 0.9  # x264's default.


def lowest_fill(sizes: Sequence[int], kbit_rate: int, milliseconds: int) -> float:
    """Plays the frames out of a buffer that fills at the bitrate."""
    capacity = kbit_rate * milliseconds
    fill = lowest = INITIAL_FILL * capacity
    for size in sizes:
        fill -= 8 * size
        lowest = min(lowest, fill)
        fill = min(fill + 1000 * kbit_rate / FRAME_RATE, capacity)
    return lowest / capacity


def describe(stream: Path, raw: Path, bitrate: int, capacity: int) -> str:
    sizes = [packet.size for packet in encoding.packets(stream)]
    error = 8 * sum(sizes) / SECONDS / (1000 * bitrate) - 1
    fill = f"{lowest_fill(sizes, bitrate, capacity):.0%}, " if capacity else ""
    point = encoding.measure(stream, raw)
    return f"{error:+.1%}, {fill}{point.psnr:.2f} / {point.ssim:.2f} dB"


def main() -> None:
    parser = encoding.argument_parser(__doc__)
    parser.add_argument("--preset", default="veryfast")
    arguments = parser.parse_args()
    settings = list(itertools.product(BITRATES, CAPACITIES))
    with tempfile.TemporaryDirectory() as scratch:
        raw = encoding.decode(CLIP, arguments.clips, Path(scratch))

        def stream(name: str, bitrate: int, capacity: int) -> Path:
            return raw.with_name(f"{name}-{bitrate}-{capacity}.h264")

        line = encoding.source(raw, encoding.DEEP_LOOKAHEAD)
        for (bitrate, capacity), name in itertools.product(settings, ENCODERS):
            encoder = (f"{ENCODERS[name]} speed-preset={arguments.preset} bitrate={bitrate} "
                       f"vbv-buf-capacity={capacity}")
            line += encoding.branch("frames", encoder, stream(name, bitrate, capacity))
        encoding.launch(arguments.build, line)

        encoding.print_header("`bitrate`", "`vbv-buf-capacity`", *ENCODERS)
        for setting in settings:
            cells = (describe(stream(name, *setting), raw, *setting) for name in ENCODERS)
            encoding.print_row(*map(str, setting), *cells)


if __name__ == "__main__":
    main()
