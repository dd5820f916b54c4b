// Looping with segment seeks, over a segment that is shorter than the elements' delay.
#include <vector>

#include "tests/pipelines/pipeline.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr int kFramesInLoop = 10;

/// Has what reached the sink: an 'f' a frame, and a '|' for the end of a segment.
class Loop {
 public:
  explicit Loop(const std::string& elements)
      : pipeline("videotestsrc ! video/x-raw,format=I420,width=64,height=48,framerate=10/1 ! " +
                 elements + " ! fakesink name=sink") {
    gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
    gst_element_get_state(pipeline.get(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
    Pipeline::probe(pipeline.pad("sink", "sink"),
                    GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
                    [this](GstPadProbeInfo* info) { return note(info->data); });
  }

  void seek(int flags) const {
    fail_unless(gst_element_seek(pipeline.get(), 1, GST_FORMAT_TIME,
                                 static_cast<GstSeekFlags>(flags), GST_SEEK_TYPE_SET, 0,
                                 GST_SEEK_TYPE_SET, GST_SECOND - 1));
  }

  void wait_for_segment_done() const {
    fail_unless(MessagePtr(gst_bus_timed_pop_filtered(pipeline.bus(), 120 * GST_SECOND,
                                                      GST_MESSAGE_SEGMENT_DONE)) != nullptr);
  }

  std::string seen;
  const Pipeline pipeline;

 private:
  GstPadProbeReturn note(gpointer item) {
    if (GST_IS_BUFFER(item)) {
      seen += 'f';
    } else if (GST_EVENT_TYPE(item) == GST_EVENT_SEGMENT_DONE) {
      seen += '|';
    } else if (GST_EVENT_TYPE(item) == GST_EVENT_FLUSH_STOP) {
      seen.clear();
    }
    return GST_PAD_PROBE_OK;
  }
};

std::vector<std::string> delaying_elements() {
  return {
      "cllookahead backend=cpu",
      "cllookahead backend=cpu ! queue max-size-buffers=2",
#ifdef CLLOOKAHEAD_HAVE_X264
      "clx264enc threads=1",
      "cllookahead backend=cpu ! clx264enc threads=1",
#endif
  };
}

}  // namespace

ELEMENT_TEST(the_next_seek_may_come_before_the_preroll) {
  for (const std::string& elements : delaying_elements()) {
    Loop loop(elements);
    // With this lock, the seek always wins its race with the change to PLAYING.
    GST_STATE_LOCK(loop.pipeline.get());
    loop.seek(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_SEGMENT);
    gst_element_set_state(loop.pipeline.get(), GST_STATE_PLAYING);
    loop.wait_for_segment_done();
    loop.seek(GST_SEEK_FLAG_SEGMENT);
    GST_STATE_UNLOCK(loop.pipeline.get());
    loop.wait_for_segment_done();
    loop.seek(GST_SEEK_FLAG_NONE);
    EXPECT_TEXT(loop.pipeline.wait(), "");
    const std::string round(kFramesInLoop, 'f');
    EXPECT_TEXT(loop.seen, round + "|" + round + "|" + round);
  }
}

ELEMENT_TEST(a_flush_or_stop_may_follow_the_end_of_a_segment_at_once) {
  for (const std::string& elements : delaying_elements()) {
    Loop loop(elements);
    for (int round = 0; round < 10; ++round) {
      loop.seek(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_SEGMENT);
      loop.wait_for_segment_done();
    }
    loop.seek(GST_SEEK_FLAG_FLUSH);
    gst_element_set_state(loop.pipeline.get(), GST_STATE_PLAYING);
    EXPECT_TEXT(loop.pipeline.wait(), "");
    EXPECT_TEXT(loop.seen, std::string(kFramesInLoop, 'f'));

    gst_element_set_state(loop.pipeline.get(), GST_STATE_PAUSED);
    loop.seek(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_SEGMENT);
    loop.wait_for_segment_done();
  }
}
