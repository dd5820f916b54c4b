"""How near the rate model comes to clx264enc, on excerpts that it was not fitted to."""

import ctypes
import math
import sys
from pathlib import Path
from typing import Any, Sequence

import numpy

from tools.common import encoding, excerpts, script
from tools.common.coded import Coded, Setting, Video, coded

FULL_SIZE = [Setting(1, "medium", crf) for crf in (18, 23, 28, 33, 38)]
RUNGS = [Setting(share, "medium", crf) for share in (2 / 3, 1 / 2, 1 / 3) for crf in (23, 33)]


class Prediction(ctypes.Structure):
    _fields_ = [("bits", ctypes.c_double), ("psnr", ctypes.c_double),
                ("coded_psnr", ctypes.c_double), ("reserved", ctypes.c_void_p * 4)]


class Model:
    """The C API's rate model, given all frames of a video. Nothing is freed before the exit."""

    def __init__(self, build: Path, video: Video) -> None:
        import gi
        gi.require_version("Gst", "1.0")
        from gi.repository import Gst
        Gst.init(None)
        Gst.Registry.get().scan_path(str(build / "gst"))

        self.video = video
        self.library = ctypes.CDLL(str(build / "gst/lib/meta/libgstcllookahead-1.0.so"))
        self.library.gst_cl_rate_model_new.restype = ctypes.c_size_t
        self.library.gst_cl_rate_model_add_frame.restype = ctypes.c_size_t
        self.frames = []
        model = self.new_model()
        pipeline = Gst.parse_launch(f"{encoding.reader(video.raw)} ! cllookahead "
                                    "! appsink name=sink sync=false max-buffers=4")
        pipeline.set_state(Gst.State.PLAYING)
        while sample := pipeline.get_by_name("sink").emit("pull-sample"):
            # PyGObject's hash is the address.
            caps, buffer = (ctypes.c_void_p(hash(each))
                            for each in (sample.get_caps(), sample.get_buffer()))
            self.library.gst_cl_rate_model_set_caps(model, caps)
            self.frames.append(self.library.gst_cl_rate_model_add_frame(model, buffer))
        pipeline.set_state(Gst.State.NULL)
        if len(self.frames) != video.frames:
            sys.exit(f"{video.raw} was not analysed")

    def new_model(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.library.gst_cl_rate_model_new(None))

    def arguments(self, frame: int, setting: Setting) -> tuple[Any, ...]:
        return (ctypes.c_void_p(self.frames[frame]), *self.video.scaled(setting.share),
                ctypes.c_double(setting.crf))

    def predict(self, model: ctypes.c_void_p, frame: int, setting: Setting) -> Prediction:
        result = Prediction()
        self.library.gst_cl_rate_model_predict(model, *self.arguments(frame, setting),
                                               ctypes.byref(result))
        return result

    def uncorrected_errors(self, setting: Setting, truth: Coded) -> tuple[float, float]:
        """The relative error of the predicted size, and the error of the PSNR in dB."""
        model = self.new_model()
        frames = [self.predict(model, frame, setting) for frame in range(len(self.frames))]
        mse = numpy.mean([255 ** 2 / 10 ** (frame.psnr / 10) for frame in frames])
        return (sum(frame.bits for frame in frames) / truth.bits.sum() - 1,
                10 * math.log10(truth.shown_error.mean() / mse))

    def next_second_errors(self, setting: Setting, truth: Coded) -> list[float]:
        """The relative error of each second's size, once corrected with all earlier frames."""
        model, second, errors = self.new_model(), round(self.video.rate), []
        for start in range(second, len(self.frames) - second + 1, second):
            for frame in range(start - second, start):
                self.library.gst_cl_rate_model_correct(model, *self.arguments(frame, setting),
                                                       ctypes.c_uint64(int(truth.bits[frame])))
            bits = sum(self.predict(model, start + i, setting).bits for i in range(second))
            errors.append(bits / truth.bits[start:start + second].sum() - 1)
        return errors


def median_and_worst(errors: Sequence[float], form: str) -> str:
    return f"{numpy.median(numpy.abs(errors)):{form}} / {max(errors, key=abs):+{form}}"


def main() -> None:
    arguments = script.argument_parser(__doc__, cache=True).parse_args()
    script.print_header("Excerpt", "Size", "Size of a rung", "Next second", "PSNR, dB",
                        "PSNR of a rung")
    forms = ".1%", ".1%", ".1%", ".2f", ".2f"
    all_errors: list[list[float]] = [[] for _ in forms]
    for excerpt in excerpts.CHECK:
        video = Video.of(excerpts.decode(excerpt, arguments.clips, arguments.cache))
        model = Model(arguments.build, video)
        truth = dict(zip(FULL_SIZE + RUNGS,
                         coded(arguments.build, video, arguments.cache, FULL_SIZE + RUNGS)))
        (size, psnr), (rung_size, rung_psnr) = (
            zip(*(model.uncorrected_errors(each, truth[each]) for each in settings))
            for settings in (FULL_SIZE, RUNGS))
        seconds = [error for each in FULL_SIZE
                   for error in model.next_second_errors(each, truth[each])]
        errors = size, rung_size, seconds, psnr, rung_psnr
        script.print_row(excerpt.name, *(median_and_worst(each, form) if each else ""
                                         for each, form in zip(errors, forms)))
        for column, each in zip(all_errors, errors):
            column += each
    script.print_row("**All**", *(f"**{median_and_worst(each, form)}**"
                                  for each, form in zip(all_errors, forms)))


if __name__ == "__main__":
    main()
