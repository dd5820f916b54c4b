#include "gst/lib/common/gpu_memory.hpp"

#include <algorithm>
#include <string>

#include "gst/lib/common/formats.hpp"

namespace cllookahead {
namespace {

constexpr const char* kGlMemory = "memory:GLMemory";
constexpr const char* kDmaBufMemory = "memory:DMABuf";
constexpr const char* kGpuMemories[] = {"memory:CUDAMemory", "memory:VAMemory", kGlMemory,
                                        kDmaBufMemory};

bool has_feature(const GstCaps* caps, guint index, const char* name) {
  const GstCapsFeatures* features = gst_caps_get_features(caps, index);
  return !gst_caps_features_is_any(features) && gst_caps_features_contains(features, name);
}

CapsPtr in_memory(const GstCaps* caps, const char* memory) {
  CapsPtr moved(gst_caps_copy(caps));
  gst_caps_set_features_simple(moved.get(), gst_caps_features_from_string(memory));
  return moved;
}

void set_strings(GstCaps* caps, const char* field, const std::string& list) {
  GValue value = G_VALUE_INIT;
  g_value_init(&value, GST_TYPE_LIST);
  gst_value_deserialize(&value, ("{ " + list + " }").c_str());
  gst_caps_set_value(caps, field, &value);
  g_value_unset(&value);
}

#if GST_CHECK_VERSION(1, 24, 0)
/// A `drm-format` without a modifier is linear.
void append_linear_drm_caps(GstCaps* all, const GstCaps* system) {
  constexpr guint64 kLinear = 0;
  for (guint index = 0; index < gst_caps_get_size(system); ++index) {
    const CapsPtr one(gst_caps_copy_nth(system, index));
    const GValue* formats = gst_structure_get_value(gst_caps_get_structure(one.get(), 0), "format");
    const bool is_list = GST_VALUE_HOLDS_LIST(formats);
    std::string names;
    for (guint at = 0; at < (is_list ? gst_value_list_get_size(formats) : 1); ++at) {
      const guint32 fourcc = gst_video_dma_drm_fourcc_from_format(gst_video_format_from_string(
          g_value_get_string(is_list ? gst_value_list_get_value(formats, at) : formats)));
      if (fourcc == 0) continue;
      const StringPtr name(gst_video_dma_drm_fourcc_to_string(fourcc, kLinear));
      names += (names.empty() ? "(string)\"" : ", (string)\"") + std::string(name.get()) + '"';
    }
    if (names.empty()) continue;
    CapsPtr drm = in_memory(one.get(), kDmaBufMemory);
    gst_caps_set_simple(drm.get(), "format", G_TYPE_STRING, "DMA_DRM", nullptr);
    set_strings(drm.get(), "drm-format", names);
    gst_caps_append(all, drm.release());
  }
}
#endif

}  // namespace

const char* gpu_memory_of(const GstCaps* caps, guint index) {
  const auto* found = std::ranges::find_if(
      kGpuMemories, [&](const char* memory) { return has_feature(caps, index, memory); });
  return found != std::end(kGpuMemories) ? *found : nullptr;
}

bool may_be_tiled(const GstCaps* caps, guint index) {
  return has_feature(caps, index, kDmaBufMemory) &&
         !gst_structure_has_field(gst_caps_get_structure(caps, index), "drm-format");
}

CapsPtr with_gpu_memory(const CapsPtr& system) {
  const CapsPtr known(gst_caps_from_string(CLLOOKAHEAD_VIDEO_CAPS));
  const CapsPtr video(gst_caps_intersect_full(system.get(), known.get(), GST_CAPS_INTERSECT_FIRST));
  CapsPtr all(gst_caps_copy(system.get()));
  for (const char* memory : kGpuMemories) {
    CapsPtr moved = in_memory(video.get(), memory);
    // External textures cannot be mapped.
    if (memory == kGlMemory) {
      set_strings(moved.get(), "texture-target", "(string)2D, (string)rectangle");
    }
    gst_caps_append(all.get(), moved.release());
  }
#if GST_CHECK_VERSION(1, 24, 0)
  append_linear_drm_caps(all.get(), video.get());
#endif
  return all;
}

CapsPtr readable_video_caps() {
  return with_gpu_memory(CapsPtr(gst_caps_from_string(CLLOOKAHEAD_VIDEO_CAPS)));
}

bool is_gpu_memory(const GstCaps* caps) { return gpu_memory_of(caps, 0) != nullptr; }

CapsPtr as_system_memory(const GstCaps* caps) {
  if (!is_gpu_memory(caps)) return CapsPtr(gst_caps_copy(caps));
  CapsPtr mapped = in_memory(caps, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY);
  GstStructure* fields = gst_caps_get_structure(mapped.get(), 0);
#if GST_CHECK_VERSION(1, 24, 0)
  if (GstVideoInfoDmaDrm drm; gst_video_info_dma_drm_from_caps(&drm, caps)) {
    gst_structure_set(fields, "format", G_TYPE_STRING, drm.vinfo.finfo->name, nullptr);
  }
#endif
  gst_structure_remove_fields(fields, "texture-target", "drm-format", nullptr);
  return mapped;
}

bool read_video_info(const GstCaps* caps, GstVideoInfo& info) {
  return gst_caps_is_fixed(caps) && gst_video_info_from_caps(&info, as_system_memory(caps).get());
}

}  // namespace cllookahead
