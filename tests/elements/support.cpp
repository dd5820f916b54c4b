#include "tests/elements/support.hpp"

#include <cstring>
#include <utility>

namespace cllookahead::test {
namespace {

std::vector<std::pair<TFun, const char*>>& all_tests() {
  static std::vector<std::pair<TFun, const char*>> tests;
  return tests;
}

}  // namespace

bool add_test(TFun function, const char* name) {
  all_tests().emplace_back(function, name);
  return true;
}

std::string video_caps(int width, int height, const char* format) {
  const StringPtr caps(g_strdup_printf(
      "video/x-raw,format=%s,width=%d,height=%d,framerate=25/1,pixel-aspect-ratio=1/1", format,
      width, height));
  return caps.get();
}

HarnessPtr make_harness(const std::string& launch, const std::string& caps) {
  ErrorPtr error;
  GError* cause = nullptr;
  const ObjectPtr<GstElement> element(
      GST_ELEMENT(gst_object_ref_sink(gst_parse_bin_from_description_full(
          launch.c_str(), TRUE, nullptr, GST_PARSE_FLAG_NO_SINGLE_ELEMENT_BINS, &cause))));
  error.reset(cause);
  fail_unless(error == nullptr, "cannot make %s", launch.c_str());
  const ObjectPtr<GstBus> bus(gst_bus_new());
  gst_element_set_bus(element.get(), bus.get());
  HarnessPtr harness(gst_harness_new_with_element(element.get(), "sink", "src"));
  // Queued messages hold the element, which holds the bus; the harness's pad breaks that cycle.
  g_object_set_data_full(G_OBJECT(harness->srcpad), "bus", gst_object_ref(bus.get()),
                         [](gpointer queued) {
                           gst_bus_set_flushing(ObjectPtr<GstBus>(GST_BUS(queued)).get(), TRUE);
                         });
  if (!caps.empty()) gst_harness_set_src_caps_str(harness.get(), caps.c_str());
  return harness;
}

MessagePtr pop_message(GstHarness* harness, GstMessageType types) {
  return MessagePtr(gst_bus_pop_filtered(GST_ELEMENT_BUS(harness->element), types));
}

std::string report_text(GstMessage* message) {
  const GValue* error = gst_structure_get_value(gst_message_get_structure(message), "gerror");
  return static_cast<const GError*>(g_value_get_boxed(error))->message;
}

std::string pop_report(GstBus* bus, GstMessageType type) {
  const MessagePtr message(gst_bus_pop_filtered(bus, type));
  return message ? report_text(message.get()) : "";
}

BufferPtr make_frame(const std::string& caps, int index, const Painter& luma) {
  GstVideoInfo info;
  fail_unless(gst_video_info_from_caps(&info, CapsPtr(gst_caps_from_string(caps.c_str())).get()));
  BufferPtr buffer(gst_buffer_new_allocate(nullptr, info.size, nullptr));
  gst_buffer_memset(buffer.get(), 0, 0, info.size);

  // Every format packs from lines of AYUV, with 8 or 16 bits a component. Packers of subsampled
  // formats may look one pixel past an odd width.
  GstVideoFrame frame;
  fail_unless(gst_video_frame_map(&frame, &info, buffer.get(), GST_MAP_WRITE));
  const size_t bytes = gst_video_format_get_info(info.finfo->unpack_format)->bits / 8;
  std::vector<guint8> line((info.width + 4) * 4 * bytes, 128);
  for (int y = 0; y < info.height; ++y) {
    for (int x = 0; x < info.width; ++x) {
      const guint16 deep = luma(x, y) << 8 | 0x55;
      if (bytes == 1) line[4 * x + 1] = deep >> 8;
      if (bytes == 2) std::memcpy(&line[8 * x + 2], &deep, 2);
    }
    info.finfo->pack_func(info.finfo, GST_VIDEO_PACK_FLAG_NONE, line.data(), 0, frame.data,
                          frame.info.stride, info.chroma_site, y, info.width);
  }
  gst_video_frame_unmap(&frame);

  const auto time_of = [&](int n) {
    return info.fps_n > 0 ? gst_util_uint64_scale(n, GST_SECOND * info.fps_d, info.fps_n)
                          : n * kFrameDuration;
  };
  GST_BUFFER_PTS(buffer.get()) = time_of(index);
  GST_BUFFER_DURATION(buffer.get()) = time_of(index + 1) - time_of(index);
  GST_BUFFER_OFFSET(buffer.get()) = index;
  return buffer;
}

SampleMetas::SampleMetas(int width, int height) {
  blocks.width = width;
  blocks.height = height;
  blocks.columns = GST_ROUND_UP_16(width) / GST_CL_LOOKAHEAD_BLOCK_SIZE;
  blocks.rows = GST_ROUND_UP_16(height) / GST_CL_LOOKAHEAD_BLOCK_SIZE;
  const auto size_all = [&](auto&... arrays) {
    (arrays.resize(blocks.columns * blocks.rows), ...);
  };
  size_all(motion, forward_motion, backward_motion, intra_costs, inter_costs, modes, aq_offsets,
           propagation_offsets);
  row_costs.resize(blocks.rows);
}

void SampleMetas::attach_to(GstBuffer* buffer) const {
  GstClLookaheadFrameInfo frame_info = frame;
  frame_info.n_coming = coming_types.size();
  frame_info.coming_types = coming_types.data();
  frame_info.coming_costs = coming_costs.data();
  gst_buffer_set_cl_lookahead_frame_info(buffer, &frame_info);

  GstClLookaheadBlockInfo block_info = blocks;
  block_info.motion = motion.data();
  block_info.forward_motion = forward_motion.data();
  block_info.backward_motion = backward_motion.data();
  block_info.intra_costs = intra_costs.data();
  block_info.inter_costs = inter_costs.data();
  block_info.modes = modes.data();
  block_info.row_costs = row_costs.data();
  block_info.aq_offsets = aq_offsets.data();
  block_info.propagation_offsets = propagation_offsets.data();
  gst_buffer_set_cl_lookahead_block_info(buffer, &block_info, nullptr);
}

GstStructure* meta_structure(GstBuffer* buffer, const char* name) {
  GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer, name);
  return meta != nullptr ? gst_custom_meta_get_structure(meta) : nullptr;
}

}  // namespace cllookahead::test

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

// GLib abandons its first table of quarks on purpose, and its stack is too short to suppress. So
// nothing counts as a leak from before the libraries' constructors until GStreamer has started.
[[gnu::section(".preinit_array"), gnu::used]] static void (*const ignore_leaks)() = __lsan_disable;
#endif

int main(int argc, char** argv) {
  gst_check_init(&argc, &argv);
#ifdef __SANITIZE_ADDRESS__
  __lsan_enable();
#endif
  gst_cl_lookahead_meta_init();
  const cllookahead::StringPtr name(g_path_get_basename(argv[0]));
  Suite* suite = suite_create(name.get());
  TCase* cases = tcase_create("all");
  tcase_set_timeout(cases, 240);  // Only to end a hang; sanitizers on a busy machine are slow.
  suite_add_tcase(suite, cases);
  for (const auto& [function, test_name] : cllookahead::test::all_tests()) {
    if (_gst_check_run_test_func(test_name))
      _tcase_add_test(cases, function, test_name, 0, 0, 0, 1);
  }
  return gst_check_run_suite(suite, name.get(), __FILE__);
}
