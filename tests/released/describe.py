"""Prints the interface of the installed elements and of the meta library, one fact a line."""

import re
import subprocess
import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402

ELEMENTS = ("cllookahead", "cllookaheadlog", "cllookaheadoverlay", "clmotion", "clfirstpass",
            "clratecontrol", "clx264enc", "clx264bin", "clx265enc", "clx265bin")
ACCESS = {
    "readable": GObject.ParamFlags.READABLE,
    "writable": GObject.ParamFlags.WRITABLE,
    "mutable-playing": Gst.PARAM_MUTABLE_PLAYING,
}


def describe_property(element, spec):
    default = element.get_property(spec.name)
    if isinstance(default, (GObject.GEnum, GObject.GFlags)):
        enum = type(default)
        default = int(default)
        if issubclass(enum, GObject.GEnum):
            yield from (f"value {n} {v.value_nick}" for n, v in enum.__enum_values__.items())
        else:
            yield from (f"flag {n} {v.first_value_nick}" for n, v in enum.__flags_values__.items())
    limits = f" from {spec.minimum} to {spec.maximum}" if hasattr(spec, "minimum") else ""
    access = " ".join(name for name, flag in ACCESS.items() if spec.flags & flag)
    yield f"{spec.value_type.name}{limits} default {default} {access}"


def describe_element(name):
    element = Gst.ElementFactory.make(name)
    yield f"plugin {element.get_factory().get_plugin_name()}"
    yield from (f"interface {each.name}" for each in GObject.type_interfaces(element))
    for spec in element.list_properties():
        if spec.owner_type.name.startswith("GstCl"):
            yield from (f"property {spec.name} {fact}" for fact in describe_property(element, spec))
    for pad in element.get_pad_template_list():
        yield f"pad {pad.name_template} {pad.get_caps().to_string()}"


def describe(library, elements=ELEMENTS):
    Gst.init(None)
    for name in elements:
        yield from (f"{name} {fact}" for fact in describe_element(name))
    headers = subprocess.check_output(["objdump", "-p", library], text=True)
    yield from (f"library soname {name}" for name in re.findall(r"SONAME\s+(\S+)", headers))
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True)
    yield from (f"library symbol {name}" for name in symbols.split() if name.startswith("gst_"))


if __name__ == "__main__":
    print(*describe(sys.argv[1]), sep="\n")
