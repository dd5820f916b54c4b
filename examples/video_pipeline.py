"""What the Python examples share: run a pipeline on a video file, and read the metas."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

__all__ = ["BLOCK_META", "FRAME_META", "Gst", "VideoPipeline", "field", "rung"]

Gst.init(None)

FRAME_META = "GstClLookaheadFrameMeta"
BLOCK_META = "GstClLookaheadBlockMeta"


def field(buffer: Any, meta: str, name: str) -> Any:
    """A field of a meta. Arrays come as bytes."""
    value = buffer.get_custom_meta(meta).get_structure().get_value(name)
    return value.get_data() if isinstance(value, GLib.Bytes) else value


def rung(text: str) -> tuple[int, int]:
    """A height and a bitrate in kbit/s, from HEIGHT:KBPS on a command line."""
    height, kilobits = text.split(":")
    return int(height), int(kilobits)


def is_gif(video: Path) -> bool:
    try:
        with video.open("rb") as file:
            return file.seekable() and file.read(4) == b"GIF8"
    except OSError:
        return False  # The pipeline will name the cause.


def feed_gif(source: Any, video: Path) -> None:
    """GStreamer 1.22's GIF demuxer repeats a frame for ever, so Pillow decodes for an appsrc."""
    from PIL import Image, ImageSequence

    def buffers() -> Iterator[Any]:
        time = 0
        with Image.open(video) as gif:
            source.props.caps = Gst.Caps.from_string(
                f"video/x-raw,format=RGBx,width={gif.width},height={gif.height},framerate=0/1")
            for frame in ImageSequence.Iterator(gif):
                buffer = Gst.Buffer.new_wrapped(frame.convert("RGBA").tobytes())
                # Browsers show a frame with no delay for a tenth of a second.
                buffer.duration = (frame.info.get("duration") or 100) * Gst.MSECOND
                buffer.pts = time
                time += buffer.duration
                yield buffer

    def push_next(_source: Any, _bytes: int, remaining: Iterator[Any] = buffers()) -> None:
        try:
            source.emit("push-buffer", next(remaining))
        except StopIteration:
            source.emit("end-of-stream")
        except Exception as error:  # Pillow has many kinds, and any would leave the source waiting.
            source.post_message(Gst.Message.new_error(source, GLib.Error(str(error)), ""))

    source.connect("need-data", push_next)


class VideoPipeline:
    """The decoded video of a file, then the elements of a launch line."""

    def __init__(self, video: Path, launch: str) -> None:
        self.video = video
        self.messages: dict[str, Any] = {}  # The last element message of each name.
        source = "appsrc format=time" if is_gif(video) else "filesrc"
        try:
            self.bin = Gst.parse_launch(f"{source} name=source ! decodebin name=decoder "
                                        f"! videoconvert name=input ! {launch}")
        except GLib.Error as error:
            sys.exit(f"{error.message}; docs/installation.md says how GStreamer finds the plugins")
        if source == "filesrc":
            # Paths are set as properties, since a launch line would read their spaces and quotes.
            self["source"].props.location = str(video)
        else:
            feed_gif(self["source"], video)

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
        wanted = Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.ELEMENT
        self.bin.set_state(Gst.State.PLAYING)
        try:
            while True:
                if not (message := bus.timed_pop_filtered(Gst.SECOND // 5, wanted)):
                    on_tick()
                elif message.type == Gst.MessageType.ELEMENT:
                    fields = message.get_structure().copy()
                    self.messages[fields.get_name()] = fields
                else:
                    break
            if message.type == Gst.MessageType.ERROR:
                no_video = self["decoder"].srcpads and not self["input"].sinkpads[0].is_linked()
                cause = "It has no video." if no_video else message.parse_error()[0].message
                sys.exit(f"{self.video}: {cause}")
            on_tick()
        finally:
            self.bin.set_state(Gst.State.NULL)
