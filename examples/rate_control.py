#!/usr/bin/python3
"""Steers a low-latency encoder's bitrate with clratecontrol, and measures the effect.

x264enc with tune=zerolatency sees no frame ahead, so at a constant bitrate easy scenes waste bits
that hard ones lack. This encodes a video both ways, and prints size and quality.
"""

import argparse
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from video_pipeline import Gst, VideoPipeline

ENCODER = "x264enc tune=zerolatency speed-preset=veryfast threads=1"


def encode(video: Path, target: int, steered: bool) -> tuple[float, NDArray[np.float64]]:
    """The bitrate in kbit/s, and each frame's mean squared luma error."""
    encoder = f'clratecontrol encoder="{ENCODER}"' if steered else ENCODER
    # With no allocation query and a width that divides by 4, rows of luma have no padding.
    pipeline = VideoPipeline(video, f"""
        videoscale ! video/x-raw,format=I420,width=[4,8192,4],height=[2,8192,2]
        ! identity drop-allocation=true ! cllookahead bframes=0
        ! {encoder} name=encoder bitrate={target}
        ! avdec_h264 max-threads=1 ! fakesink name=sink""")
    originals: deque[NDArray[np.uint8]] = deque()
    errors, seconds, kilobits = [], [], []

    def luma(buffer: Any) -> NDArray[np.uint8]:
        width, height = (pipeline.format_at("encoder", "sink", n) for n in ("width", "height"))
        return np.frombuffer(buffer.extract_dup(0, width * height), np.uint8)

    def before_encoder(buffer: Any) -> None:
        originals.append(luma(buffer))
        has_duration = buffer.duration != Gst.CLOCK_TIME_NONE
        seconds.append(buffer.duration / Gst.SECOND if has_duration else 0.04)

    def after_encoder(buffer: Any) -> None:
        kilobits.append(buffer.get_size() * 8 / 1000)

    def after_decoder(buffer: Any) -> None:
        errors.append(np.mean((luma(buffer).astype(float) - originals.popleft()) ** 2))

    pipeline.on_buffer("encoder", "sink", before_encoder)
    pipeline.on_buffer("encoder", "src", after_encoder)
    pipeline.on_buffer("sink", "sink", after_decoder)
    pipeline.run()
    return sum(kilobits) / sum(seconds), np.array(errors)


def psnr(errors: NDArray[np.float64]) -> float:
    return float(10 * np.log10(255**2 / max(errors.mean(), 1e-5)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--bitrate", type=int, default=1000, help="the constant one, in kbit/s")
    args = parser.parse_args()

    print("bitrate     kbit/s  PSNR-Y, all frames  PSNR-Y, worst tenth")
    bitrate = args.bitrate
    for name in "constant", "steered":
        # For a fair comparison, the second run aims at what the first one really spent.
        bitrate, errors = encode(args.video, max(1, round(bitrate)), steered=name == "steered")
        worst = errors[errors >= np.quantile(errors, 0.9)]
        print(f"{name:9} {bitrate:8.1f} {psnr(errors):16.2f} dB {psnr(worst):17.2f} dB")


if __name__ == "__main__":
    main()
