/**
 * SECTION:element-clfirstpass
 *
 * Passes buffers on, and writes the plan of `cllookahead` as the files of x264's first pass, for a
 * second pass by the x264 program, FFmpeg or `x264enc`.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! cllookahead ! \
 *     clfirstpass bitrate=2000 location=stats-0.log ! fakesink
 * ]|
 */
#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

#include <atomic>

#include "gst/firstpass/ffmpeg_input.hpp"
#include "gst/firstpass/first_pass.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/gpu_memory.hpp"
#include "gst/lib/common/preset_values.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/lib/neighbours/memory_choice.hpp"

namespace cllookahead {
namespace {

struct FirstPassState {
  explicit FirstPassState(GstBaseTransform* element) : input(element, false) {
    gst_base_transform_set_passthrough(element, TRUE);
  }

  FirstPassSettings settings;  ///< Under the object lock.
  /// Null once the files are published or given up.
  std::unique_ptr<FirstPass> pass;
  std::atomic<guint32> last_seek = GST_SEQNUM_INVALID;
  FfmpegInput input;
};

using FirstPassElement = Subclass<GstBaseTransform, GstBaseTransformClass, FirstPassState>;

FirstPassState& state_of(gpointer element) { return FirstPassElement::state_of(element); }

PropertyTable<FirstPassSettings> make_properties() {
  PropertyTable<FirstPassSettings> table;
  table.add({"location", "Location",
             "Path of the statistics; the MB-tree file goes beside them, with \".mbtree\" added"},
            &FirstPassSettings::location);
  table.add({"bitrate", "Bitrate", "That of the second pass, in kbit/s"},
            &FirstPassSettings::bitrate, 1, 2'000'000);
  table.add_enum({"speed-preset", "Speed preset", "That of the second pass"},
                 &FirstPassSettings::speed_preset, "GstClRatePreset", kPresetValues);
  table.add({"key-int-max", "Longest keyframe interval",
             "That of the second pass (0 = the plan's, or less to suit every program's default)"},
            &FirstPassSettings::key_int_max, 0, 1 << 30);
  table.add({"force-mbtree", "Force MB-tree",
             "Write the offsets at ultrafast and superfast too, for a second pass with mbtree on"},
            &FirstPassSettings::force_mbtree);
  table.add({"variable-rate", "Variable frame rate",
             "Count time in nanoseconds, as for framerate=0/1, even if the caps have a frame rate"},
            &FirstPassSettings::variable_rate);
  table.add({"keep-all-frames", "Keep all frames",
             "Keep the incomplete first frames that FFmpeg drops, for a second pass by x264enc"},
            &FirstPassSettings::keep_all_frames);
  return table;
}

/// Runs `body` on the pass, and returns whether it went well. A fault gives the files up, so that
/// the end of stream that follows an error cannot publish a part of them.
gboolean with_pass(GstBaseTransform* element, auto body, Origin caller = Origin::current()) {
  const auto run = [&] {
    std::unique_ptr<FirstPass> pass = std::move(state_of(element).pass);
    if (!pass) {
      throw ElementError(GST_STREAM_ERROR_FAILED,
                         "The first pass has ended. It cannot go on after a seek, an error or the "
                         "end of its stream.");
    }
    body(*pass);
    state_of(element).pass = std::move(pass);
    return TRUE;
  };
  return guarded(element, FALSE, run, caller);
}

gboolean start(GstBaseTransform* element) {
  return guarded(element, FALSE, [&] {
    FirstPassState& state = state_of(element);
    const FirstPassSettings settings = locked_copy(element, state.settings);
    state.input = {element, settings.keep_all_frames};
    state.pass = std::make_unique<FirstPass>(settings);
    return TRUE;
  });
}

gboolean stop(GstBaseTransform* element) {
  if (state_of(element).pass) CL_INFO(element, "stopped before the end, so no files are written");
  state_of(element).pass.reset();
  return TRUE;
}

gboolean set_caps(GstBaseTransform* element, GstCaps* caps, GstCaps* /*out*/) {
  GstVideoInfo video;
  return read_video_info(caps, video) && state_of(element).pass &&
         with_pass(element, [&](FirstPass& pass) { pass.set_format(video); });
}

GstFlowReturn transform_ip(GstBaseTransform* element, GstBuffer* buffer) {
  const GstClockTime time =
      element->segment.format == GST_FORMAT_TIME
          ? gst_segment_to_running_time(&element->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer))
          : GST_CLOCK_TIME_NONE;
  const gboolean added = with_pass(element, [&](FirstPass& pass) {
    if (state_of(element).input.drops(buffer, pass.format())) {
      pass.leave_out(buffer);
    } else {
      pass.add(buffer, time);
    }
  });
  return added ? GST_FLOW_OK : GST_FLOW_ERROR;
}

void announce(GstBaseTransform* element, const FirstPass::Outcome& outcome) {
  const SecondPassOptions& options = outcome.options;
  const std::string text = options.text();
  CL_INFO(element, "wrote %" G_GINT64_FORMAT " frames at about CRF %.1f. %s", outcome.frames,
          outcome.crf, text.c_str());
  // gst-launch-1.0 prints only the second string.
  gst_element_message_full(GST_ELEMENT_CAST(element), GST_MESSAGE_INFO, GST_LIBRARY_ERROR,
                           GST_LIBRARY_ERROR_SETTINGS, g_strdup(text.c_str()),
                           g_strdup(text.c_str()), __FILE__, __func__, __LINE__);
  GstStructure* fields = gst_structure_new(
      "clfirstpass", "frames", G_TYPE_INT64, outcome.frames, "crf", G_TYPE_DOUBLE, outcome.crf,
      "x264", G_TYPE_STRING, options.x264.c_str(), "ffmpeg", G_TYPE_STRING, options.ffmpeg.c_str(),
      "x264enc", G_TYPE_STRING, options.x264enc.c_str(), nullptr);
  gst_element_post_message(GST_ELEMENT_CAST(element),
                           gst_message_new_element(GST_OBJECT_CAST(element), fields));
}

void end_stream(GstBaseTransform* element) {
  // A source that an error downstream has stopped ends its stream too.
  const GstFlowReturn flow = gst_pad_get_last_flow_return(element->srcpad);
  if (flow >= GST_FLOW_EOS && flow != GST_FLOW_NOT_LINKED) {
    with_pass(element, [&](FirstPass& pass) { announce(element, pass.finish()); });
  }
  state_of(element).pass.reset();
}

void refuse_seek(FirstPass& pass) {
  if (!pass.has_frames()) return;
  throw ElementError(GST_STREAM_ERROR_FAILED,
                     "A seek or flush broke the stream, and a first pass needs every frame once. "
                     "No files were written.");
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  // An event that is not serialized may come on any thread.
  if (!GST_EVENT_IS_SERIALIZED(event))
    return FirstPassElement::parent_class()->sink_event(element, event);
  FirstPassState& state = state_of(element);
  const GstEventType type = GST_EVENT_TYPE(event);
  const bool is_seek = type == GST_EVENT_FLUSH_STOP ||
                       (type == GST_EVENT_SEGMENT && GST_EVENT_SEQNUM(event) == state.last_seek);
  if (state.pass) state.pass->note(event);
  if (type == GST_EVENT_TAG) {
    guarded(element, false, [&] { return state.input.check_orientation(event), true; });
  }
  if (is_seek && state.pass) with_pass(element, refuse_seek);
  if (type == GST_EVENT_EOS && state.pass) end_stream(element);
  return FirstPassElement::parent_class()->sink_event(element, event);
}

/// A seek without a flush shows only in the number of the segment that answers it.
gboolean src_event(GstBaseTransform* element, GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) {
    state_of(element).last_seek = GST_EVENT_SEQNUM(event);
  }
  return FirstPassElement::parent_class()->src_event(element, event);
}

