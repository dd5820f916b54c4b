#!/usr/bin/python3
"""Steers a low-latency encoder's bitrate from the coming costs, and measures the effect.

x264enc with tune=zerolatency sees no frame ahead, so at a constant bitrate easy scenes waste bits
that hard ones lack. This encodes a video both ways, and prints size and quality.
"""

import argparse
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from video_pipeline import FRAME_META, Gst, VideoPipeline, field

NEAR_FRAMES = 8  # About as far as the encoder lags behind a new bitrate.
MEMORY_SECONDS = 20  # How far back the usual cost is taken from.
REPAY_SECONDS = 8  # How soon bits spent above the target are saved again.
EXPONENT = 0.7  # 0 is a constant bitrate, and 1 about a constant quantizer.
RANGE = 0.3, 3.0  # Of the bitrate, as a multiple of the target.


class Controller:
    """Gives the next few frames bits by their cost against the usual cost."""

    def __init__(self, target: int) -> None:
        self.target = target
        self.past: deque[float] = deque()
        self.seconds = 0.0
        self.kilobits = 0.0

    def next_bitrate(self, buffer: Any) -> int:
        duration = buffer.duration / Gst.SECOND if buffer.duration != Gst.CLOCK_TIME_NONE else 0.04
        coming = np.frombuffer(field(buffer, FRAME_META, "coming-costs"), np.uint64)
        demand = (1.0 + np.append(field(buffer, FRAME_META, "cost"), coming)) ** EXPONENT
        usual = (sum(self.past) + demand.sum()) / (len(self.past) + len(demand))
        debt = self.kilobits / self.target - self.seconds
        share = demand[:NEAR_FRAMES].mean() / usual * (1 - debt / REPAY_SECONDS)

        self.past.append(demand[0])
        if len(self.past) * duration > MEMORY_SECONDS:
            self.past.popleft()
        self.seconds += duration
        return max(1, round(self.target * float(np.clip(share, *RANGE))))


def encode(video: Path, target: int, steered: bool) -> tuple[float, NDArray[np.float64]]:
    """The bitrate in kbit/s, and each frame's mean squared luma error."""
    # With no allocation query and a width that divides by 4, rows of luma have no padding.
    pipeline = VideoPipeline(video, f"""
        videoscale ! video/x-raw,format=I420,width=[4,8192,4],height=[2,8192,2]
        ! identity drop-allocation=true ! cllookahead bframes=0
        ! x264enc name=encoder tune=zerolatency speed-preset=veryfast threads=1 bitrate={target}
        ! avdec_h264 max-threads=1 ! fakesink name=sink""")
    controller = Controller(target)
    originals: deque[NDArray[np.uint8]] = deque()
    errors = []

    def luma(buffer: Any) -> NDArray[np.uint8]:
        width, height = (pipeline.format_at("encoder", "sink", n) for n in ("width", "height"))
        return np.frombuffer(buffer.extract_dup(0, width * height), np.uint8)

    def before_encoder(buffer: Any) -> None:
        originals.append(luma(buffer))
        bitrate = controller.next_bitrate(buffer)
        if steered:
            pipeline["encoder"].props.bitrate = bitrate

    def after_encoder(buffer: Any) -> None:
        controller.kilobits += buffer.get_size() * 8 / 1000

    def after_decoder(buffer: Any) -> None:
        errors.append(np.mean((luma(buffer).astype(float) - originals.popleft()) ** 2))

    pipeline.on_buffer("encoder", "sink", before_encoder)
    pipeline.on_buffer("encoder", "src", after_encoder)
    pipeline.on_buffer("sink", "sink", after_decoder)
    pipeline.run()
    return controller.kilobits / controller.seconds, np.array(errors)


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
