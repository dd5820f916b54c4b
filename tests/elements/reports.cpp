// How the elements explain themselves: the debug log, and the origins of bus messages.
#include <mutex>

#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

/// Collects what one category logs, up to a level.
class DebugLog {
 public:
  DebugLog(const char* category, GstDebugLevel level) : category_(category) {
    gst_debug_remove_log_function(gst_debug_log_default);
    gst_debug_add_log_function(collect, this, nullptr);
    gst_debug_set_active(TRUE);
    gst_debug_set_threshold_for_name(category, level);
  }
  ~DebugLog() {
    gst_debug_unset_threshold_for_name(category_);
    gst_debug_remove_log_function_by_data(this);
  }
  DebugLog(const DebugLog&) = delete;
  DebugLog& operator=(const DebugLog&) = delete;

  /// The lines since the last call, each behind the name of its level.
  std::string take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(text_, {});
  }

 private:
  static void collect(GstDebugCategory* category, GstDebugLevel level, const gchar*, const gchar*,
                      gint, GObject*, GstDebugMessage* message, gpointer log) {
    DebugLog& self = *static_cast<DebugLog*>(log);
    if (!g_str_equal(gst_debug_category_get_name(category), self.category_)) return;
    const StringPtr name(g_strchomp(g_strdup(gst_debug_level_get_name(level))));
    const std::string line = format_text("%s %s\n", name.get(), gst_debug_message_get(message));
    const std::lock_guard lock(self.mutex_);
    self.text_ += line;
  }

  const char* category_;
  std::mutex mutex_;
  std::string text_;
};

constexpr const char* kSmallLookahead = "cllookahead backend=cpu threads=1 depth=8 key-int-min=2";

/// The debug string of the next error or warning, which starts with its place in the source.
std::string origin_of(const Feed& feed, GstMessageType type) {
  const MessagePtr message = pop_message(feed.harness(), type);
  fail_unless(message != nullptr);
  return gst_structure_get_string(gst_message_get_structure(message.get()), "debug");
}

}  // namespace

ELEMENT_TEST(info_has_the_device_and_the_delay_and_nothing_a_frame) {
  for (const char* name : {"cllookahead", "clmotion"}) {
    DebugLog log(name, GST_LEVEL_INFO);
    Feed feed(format_text("%s backend=cpu threads=1", name));
    const GstClockTime latency = gst_harness_query_latency(feed.harness());
    const std::string start = log.take();
    EXPECT_MENTION(start, "INFO running on CPU, as backend=cpu asks");
    EXPECT_MENTION(start, "INFO 64x48 I420, ");
    EXPECT_MENTION(start,
                   format_text("holding %d frames, for a latency of %" GST_TIME_FORMAT,
                               static_cast<int>(latency / kFrameDuration), GST_TIME_ARGS(latency)));
    feed.finish(10);
    EXPECT_TEXT(log.take(), "");
  }
}

ELEMENT_TEST(debug_has_decisions_and_drains) {
  DebugLog log("cllookahead", GST_LEVEL_DEBUG);
  Feed feed(kSmallLookahead);
  feed.film = shots({12});
  feed.push(3);
  feed.send(gst_event_new_gap(3 * kFrameDuration, 0));
  feed.send(gst_video_event_new_downstream_force_key_unit(GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE,
                                                          GST_CLOCK_TIME_NONE, FALSE, 0));
  feed.finish(20);
  feed.flush();
  feed.push(2);
  feed.flush();
  const std::string text = log.take();
  for (const char* line :
       {"DEBUG draining 3 frames for gap", "DEBUG frame 3 must be a keyframe, by request",
        "DEBUG frame 12 is IDR, at a cut", " frames for eos", "DEBUG the batch up to frame ",
        "DEBUG dropping 2 frames"}) {
    EXPECT_MENTION(text, line);
  }
  fail_unless(text.find("planned as") == std::string::npos);
}

ELEMENT_TEST(each_element_logs_every_frame_in_its_own_category) {
  struct Case {
    const char* element;
    const char* settings;
    const char* info;
    const char* last_frame;
  };
  const Case cases[] = {
      {"cllookahead", "backend=cpu", "INFO planning with depth=60", "LOG frame 2 is planned as P"},
      {"clmotion", "backend=cpu", "INFO searching 64x48", "LOG frame 2 is searched from"},
      {"cllookaheadlog", "location=/dev/null", "INFO writing jsonl to \"/dev/null\"",
       "LOG buffer 2 adds"},
#ifdef CLLOOKAHEAD_HAVE_OVERLAY
      {"cllookaheadoverlay", "", "INFO drawing on 64x48 I420",
       "0.080000000 has these metas: frame block"},
#endif
  };
  for (const Case& one : cases) {
    DebugLog log(one.element, GST_LEVEL_LOG);
    Feed(format_text("%s ! %s %s", kSmallLookahead, one.element, one.settings)).finish(3);
    const std::string text = log.take();
    EXPECT_MENTION(text, one.info);
    EXPECT_MENTION(text, one.last_frame);
  }
}

ELEMENT_TEST(errors_and_warnings_name_where_they_arose) {
  const Feed short_buffer(kSmallLookahead);
  short_buffer.offer(BufferPtr(gst_buffer_new()));
  EXPECT_MENTION(origin_of(short_buffer, GST_MESSAGE_ERROR), "gst/lib/common/mapped_frame.cpp(");

  const Feed bad_region("clmotion backend=cpu region-x=100");
  EXPECT_MENTION(origin_of(bad_region, GST_MESSAGE_ERROR), "engine/motion/");

  Feed no_metas("cllookaheadlog location=/dev/null");
  no_metas.push(1);
  EXPECT_MENTION(origin_of(no_metas, GST_MESSAGE_WARNING), "gst/log/log_writer.cpp(");
}