gboolean query(GstBaseTransform* element, GstPadDirection direction, GstQuery* query) {
  if (!FirstPassElement::parent_class()->query(element, direction, query)) return FALSE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS && direction == GST_PAD_SINK) {
    prefer_system_memory(query, element->sinkpad, element->srcpad);
  }
  return TRUE;
}

void init_class(GstBaseTransformClass* klass) {
  make_properties().serve(
      klass, [](GObject * object) -> auto& { return state_of(object).settings; });

  describe_element(klass,
                   {"clfirstpass", "First pass for x264", "Filter/Analyzer/Video",
                    "Writes the plan of cllookahead as the files that x264's second pass reads"});
  const CapsPtr video = readable_video_caps();
  add_pad_templates(klass, video, video);

  klass->start = start;
  klass->stop = stop;
  klass->set_caps = set_caps;
  klass->transform_ip = transform_ip;
  klass->sink_event = sink_event;
  klass->src_event = src_event;
  klass->query = query;
}

}  // namespace

GST_ELEMENT_REGISTER_DEFINE(clfirstpass, "clfirstpass", GST_RANK_NONE,
                            FirstPassElement::define<init_class>(GST_TYPE_BASE_TRANSFORM,
                                                                 "GstClFirstPass"))

}  // namespace cllookahead
