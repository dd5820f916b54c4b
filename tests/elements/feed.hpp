// Generated video, and a harness that feeds it through an element and records what comes out.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "gst/lib/common/text.hpp"
#include "tests/elements/support.hpp"

namespace cllookahead::test {

/// The luma of frame `index` at (x, y).
using Film = std::function<int(int index, int x, int y)>;

/// An endless smooth random texture; each `shot` is a different one.
inline int texture(int shot, int x, int y) {
  const auto corner = [shot](int column, int row) {
    guint32 hash = column * 0x9E3779B1U + row * 0x85EBCA77U + shot * 0xC2B2AE3DU;
    hash = (hash ^ hash >> 15) * 0x2C1B3C6DU;
    return static_cast<int>((hash ^ hash >> 13) * 0x297A2D39U >> 25);
  };
  const auto along_row = [&](int row) {
    return corner(x >> 3, row) * (8 - (x & 7)) + corner((x >> 3) + 1, row) * (x & 7);
  };
  const int blotches = (along_row(y >> 3) * (8 - (y & 7)) + along_row((y >> 3) + 1) * (y & 7)) / 64;
  // Bars run across in one shot and down in the next, so that no search can match the two.
  const int bar = shot % 2 == 0 ? corner(x >> 2, -99) : corner(-99, y >> 2);
  return 20 + blotches / 2 + bar;
}

/// A slow pan, with a new shot at each of `cuts`.
inline Film shots(const std::vector<int>& cuts = {}) {
  return [cuts](int index, int x, int y) {
    return texture(std::ranges::upper_bound(cuts, index) - cuts.begin(), x + index, y);
  };
}

inline GstClLookaheadFrameInfo frame_info(const BufferPtr& buffer) {
  GstClLookaheadFrameInfo info;
  fail_unless(gst_buffer_get_cl_lookahead_frame_info(buffer.get(), &info));
  return info;
}

inline GstClLookaheadBlockInfo block_info(const BufferPtr& buffer) {
  GstClLookaheadBlockInfo info;
  fail_unless(gst_buffer_get_cl_lookahead_block_info(buffer.get(), &info));
  return info;
}

/// The numbers, separated by spaces, so that a failed comparison shows both lists.
inline std::string listed(const std::vector<int>& numbers) {
  std::string text;
  for (const int number : numbers) text += format_text(text.empty() ? "%d" : " %d", number);
  return text;
}

/// Fails the test unless `text` is `other`, or if not `whole`, contains it.
inline void expect_texts(const std::string& text, const std::string& other, bool whole,
                         const char* file, int line) {
  if (whole ? text == other : text.find(other) != std::string::npos) return;
  _ck_assert_failed(file, line, "", "got \"%.900s\", %s \"%.900s\"", text.c_str(),
                    whole ? "not" : "which lacks", other.c_str(), nullptr);
}

#define EXPECT_TEXT(actual, expected) expect_texts(actual, expected, true, __FILE__, __LINE__)
#define EXPECT_MENTION(text, part) expect_texts(text, part, false, __FILE__, __LINE__)

/// Starts and stops one element. Returns the error that kept it from starting, or nothing.
inline std::string error_on_start(const std::string& launch) {
  const ObjectPtr<GstElement> element(
      GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(launch.c_str(), nullptr))));
  const ObjectPtr<GstBus> bus(gst_bus_new());
  gst_element_set_bus(element.get(), bus.get());
  const bool failed =
      gst_element_set_state(element.get(), GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE;
  std::string text = pop_report(bus.get());
  fail_unless(failed == !text.empty());
  gst_bus_set_flushing(bus.get(), TRUE);
  gst_element_set_state(element.get(), GST_STATE_NULL);
  return text;
}

class Feed {
 public:
  explicit Feed(const std::string& launch, const std::string& first_caps = video_caps(64, 48))
      : harness_(make_harness(launch, first_caps)), caps(first_caps) {
    gst_harness_set_live(harness(), FALSE);
    gst_pad_add_probe(harness()->sinkpad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, record, this,
                      nullptr);
  }
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed() { harness_.reset(); }

  [[nodiscard]] GstHarness* harness() const { return harness_.get(); }
  [[nodiscard]] GstElement* element() const { return harness_->element; }

