#include "gst/lib/neighbours/encoder_workaround.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/lib/common/version.hpp"

namespace cllookahead {
namespace {

using CodecFramePtr = Owned<GstVideoCodecFrame, gst_video_codec_frame_unref>;

bool encoders_mistime_requests() {
  const Version version = gstreamer_version();
  return version < (version.minor == 24 ? Version{1, 24, 13} : Version{1, 26, 1});
}

/// Gives the encoder its input segment, moved by as much as it moved the timestamp of `frame`,
/// which it first clipped to `earliest`.
void advance_output_segment(GstVideoEncoder* encoder, const GstVideoCodecFrame& frame,
                            GstClockTime earliest) {
  if (frame.input_buffer == nullptr || !GST_BUFFER_PTS_IS_VALID(frame.input_buffer)) return;
  const GstClockTime shift = frame.pts - std::max(GST_BUFFER_PTS(frame.input_buffer), earliest);
  GstSegment& segment = encoder->output_segment = encoder->input_segment;
  for (guint64* time : {&segment.start, &segment.stop, &segment.position}) {
    if (GST_CLOCK_TIME_IS_VALID(*time)) *time += shift;
  }
}

std::vector<CodecFramePtr> frames_in(GstVideoEncoder* encoder) {
  const Owned<GList, g_list_free> list(gst_video_encoder_get_frames(encoder));
  std::vector<CodecFramePtr> frames;
  for (const GList* item = list.get(); item != nullptr; item = item->next) {
    frames.emplace_back(static_cast<GstVideoCodecFrame*>(item->data));
  }
  return frames;
}

bool holds_forced_keyframe(GstVideoEncoder* encoder) {
  return std::ranges::any_of(frames_in(encoder), [](const CodecFramePtr& frame) {
    return GST_VIDEO_CODEC_FRAME_IS_FORCE_KEYFRAME(frame.get());
  });
}

bool has_timestamp(GstEvent* request) {
  GstClockTime timestamp = GST_CLOCK_TIME_NONE;
  gst_structure_get_clock_time(gst_event_get_structure(request), "timestamp", &timestamp);
  return GST_CLOCK_TIME_IS_VALID(timestamp);
}

void make_untimed(GstPadProbeInfo* info) {
  GstEvent* event = gst_event_make_writable(GST_PAD_PROBE_INFO_EVENT(info));
  gst_structure_set(gst_event_writable_structure(event), "running-time", G_TYPE_UINT64,
                    GST_CLOCK_TIME_NONE, nullptr);
  gst_event_set_running_time_offset(event, 0);
  GST_PAD_PROBE_INFO_DATA(info) = event;
}

GstPadProbeReturn prepare_for_request(GstVideoEncoder* encoder, GstPadProbeInfo* info) {
  const CodecFramePtr oldest(gst_video_encoder_get_oldest_frame(encoder));
  const bool has_output =
      EventPtr(gst_pad_get_sticky_event(encoder->srcpad, GST_EVENT_SEGMENT, 0)) != nullptr;
  if (!has_output) {
    if (oldest) advance_output_segment(encoder, *oldest, encoder->input_segment.start);
    // An encoder's first frame is a keyframe anyway.
    return !oldest && has_timestamp(GST_EVENT(info->data)) ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
  }
  // The same lag follows a change of segment, as between two files. Advancing would then mistime a
  // keyframe of the old segment. An untimed request is safe, but is lost behind another untimed
  // one.
  if (encoder->output_segment.base != encoder->input_segment.base) {
    if (oldest && !holds_forced_keyframe(encoder)) {
      advance_output_segment(encoder, *oldest, 0);
    } else {
      make_untimed(info);
    }
  }
  return GST_PAD_PROBE_OK;
}

/// Has no state, and does no harm when another cllookahead's probe has run before it.
GstPadProbeReturn on_encoder_event(GstPad* pad, GstPadProbeInfo* info, gpointer) {
  if (!gst_video_event_is_force_key_unit(GST_PAD_PROBE_INFO_EVENT(info))) return GST_PAD_PROBE_OK;
  auto* encoder = reinterpret_cast<GstVideoEncoder*>(GST_PAD_PARENT(pad));
  GST_VIDEO_ENCODER_STREAM_LOCK(encoder);
  const GstPadProbeReturn verdict = prepare_for_request(encoder, info);
  GST_VIDEO_ENCODER_STREAM_UNLOCK(encoder);
  return verdict;
}

bool is_encoder_pad(GstPad* pad) {
  const ElementPtr element = element_of(pad);
  return GST_IS_VIDEO_ENCODER(element.get());
}

}  // namespace

void EncoderWorkaround::apply(GstPad* src_pad) {
  static const bool is_needed = encoders_mistime_requests();
  if (!is_needed) return;
  // Let go of the pads of encoders that are gone.
  std::erase_if(probes_, [](const auto& probe) { return !element_of(probe.first); });

  const PadWalk walk(src_pad, sink_pads_after, is_encoder_pad);
  for (const PadPtr& pad : walk.ends) {
    if (probes_.contains(pad.get())) continue;
    probes_.try_emplace(pad.get(), pad.get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                        on_encoder_event);
    CL_INFO(GST_PAD_PARENT(src_pad),
            "this GStreamer mistimes keyframe requests, so a probe goes on %" GST_PTR_FORMAT,
            pad.get());
  }
}

// x265enc closes libx265 on a new bitrate without fetching its frames. No event drains it short of
// EOS, after which a flush would move its timestamps. Its `finish` only sends the frames on.
void drain_encoder(GstElement* element) {
  GstVideoEncoder* encoder = GST_VIDEO_ENCODER(element);
  GST_VIDEO_ENCODER_STREAM_LOCK(encoder);
  for (size_t before = SIZE_MAX, held = frames_in(encoder).size(); held > 0 && held < before;
       before = std::exchange(held, frames_in(encoder).size())) {
    GST_VIDEO_ENCODER_GET_CLASS(encoder)->finish(encoder);
  }
  GST_VIDEO_ENCODER_STREAM_UNLOCK(encoder);
}

// From 1.22 to 1.28, that is all that its `flush` does once it holds no frame.
void reopen_encoder(GstElement* element) {
  GstVideoEncoder* encoder = GST_VIDEO_ENCODER(element);
  GST_VIDEO_ENCODER_STREAM_LOCK(encoder);
  GST_VIDEO_ENCODER_GET_CLASS(encoder)->flush(encoder);
  GST_VIDEO_ENCODER_STREAM_UNLOCK(encoder);
}

// From 1.22 to 1.28, their set_property() reads only the flags of the description that it is given.
void set_while_playing(GstElement* element, GParamSpec* spec, const char* text) {
  const auto flags = static_cast<GParamFlags>(int{G_PARAM_WRITABLE} | GST_PARAM_MUTABLE_PLAYING);
  const Owned<GParamSpec, g_param_spec_unref> playing(
      g_param_spec_ref_sink(g_param_spec_pointer(spec->name, nullptr, nullptr, flags)));
  ScopedValue value(spec->value_type);
  if (G_VALUE_HOLDS_STRING(&value)) {
    g_value_set_string(&value, text);
  } else if (!gst_value_deserialize(&value, text)) {
    return;
  }
  G_OBJECT_CLASS(g_type_class_peek(spec->owner_type))
      ->set_property(G_OBJECT(element), spec->param_id, &value, playing.get());
}

}  // namespace cllookahead
