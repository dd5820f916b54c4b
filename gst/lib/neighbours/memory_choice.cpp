#include "gst/lib/neighbours/memory_choice.hpp"

#include <algorithm>
#include <utility>

#include "gst/lib/common/gpu_memory.hpp"
#include "gst/lib/neighbours/pad_graph.hpp"

namespace cllookahead {
namespace {

/// With a null `memory`, any GPU's counts.
bool names_gpu_memory(const GstCaps* caps, const char* memory = nullptr) {
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    const char* named = gpu_memory_of(caps, index);
    if (named != nullptr && (memory == nullptr || named == memory)) return true;
  }
  return false;
}

/// These filters let a GPU's memory pass in negotiation, and then fail or leave it unchanged.
bool reaches_filter_of_system_memory(GstPad* pad, PadWalk::Step step) {
  const PadWalk walk(pad, step, [](GstPad* other) {
    return has_class(element_of(other).get(), "Codec") ||
           names_gpu_memory(CapsPtr(gst_pad_get_pad_template_caps(other)).get());
  });
  return std::ranges::any_of(walk.passed, [](const PadPtr& passed) {
    const std::string_view name = factory_name(element_of(passed.get()).get());
    return name == "videocrop" || name == "deinterlace";
  });
}

CapsPtr usable_downstream(GstPad* sink_pad, GstPad* source_pad) {
  if (source_pad == nullptr || reaches_filter_of_system_memory(sink_pad, sink_pads_before) ||
      reaches_filter_of_system_memory(source_pad, sink_pads_after)) {
    return CapsPtr(gst_caps_new_empty());
  }
  return CapsPtr(gst_pad_peer_query_caps(source_pad, nullptr));
}

/// False while that is not known, as when a pipeline is being linked.
bool upstream_has_system_memory(GstPad* sink_pad) {
  // Upstream may ask this pad again in order to answer.
  thread_local bool is_asking = false;
  if (!gst_pad_is_active(sink_pad) || std::exchange(is_asking, true)) return false;
  const CapsPtr caps(gst_pad_peer_query_caps(sink_pad, nullptr));
  is_asking = false;
  const CapsPtr system(gst_caps_new_empty_simple("video/x-raw"));
  return !gst_caps_is_any(caps.get()) && gst_caps_can_intersect(caps.get(), system.get());
}

}  // namespace

void prefer_system_memory(GstQuery* query, GstPad* sink_pad, GstPad* source_pad) {
  GstCaps* filter = nullptr;
  GstCaps* offered = nullptr;
  gst_query_parse_caps(query, &filter);
  gst_query_parse_caps_result(query, &offered);
  if (!names_gpu_memory(offered)) return;
  const CapsPtr downstream = usable_downstream(sink_pad, source_pad);
  CapsPtr preferred(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(offered); ++index) {
    const char* memory = gpu_memory_of(offered, index);
    if (memory == nullptr ||
        (names_gpu_memory(downstream.get(), memory) && !may_be_tiled(offered, index))) {
      gst_caps_append(preferred.get(), gst_caps_copy_nth(offered, index));
    }
  }
  if (gst_caps_is_empty(preferred.get()) ||
      (filter == nullptr && !upstream_has_system_memory(sink_pad))) {
    preferred.reset(gst_caps_merge(preferred.release(), gst_caps_ref(offered)));
  }
  gst_query_set_caps_result(query, preferred.get());
}

}  // namespace cllookahead
