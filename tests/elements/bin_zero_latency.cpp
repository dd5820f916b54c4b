// At tune=zerolatency a bin has a plan, and is as prompt as the stock element all the same.
#include "tests/elements/bin.hpp"

namespace cllookahead::test {
namespace {

/// With one thread, and with several in each frame.
std::vector<std::string> zero_latency_lines() {
  return {"tune=zerolatency", codec().is_x264
                                  ? "tune=zerolatency threads=3 sliced-threads=true"
                                  : "tune=zerolatency option-string=pools=3:slices=2:ctu=32"};
}

/// libx265 keeps a frame of several slices until the next one, in the stock element too.
int frames_in_library(const std::string& properties) {
  return properties.find(":slices=") != std::string::npos ? 1 : 0;
}

ELEMENT_TEST(zero_latency_has_a_plan_but_holds_no_frame) {
  for (const std::string& properties : zero_latency_lines()) {
    const int held = frames_in_library(properties);
    Coding stock(codec().stock, properties, Upstream::kLive, video_caps(128, 192));
    fail_unless_equals_int(stock.most_held(3), held);
    for (const Upstream upstream : {Upstream::kFile, Upstream::kLive}) {
      Coding coding(bin_name(), properties, upstream, video_caps(128, 192));
      fail_unless_equals_int(coding.most_held(5), held);
      fail_unless(coding.was_planned());
      fail_unless_equals_int(frame_info(coding.out.back()).depth, 0);
      fail_unless(gst_harness_query_latency(coding.harness()) <= held * kFrameDuration);
      coding.ask_for_keyframe();
      fail_unless_equals_int(coding.most_held(2), held);
      EXPECT_TEXT(coding.keyframes(), "0 5");
      EXPECT_TEXT(pop_report(coding.harness(), GST_MESSAGE_WARNING), "");
    }
  }
}

/// In kbit/s, over the first 0.4 seconds after the change.
double rate_after_change(const std::string& element, const std::string& properties, guint from,
                         guint to) {
  Coding coding(element, properties + " bitrate=400", Upstream::kLive, video_caps(128, 192));
  coding.film = [](int index, int x, int y) {
    return texture(0, x + index, y) + texture(index, 3 * x, 3 * y) / 4;
  };
  coding.push(1);  // So that the level holds both rates.
  g_object_set(coding.element(), "bitrate", from, nullptr);
  coding.push(24);
  g_object_set(coding.element(), "bitrate", to, nullptr);
  const int held = coding.most_held(10);
  coding.finish();
  if (element == bin_name()) {
    fail_unless_equals_int(coding.out.size(), 35);
    fail_unless(coding.was_planned() && held <= frames_in_library(properties));
    if (codec().is_x264) EXPECT_TEXT(coding.keyframes(), "0");  // x265enc starts anew, too.
  }
  size_t bytes = 0;
  // From the end, since x265enc loses the frame that it holds at a change.
  for (int i = 1; i <= 10; ++i) bytes += gst_buffer_get_size(coding.out.end()[-i].get());
  return 8.0 * static_cast<double>(bytes) / 400;
}

ELEMENT_TEST(zero_latency_follows_a_lower_bitrate_as_promptly_as_the_stock_element) {
  for (const std::string& properties : zero_latency_lines()) {
    const double stock = rate_after_change(codec().stock, properties, 400, 100);
    const double ours = rate_after_change(bin_name(), properties, 400, 100);
    fail_unless(ours < 1.15 * std::max(stock, 100.0), "%s: %.0f kbit/s, against %.0f",
                properties.c_str(), ours, stock);
  }
}

ELEMENT_TEST(zero_latency_follows_a_higher_bitrate_promptly) {
  for (const std::string& properties : zero_latency_lines()) {
    const double stock = rate_after_change(codec().stock, properties, 100, 400);
    const double ours = rate_after_change(bin_name(), properties, 100, 400);
    // x265enc starts again from a guess, which here overshoots. The bin need only double its rate.
    fail_unless(ours > (codec().is_x264 ? 0.85 * std::min(stock, 400.0) : 200),
                "%s: %.0f kbit/s, against %.0f", properties.c_str(), ours, stock);
  }
}

}  // namespace
}  // namespace cllookahead::test
