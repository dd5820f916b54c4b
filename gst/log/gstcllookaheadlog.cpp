/**
 * SECTION:element-cllookaheadlog
 *
 * Passes buffers on, and writes what `cllookahead` found about them to a file.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! cllookahead ! \
 *     cllookaheadlog location=shots.csv format=shots ! fakesink
 * ]|
 */
#include <gst/base/gstbasetransform.h>

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/preset_values.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/log/log_writer.hpp"

namespace cllookahead {
namespace {

struct LogState {
  explicit LogState(GstBaseTransform* element) {
    gst_base_transform_set_passthrough(element, TRUE);
  }

  LogSettings settings;  ///< Under the object lock.
  std::unique_ptr<LogWriter> log;
};

using LogElement = Subclass<GstBaseTransform, GstBaseTransformClass, LogState>;

LogState& state_of(gpointer element) { return LogElement::state_of(element); }

PropertyTable<LogSettings> make_properties() {
  PropertyTable<LogSettings> table;
  table.add({"location", "Location", "Path of the file to write; it is emptied at each start"},
            &LogSettings::location);
  table.add_enum({"format", "Format", "What to write"}, &LogSettings::format,
                 "GstClLookaheadLogFormat", kFormats);
  table.add({"blocks", "Block arrays",
             "Also write each block's vectors, costs and QP offsets, and clmotion's arrays "
             "(jsonl only; about 400 kB a frame at 1080p)"},
            &LogSettings::blocks);
  table.add(
      {"heights", "Heights",
       "For the rates format: heights in lines, or shares of the input's, such as \"720,50%\""},
      &LogSettings::heights);
  table.add({"crfs", "CRF values", "For the rates format: the CRF values to predict, with commas"},
            &LogSettings::crfs);
  table.add_enum({"speed-preset", "Speed preset", "For the rates format: that of clx264enc"},
                 &LogSettings::speed_preset, "GstClRatePreset", kPresetValues);
  table.add(
      {"media", "Media",
       "For edl, otio and chapters: the video's path or URI; by default, the one that upstream "
       "reads"},
      &LogSettings::media);
  table.add(
      {"timecode-rate", "Timecode rate",
       "For shots, edl and otio: frames a second, such as 25 or 29.97; by default, the video's"},
      &LogSettings::timecode_rate);
  table.add({"start-timecode", "Start timecode",
             "For shots, edl and otio: that of the first frame, as HH:MM:SS:FF, or HH:MM:SS;FF for "
             "drop-frame; by default the video's own, or else from zero"},
            &LogSettings::start_timecode);
  table.add({"reel", "Reel", "For the edl format: the reel name of every event"},
            &LogSettings::reel);
  table.add({"audio-track", "Audio track",
             "For the otio format: add a track with the media's sound; unless this is set, silent "
             "media gets none"},
            &LogSettings::audio_track);
  table.note_when_set(&LogSettings::audio_track_is_set);
  table.add({"max-scene-length", "Maximum scene length",
             "For the av1an format: longer shots are split evenly (in frames; 0 = no limit, -1 = "
             "ten seconds)"},
            &LogSettings::max_scene_length, -1, G_MAXINT);
  table.add({"video-start", "Video start",
             "How long after the start of the media the first frame is shown (in nanoseconds; -1 = "
             "find it from upstream)"},
            &LogSettings::video_start, -1, G_MAXINT64);
  return table;
}

/// Runs `body` on the open log, and returns whether it went well.
gboolean with_log(GstBaseTransform* element, auto body, Origin caller = Origin::current()) {
  return guarded(
      element, FALSE,
      [&] {
        body(*state_of(element).log);
        return TRUE;
      },
      caller);
}

gboolean start(GstBaseTransform* element) {
  return guarded(element, FALSE, [&] {
    LogState& state = state_of(element);
    const LogSettings settings = locked_copy(element, state.settings);
    state.log = std::make_unique<LogWriter>(element, settings);
    return TRUE;
  });
}

gboolean stop(GstBaseTransform* element) {
  if (state_of(element).log) with_log(element, [](LogWriter& log) { log.close(); });
  state_of(element).log.reset();
  return TRUE;
}

gboolean set_caps(GstBaseTransform* element, GstCaps* caps, GstCaps* /*out*/) {
  return with_log(element, [&](LogWriter& log) { log.check_caps(caps); });
}

GstFlowReturn transform_ip(GstBaseTransform* element, GstBuffer* buffer) {
  return with_log(element, [&](LogWriter& log) { log.add(buffer); }) ? GST_FLOW_OK : GST_FLOW_ERROR;
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  if (GST_EVENT_IS_SERIALIZED(event)) with_log(element, [&](LogWriter& log) { log.note(event); });
  return LogElement::parent_class()->sink_event(element, event);
}

void init_class(GstBaseTransformClass* klass) {
  make_properties().serve(
      klass, [](GObject * object) -> auto& { return state_of(object).settings; });

  describe_element(klass,
                   {"cllookaheadlog", "Lookahead log", "Filter/Analyzer/Video",
                    "Writes the results of cllookahead as JSON Lines, CSV, a qpfile, predicted "
                    "rates, or shots for editors and encoders"});
  add_pad_templates(klass, "ANY");

  klass->start = start;
  klass->stop = stop;
  klass->set_caps = set_caps;
  klass->transform_ip = transform_ip;
  klass->sink_event = sink_event;
}

}  // namespace

GST_ELEMENT_REGISTER_DEFINE(cllookaheadlog, "cllookaheadlog", GST_RANK_NONE,
                            LogElement::define<init_class>(GST_TYPE_BASE_TRANSFORM,
                                                           "GstClLookaheadLog"))

}  // namespace cllookahead
