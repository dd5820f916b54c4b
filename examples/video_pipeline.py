"""What the Python examples share: run a pipeline on a video file, and read the metas."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gi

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
    """The decoded video of a file, then the elements of a launch line."""

    def __init__(self, video: Path, launch: str) -> None:
        self.video = video
        try:
            self.bin = Gst.parse_launch(
                f"filesrc name=source ! decodebin name=decoder ! videoconvert name=input ! {launch}"
            )
        except GLib.Error as error:
            sys.exit(f"{error.message}; docs/installation.md says how GStreamer finds the plugins")
        # Paths are set as properties, since a launch line would read their spaces and quotes.
        self["source"].props.location = str(video)

    def __getitem__(self, name: str) -> Any:
        return self.bin.get_by_name(name)

    def on_buffer(self, element: str, pad: str, callback: Callable[[Any], bool | None]) -> None:
        """Calls back, on a streaming thread, with each buffer at a pad. False drops the buffer."""

        def probe(_pad: Any, info: Any) -> Any:
            keep = callback(info.get_buffer()) is not False
            return Gst.PadProbeReturn.OK if keep else Gst.PadProbeReturn.DROP

        self[element].get_static_pad(pad).add_probe(Gst.PadProbeType.BUFFER, probe)

    def format_at(self, element: str, pad: str, name: str) -> Any:
        """A field of the caps at a pad, while the pipeline runs."""
        caps = self[element].get_static_pad(pad).get_current_caps()
        return caps.get_structure(0).get_value(name)

    def run(self, on_tick: Callable[[], None] = lambda: None) -> None:
        """Plays to the end, with `on_tick` five times a second. Exits with the cause on error."""
        bus = self.bin.get_bus()
        ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
        self.bin.set_state(Gst.State.PLAYING)
        try:
            while not (message := bus.timed_pop_filtered(Gst.SECOND // 5, ends)):
                on_tick()
            if message.type == Gst.MessageType.ERROR:
                no_video = self["decoder"].srcpads and not self["input"].sinkpads[0].is_linked()
                cause = "It has no video." if no_video else message.parse_error()[0].message
                sys.exit(f"{self.video}: {cause}")
            on_tick()
        finally:
            self.bin.set_state(Gst.State.NULL)
