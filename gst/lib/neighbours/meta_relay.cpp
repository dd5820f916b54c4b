#include "gst/lib/neighbours/meta_relay.hpp"

#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

#include <algorithm>

#include "gst/lib/meta/gstclmotionmeta.h"
#include "gst/lib/neighbours/pad_graph.hpp"

namespace cllookahead {
namespace {

constexpr const char* kPictureMetas[] = {GST_CL_LOOKAHEAD_BLOCK_META_NAME, GST_CL_MOTION_META_NAME,
                                         GST_CL_MOTION_REQUEST_META_NAME};

/// Each makes one frame from each frame, in the thread that brings it.
bool is_gpu_converter(GstElement* element) {
  constexpr std::string_view kFactories[] = {"glupload",     "gldownload", "glcolorconvert",
                                             "glcolorscale", "cudaupload", "cudadownload",
                                             "cudaconvert",  "cudascale",  "cudaconvertscale"};
  const std::string_view name = factory_name(element);
  // A second VA device has its name in between, as in varenderD129postproc.
  return GST_IS_BASE_TRANSFORM(element) &&
         (std::ranges::count(kFactories, name) > 0 || name == "vapostproc" ||
          (name.starts_with("varender") && name.ends_with("postproc")));
}

bool may_turn_picture(GstElement* element) {
  int direction = GST_VIDEO_ORIENTATION_IDENTITY;
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "video-direction") != nullptr) {
    g_object_get(element, "video-direction", &direction, nullptr);
  }
  return direction != GST_VIDEO_ORIENTATION_IDENTITY;
}

bool read_current_video(GstPad* pad, GstVideoInfo& video) {
  const CapsPtr caps(gst_pad_get_current_caps(pad));
  return caps && gst_video_info_from_caps(&video, caps.get());
}

/// Gives `target` those of the picture metas that it lacks.
void transform_picture_metas(BufferPtr& target, GstBuffer* source, GQuark type, gpointer details) {
  for (const char* name : kPictureMetas) {
    GstCustomMeta* meta = gst_buffer_get_custom_meta(source, name);
    if (meta == nullptr || gst_buffer_get_custom_meta(target.get(), name) != nullptr) continue;
    target.reset(gst_buffer_make_writable(target.release()));
    meta->meta.info->transform_func(target.get(), &meta->meta, source, type, details);
  }
}

/// The frame that is inside a filter. Only its streaming thread uses this.
struct RelayedFrame {
  BufferPtr metas;  ///< A reference to the frame itself would make it read-only.
  bool has_crop = false;
};

GstPadProbeReturn keep_metas(GstPad*, GstPadProbeInfo* info, gpointer relayed) {
  auto& frame = *static_cast<RelayedFrame*>(relayed);
  GstBuffer* input = GST_PAD_PROBE_INFO_BUFFER(info);
  frame = {BufferPtr(gst_buffer_new()), gst_buffer_get_video_crop_meta(input) != nullptr};
  GstMetaTransformCopy whole{FALSE, 0, static_cast<gsize>(-1)};
  transform_picture_metas(frame.metas, input, _gst_meta_transform_copy, &whole);
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn restore_metas(GstPad* pad, GstPadProbeInfo* info, gpointer relayed) {
  const RelayedFrame frame = std::move(*static_cast<RelayedFrame*>(relayed));
  GstElement* filter = GST_PAD_PARENT(pad);
  // Some filters apply a crop meta, and others just drop it.
  const bool may_crop =
      frame.has_crop && gst_buffer_get_video_crop_meta(GST_PAD_PROBE_INFO_BUFFER(info)) == nullptr;
  GstVideoInfo before;
  GstVideoInfo after;
  if (!frame.metas || may_crop || may_turn_picture(filter) ||
      !read_current_video(GST_BASE_TRANSFORM_SINK_PAD(filter), before) ||
      !read_current_video(pad, after)) {
    return GST_PAD_PROBE_OK;
  }
  GstVideoMetaTransform scaling{&before, &after};
  BufferPtr output(GST_PAD_PROBE_INFO_BUFFER(info));
  transform_picture_metas(output, frame.metas.get(), gst_video_meta_transform_scale_get_quark(),
                          &scaling);
  info->data = output.release();
  return GST_PAD_PROBE_OK;
}

void add_relay(GstElement* filter) {
  auto frame = std::make_unique<RelayedFrame>();
  const auto destroy = [](gpointer owned) { delete static_cast<RelayedFrame*>(owned); };
  if (!g_object_replace_data(G_OBJECT(filter), "cllookahead-meta-relay", nullptr, frame.get(),
                             destroy, nullptr)) {
    return;
  }
  RelayedFrame* relayed = frame.release();
  gst_pad_add_probe(GST_BASE_TRANSFORM_SRC_PAD(filter), GST_PAD_PROBE_TYPE_BUFFER, restore_metas,
                    relayed, nullptr);
  gst_pad_add_probe(GST_BASE_TRANSFORM_SINK_PAD(filter), GST_PAD_PROBE_TYPE_BUFFER, keep_metas,
                    relayed, nullptr);
}

}  // namespace

void relay_metas_downstream(GstPad* source_pad) {
  for (const PadWalk walk(source_pad, sink_pads_after); const PadPtr& pad : walk.passed) {
    if (const ElementPtr element = element_of(pad.get()); is_gpu_converter(element.get())) {
      add_relay(element.get());
    }
  }
}

}  // namespace cllookahead
