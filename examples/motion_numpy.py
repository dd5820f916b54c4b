#!/usr/bin/python3
"""Gets each frame's motion field as a NumPy array, and prints the camera's pan."""

import argparse
import signal
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from video_pipeline import BLOCK_META, FRAME_META, VideoPipeline, field


def motion_field(buffer: Any) -> NDArray[np.float32]:
    """Pixels moved right and down since the frame before, with the shape (rows, columns, 2)."""
    shape = field(buffer, BLOCK_META, "rows"), field(buffer, BLOCK_META, "columns"), 2
    vectors = np.frombuffer(field(buffer, BLOCK_META, "motion"), np.int16).reshape(shape)
    # The meta's vectors are in quarter pixels and point back to where the content was.
    return np.divide(-vectors, 4, dtype=np.float32)


def print_pan(buffer: Any) -> None:
    right, down = np.median(motion_field(buffer), axis=(0, 1))
    print(f"{field(buffer, FRAME_META, 'frame-number'):6} right {right:+7.2f} down {down:+7.2f}")


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly under `| head`.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    # Motion needs only the frame before, so nothing has to wait for frames to come.
    pipeline = VideoPipeline(parser.parse_args().video, "cllookahead depth=0 ! fakesink name=sink")
    pipeline.on_buffer("sink", "sink", print_pan)
    pipeline.run()


if __name__ == "__main__":
    main()