  [[nodiscard]] BufferPtr frame(int index) const {
    return make_frame(caps, index, [&](int x, int y) { return film(index, x, y); });
  }
  GstFlowReturn offer(BufferPtr buffer) const {
    return gst_harness_push(harness(), buffer.release());
  }
  void push(BufferPtr buffer) {
    ++pushed;
    const GstFlowReturn flow = offer(std::move(buffer));
    fail_unless(flow == GST_FLOW_OK, "%s: %s", gst_flow_get_name(flow),
                pop_report(harness()).c_str());
  }
  /// The film's next frames.
  void push(int count) {
    while (count-- > 0) push(frame(pushed));
  }

  void send(GstEvent* event) const { fail_unless(gst_harness_push_event(harness(), event)); }
  void send_caps(const std::string& new_caps) {
    caps = new_caps;
    send(gst_event_new_caps(CapsPtr(gst_caps_from_string(caps.c_str())).get()));
  }
  void send_segment(GstClockTime start = 0, GstClockTime base = 0) const {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = segment.time = segment.position = start;
    segment.base = base;
    send(gst_event_new_segment(&segment));
  }
  void flush() const {
    send(gst_event_new_flush_start());
    send(gst_event_new_flush_stop(TRUE));
    send_segment();
  }
  /// Pushes `count` more frames and ends the stream.
  void finish(int count = 0) {
    push(count);
    send(gst_event_new_eos());
  }

  /// The offsets, which `frame` sets to the index, of the frames out for which `wanted` holds.
  [[nodiscard]] std::string frames_where(
      const std::function<bool(const GstClLookaheadFrameInfo&)>& wanted) const {
    std::vector<int> found;
    for (const BufferPtr& buffer : out) {
      if (wanted(frame_info(buffer))) found.push_back(GST_BUFFER_OFFSET(buffer.get()));
    }
    return listed(found);
  }
  [[nodiscard]] std::string idr_frames() const {
    return frames_where(
        [](const auto& info) { return info.frame_type == GST_CL_LOOKAHEAD_FRAME_IDR; });
  }

  /// For each event called `name` that came out, the number of frames before it.
  [[nodiscard]] std::string places_of(const char* name) const {
    std::vector<int> found;
    for (const auto& [place, event] : events) {
      if (g_str_equal(GST_EVENT_TYPE_NAME(event.get()), name) ||
          gst_event_has_name(event.get(), name)) {
        found.push_back(place);
      }
    }
    return listed(found);
  }

 private:
  HarnessPtr harness_;

 public:
  std::string caps;
  Film film = shots();
  int pushed = 0;
  std::vector<BufferPtr> out;
  std::vector<std::pair<int, EventPtr>> events;

 private:
  static GstPadProbeReturn record(GstPad*, GstPadProbeInfo* info, gpointer feed) {
    Feed& self = *static_cast<Feed*>(feed);
    if (GST_IS_BUFFER(info->data)) {
      self.out.emplace_back(GST_PAD_PROBE_INFO_BUFFER(info));
      return GST_PAD_PROBE_HANDLED;
    }
    self.events.emplace_back(self.out.size(), share(GST_PAD_PROBE_INFO_EVENT(info)));
    return GST_PAD_PROBE_OK;
  }
};

/// Whether two runs gave the same frames with the same metas, field by field.
inline bool same_metas(const std::vector<BufferPtr>& one, const std::vector<BufferPtr>& other) {
  return std::ranges::equal(one, other, [](const BufferPtr& a, const BufferPtr& b) {
    gpointer state = nullptr;
    while (GstMeta* meta = gst_buffer_iterate_meta(a.get(), &state)) {
      if (!gst_meta_info_is_custom(meta->info)) continue;
      const char* name = g_type_name(meta->info->type);
      const GstStructure* counterpart = meta_structure(b.get(), name);
      if (!counterpart || !gst_structure_is_equal(meta_structure(a.get(), name), counterpart))
        return false;
    }
    return true;
  });
}

inline bool same_metas(const Feed& one, const Feed& other) {
  return same_metas(one.out, other.out);
}

}  // namespace cllookahead::test
