"""What the Python examples share: run a pipeline on a video file, and read the metas."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gi

from video_source import VideoSource

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

__all__ = ["BLOCK_META", "FRAME_META", "Gst", "VideoPipeline", "field"]

Gst.init(None)

FRAME_META = "GstClLookaheadFrameMeta"
BLOCK_META = "GstClLookaheadBlockMeta"


def field(buffer: Any, meta: str, name: str) -> Any:
    """A field of a meta. Arrays come as bytes."""
    value = buffer.get_custom_meta(meta).get_structure().get_value(name)
    return value.get_data() if isinstance(value, GLib.Bytes) else value


class VideoPipeline:
    """A file's first video stream, upright and deinterlaced, then the elements of a launch line."""

    def __init__(self, video: Path, launch: str) -> None:
        self.video = video
        try:
            self.source = VideoSource(video)
            self.bin = Gst.parse_launch(f"{self.source.launch} ! {launch}")
        except OSError as error:
            sys.exit(f"{error.filename}: {error.strerror}")
        except GLib.Error as error:
            sys.exit(f"{error.message}; docs/installation.md says how GStreamer finds the plugins")
        self["input"].sinkpads[0].add_probe(Gst.PadProbeType.BUFFER, self.drop_cut_frame)

    def drop_cut_frame(self, pad: Any, info: Any) -> Any:
        pad.remove_probe(info.id)
        is_cut = info.get_buffer().duration < self.source.least_first_seconds * Gst.SECOND
        return Gst.PadProbeReturn.DROP if is_cut else Gst.PadProbeReturn.OK

    def __getitem__(self, name: str) -> Any:
        return self.bin.get_by_name(name)

    def on_buffer(self, element: str, pad: str, callback: Callable[[Any], None]) -> None:
        """Calls back, on a streaming thread, with each buffer at a pad."""

        def probe(_pad: Any, info: Any) -> Any:
            callback(info.get_buffer())
            return Gst.PadProbeReturn.OK

        self[element].get_static_pad(pad).add_probe(Gst.PadProbeType.BUFFER, probe)

    def format_at(self, element: str, pad: str, name: str) -> Any:
        """A field of the caps at a pad, while the pipeline runs."""
        caps = self[element].get_static_pad(pad).get_current_caps()
        return caps.get_structure(0).get_value(name)

    def run(self, on_tick: Callable[[], None] = lambda: None) -> None:
        """Plays to the end, with `on_tick` five times a second. Exits with the cause on error."""
        bus = self.bin.get_bus()
        wanted = Gst.MessageType.EOS | Gst.MessageType.ERROR
        self.bin.set_state(Gst.State.PLAYING)
        try:
            while not (message := bus.timed_pop_filtered(Gst.SECOND // 5, wanted)):
                on_tick()
            if message.type == Gst.MessageType.ERROR:
                sys.exit(f"{self.video}: {message.parse_error()[0].message}")
            on_tick()
        finally:
            self.bin.set_state(Gst.State.NULL)
            is_whole = self.source.close()
        if not is_whole:
            sys.exit(f"{self.video}: FFmpeg could not decode it.")
