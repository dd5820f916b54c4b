"""Strict readers of CMX 3600 and OpenTimelineIO files, for machines without OpenTimelineIO.

Each gives the clips of the picture as (media, first frame, frames, frames of the transition into
it). Here, as in an EDL, a clip starts where that transition does.
"""

import json
import os
import re
from urllib.parse import unquote_to_bytes, urlparse

TIMECODE = r" (\d\d:[0-5]\d:[0-5]\d[:;]\d\d)"
EDIT = re.compile(r"(\d{3})  \S+ +V     (?:C       |(?:D   |W\d{3}) (\d{3}))" + 4 * TIMECODE)
NOTE = re.compile(r"\* (FROM CLIP NAME|TO CLIP NAME|OTIO REFERENCE FROM): (.+)")


def path_of(reference):
    return os.fsdecode(unquote_to_bytes(urlparse(reference).path))


def frame_of(timecode, rate, drops):
    assert (";" in timecode) == drops, timecode
    hours, minutes, seconds, frames = map(int, re.split("[:;]", timecode))
    minutes += 60 * hours
    skipped = round(rate) // 15 * (minutes - minutes // 10) if drops else 0
    assert frames < round(rate), timecode
    return (60 * minutes + seconds) * round(rate) + frames - skipped


def read_edl(path, rate, first_record=0):
    title, mode, *lines = path.read_text().splitlines()
    assert re.fullmatch("TITLE: .{1,70}", title), title
    drops = {"FCM: DROP FRAME": True, "FCM: NON-DROP FRAME": False}[mode]
    clips, recorded = [], first_record
    for line in filter(None, lines):
        if note := NOTE.fullmatch(line):
            if note[1] == "OTIO REFERENCE FROM":
                clips[-1] = path_of(note[2]), *clips[-1][1:]
            continue
        number, blend, *timecodes = EDIT.fullmatch(line).groups()
        start, end, record_start, record_end = (frame_of(t, rate, drops) for t in timecodes)
        assert (record_start, record_end) == (recorded, recorded + end - start), line
        recorded = record_end
        if blend:
            assert clips.pop()[1:3] == (start, 0), line
        clips.append((None, start, end - start, int(blend or 0)))
        assert int(number) == len(clips), line
    return clips


def read_otio(path, rate):
    def frames(time):
        assert (time["OTIO_SCHEMA"], time["rate"]) == ("RationalTime.1", rate), time
        return time["value"]

    def extent(times):
        assert times["OTIO_SCHEMA"] == "TimeRange.1"
        return frames(times["start_time"]), frames(times["duration"])

    timeline = json.loads(path.read_text())
    stack = timeline["tracks"]
    track = stack["children"][0]
    assert [part["OTIO_SCHEMA"] for part in (timeline, stack, track)] + [track["kind"]] == [
        "Timeline.1", "Stack.1", "Track.1", "Video"]
    clips, before, after = [], 0, 0
    for item in track["children"]:
        if item["OTIO_SCHEMA"] == "Transition.1":
            before, after = frames(item["in_offset"]), frames(item["out_offset"])
            media, start, length, blend = clips.pop()
            clips.append((media, start, length - before, blend))
            continue
        reference = item["media_references"][item["active_media_reference_key"]]
        assert (item["OTIO_SCHEMA"], reference["OTIO_SCHEMA"]) == ("Clip.2", "ExternalReference.1")
        start, length = extent(item["source_range"])
        first, available = extent(reference["available_range"])
        assert first <= start and start + length <= first + available, item
        clips.append((path_of(reference["target_url"]), start - before, length + before,
                      before + after))
        before = after = 0
    return clips
