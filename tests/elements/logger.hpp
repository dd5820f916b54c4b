// A cllookaheadlog in a harness, fed with metas of known contents.
#pragma once

#include <glib/gstdio.h>
#include <rapidjson/document.h>

#include <fstream>

#include "tests/elements/support.hpp"

namespace cllookahead::test {

using Lines = std::vector<std::string>;

inline constexpr int kLogWidth = 40;
inline constexpr int kLogHeight = 20;

class Logger {
 public:
  explicit Logger(const std::string& options,
                  const std::string& caps = video_caps(kLogWidth, kLogHeight))
      : folder_(g_dir_make_tmp(nullptr, nullptr)),
        path_(std::string(folder_.get()) + "/log"),
        harness_(make_harness("cllookaheadlog location=" + path_ + " " + options, caps)) {}
  ~Logger() {
    g_remove(path_.c_str());
    g_rmdir(folder_.get());
  }

  GstHarness* harness() { return harness_.get(); }

  /// The next frame, with `metas` numbered to match.
  BufferPtr frame() {
    BufferPtr buffer =
        make_frame(video_caps(kLogWidth, kLogHeight), next, [](int, int) { return 0; });
    metas.frame.frame_number = next++;
    metas.attach_to(buffer.get());
    retime(buffer.get(), next - 1);
    return buffer;
  }
  GstFlowReturn push(BufferPtr buffer) { return gst_harness_push(harness(), buffer.release()); }
  void push_frame() { ck_assert_int_eq(push(frame()), GST_FLOW_OK); }

  /// A frame a letter: Cut, Fade, Dissolve, Wipe, or a dot for none. The cost is 100 times its
  /// number.
  void push_scenes(std::string_view marks) {
    for (const char mark : marks) {
      metas.frame.cost = 100 * next;
      metas.frame.scene_cut = mark == 'C';
      metas.frame.transition = mark == 'F'   ? GST_CL_LOOKAHEAD_TRANSITION_FADE
                               : mark == 'D' ? GST_CL_LOOKAHEAD_TRANSITION_DISSOLVE
                               : mark == 'W' ? GST_CL_LOOKAHEAD_TRANSITION_WIPE
                                             : GST_CL_LOOKAHEAD_TRANSITION_NONE;
      push_frame();
    }
  }

  /// As a seek to frame `index`.
  void flush(int index = 0) {
    gst_harness_push_event(harness(), gst_event_new_flush_start());
    gst_harness_push_event(harness(), gst_event_new_flush_stop(TRUE));
    start_segment(index);
  }
  void start_segment(int index, double rate = 1) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = segment.time = index * kFrameDuration;
    segment.rate = rate;
    if (rate < 0) segment.stop = segment.start + GST_SECOND;
    gst_harness_push_event(harness(), gst_event_new_segment(&segment));
    next = index;
  }
  void end() { gst_harness_push_event(harness(), gst_event_new_eos()); }

  [[nodiscard]] std::string text() const {
    std::ifstream file(path_);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  [[nodiscard]] Lines lines() const {
    std::ifstream file(path_);
    Lines lines;
    for (std::string line; std::getline(file, line);) {
      fail_if(file.eof(), "the last line is cut short");
      lines.push_back(line);
    }
    return lines;
  }

  void expect_lines(const Lines& expected, size_t header_lines = 0) const {
    const Lines found = lines();
    ck_assert_uint_eq(found.size(), header_lines + expected.size());
    for (size_t i = 0; i < expected.size(); ++i) {
      ck_assert_str_eq(found[header_lines + i].c_str(), expected[i].c_str());
    }
  }

  /// The cells from `first` to before `end` of each row after the header.
  void expect_columns(int first, int end, const Lines& expected) const {
    const Lines found = lines();
    ck_assert_uint_eq(found.size(), 1 + expected.size());
    for (size_t i = 0; i < expected.size(); ++i) {
      const Owned<gchar*, g_strfreev> cells(g_strsplit(found[1 + i].c_str(), ",", -1));
      ck_assert_int_ge(g_strv_length(cells.get()), end);
      std::string row = cells.get()[first];
      for (int cell = first + 1; cell < end; ++cell) row.append(",").append(cells.get()[cell]);
      ck_assert_str_eq(row.c_str(), expected[i].c_str());
    }
  }

  SampleMetas metas{kLogWidth, kLogHeight};
  int next = 0;
  /// May change the times of frame `index`.
  std::function<void(GstBuffer*, int index)> retime = [](GstBuffer*, int) {};

 private:
  StringPtr folder_;
  std::string path_;
  HarnessPtr harness_;
};

inline rapidjson::Document parse(const std::string& text) {
  rapidjson::Document document;
  fail_if(document.Parse(text.c_str()).HasParseError(), "not JSON: %s", text.c_str());
  return document;
}

}  // namespace cllookahead::test
