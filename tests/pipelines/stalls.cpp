// Pipelines whose queues are too short for the held frames, and others that merely look stalled.
#include <vector>

#include "tests/pipelines/pipeline.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr int kFrames = 90;
/// Longer than a deadlock must last for the window to be cut.
constexpr gulong kLongWait = 3 * G_USEC_PER_SEC / 2;

const std::string kSource = format_text("videotestsrc name=source num-buffers=%d ! ", kFrames) +
                            video_caps(64, 48) + " ! identity name=before ! tee name=fork ";
const std::string kLongQueue = "queue max-size-time=0 max-size-buffers=0 max-size-bytes=0";

std::string lookahead(int depth) {
  return format_text("cllookahead name=tested backend=cpu threads=1 depth=%d", depth);
}

/// The tested elements in one branch, and a default queue of 25 frames in the other.
std::string beside_a_queue(const std::string& tested, const std::string& end = "fakesink",
                           const std::string& other_end = "fakesink") {
  return kSource + "fork. ! queue ! " + tested + " ! " + end +
         " fork. ! queue name=short ! identity name=beside ! " + other_end;
}

/// Records what leaves the element called "tested".
class Run {
 public:
  explicit Run(const std::string& launch) : pipeline(launch) {
    if (launch.starts_with(kSource)) pipeline.show("source", shots({40}));
    Pipeline::probe(pipeline.pad("tested", "src"),
                    GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
                    [this](GstPadProbeInfo* info) { return note(info->data); });
    gst_bus_set_sync_handler(
        pipeline.bus(),
        [](GstBus*, GstMessage* message, gpointer run) {
          if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING &&
              g_str_equal(GST_MESSAGE_SRC_NAME(message), "tested")) {
            static_cast<Run*>(run)->warnings.push_back(report_text(message));
          }
          return GST_BUS_PASS;
        },
        this, nullptr);
  }

  /// Holds up the thread that brings frame `index` to an element.
  void delay(const char* element, guint64 index, gulong microseconds) const {
    Pipeline::probe(pipeline.pad(element, "sink"), GST_PAD_PROBE_TYPE_BUFFER,
                    [=, count = guint64{0}](GstPadProbeInfo*) mutable {
                      if (count++ == index) g_usleep(microseconds);
                      return GST_PAD_PROBE_OK;
                    });
  }

  void enter(GstState state) const {
    gst_element_set_state(pipeline.get(), state);
    fail_unless(gst_element_get_state(pipeline.get(), nullptr, nullptr, 60 * GST_SECOND) ==
                GST_STATE_CHANGE_SUCCESS);
  }

  void expect_results_of(const std::string& tested) const {
    Run alone(kSource + "! " + tested + " ! fakesink");
    alone.pipeline.run();
    fail_unless(warnings.empty(), "%s", warnings.front().c_str());
    fail_unless_equals_int(out.size(), kFrames);
    fail_unless(same_metas(out, alone.out));
  }

  void expect_short_window(const std::string& cause, const std::string& cure) const {
    fail_unless_equals_int(warnings.size(), 1);
    EXPECT_MENTION(warnings.front(), cause);
    EXPECT_MENTION(warnings.front(), cure);
    fail_unless_equals_int(out.size(), kFrames);
    fail_unless(std::ranges::is_sorted(out, {}, [](const BufferPtr& frame) { return frame->pts; }));
  }

  std::vector<BufferPtr> out;
  std::vector<std::string> warnings;
  const Pipeline pipeline;

 private:
  GstPadProbeReturn note(gpointer item) {
    if (GST_IS_BUFFER(item)) {
      out.emplace_back(gst_buffer_copy_deep(GST_BUFFER_CAST(item)));
    } else if (GST_EVENT_TYPE(item) == GST_EVENT_FLUSH_STOP) {
      out.clear();
    }
    return GST_PAD_PROBE_OK;
  }
};

/// An element that takes frames before it gives one, as an encoder does.
const std::string kHoldingEncoder =
    "clmotion backend=cpu threads=1 ! queue min-threshold-buffers=8";

/// Writes a file of video and audio, and returns a launch line that transcodes it.
std::string transcoding(const TemporaryFolder& folder, const std::string& video,
                        const std::string& muxer, const std::string& audio_pad = "") {
  const std::string file = folder.path + "/in.mkv";
  Pipeline(format_text("videotestsrc num-buffers=%d ! ", kFrames) + video_caps(64, 48) +
           " ! jpegenc ! matroskamux name=mux ! filesink location=" + file +
           " audiotestsrc num-buffers=90 samplesperbuffer=320 ! audio/x-raw,rate=8000 ! mux.")
      .run();
  return "filesrc location=" + file + " ! decodebin3 name=input " + muxer +
         " input. ! video/x-raw ! queue ! " + video + " ! jpegenc ! mux." +
         (audio_pad.empty() ? "" : "video") +
         " input. ! audio/x-raw ! queue name=short ! audioconvert ! mux." + audio_pad;
}

}  // namespace

ELEMENT_TEST(batches_are_given_up_with_no_change_and_no_warning) {
  for (const char* ends : {"fakesink", "mux. matroskamux name=mux ! fakesink"}) {
    const bool muxes = g_str_has_prefix(ends, "mux.");
    Run run(beside_a_queue(lookahead(12), ends, muxes ? "mux." : "fakesink"));
    run.pipeline.run();
    run.expect_results_of(lookahead(12));
  }
}

ELEMENT_TEST(a_window_that_does_not_fit_is_cut_with_one_warning) {
  for (const int depth : {60, 250}) {
    Run run(beside_a_queue(lookahead(depth), kHoldingEncoder + " ! mux.",
                           "matroskamux name=mux ! fakesink"));
    run.pipeline.run();
    run.expect_short_window(format_text("depth=%d", depth), "max-size-bytes=0 on \"short\"");
    EXPECT_MENTION(run.warnings.front(), "\"mux\" waits");
    const guint left = frame_info(run.out.back()).depth;
    fail_unless(left >= 8 && left < 25, "depth %u", left);
    fail_unless(frame_info(run.out[40]).scene_cut);
  }
}

ELEMENT_TEST(a_transcode_with_audio_and_default_queues_ends) {
  const TemporaryFolder folder;
  for (const char* muxer : {"qtmux", "matroskamux"}) {
    Run run(transcoding(folder, lookahead(100), muxer + std::string(" name=mux ! fakesink")));
    run.pipeline.run();
    run.expect_short_window("depth=100", "\"short\"");
  }
  Run split(transcoding(folder, lookahead(100),
                        "splitmuxsink name=mux muxer=qtmux location=" + folder.path + "/%d.mov",
                        "audio_0"));
  split.pipeline.run();
  split.expect_short_window("\"mux\" waits", "\"short\"");
}

ELEMENT_TEST(an_end_of_stream_that_decodebin3_holds_back_is_no_hang) {
  const TemporaryFolder folder;
  Run run(transcoding(folder, lookahead(100), "matroskamux name=mux ! fakesink"));
  // All but the last few buffers fit, so the demuxer ends before anything blocks it.
  g_object_set(run.pipeline.element("short"), "max-size-time", guint64{0}, "max-size-buffers", 86,
               nullptr);
  run.pipeline.run();
  run.expect_short_window("depth=100", "\"short\"");
}

ELEMENT_TEST(clmotion_gives_up_its_lead_and_then_its_search_ahead) {
  const std::string motion = "clmotion name=tested backend=cpu threads=1";
  const auto with_no_queue_beside = [](const std::string& tested) {
    return kSource + "fork. ! queue ! " + tested + " ! fakesink fork. ! fakesink name=other";
  };
  Run ordinary(with_no_queue_beside(motion));
  ordinary.pipeline.run();
  ordinary.expect_results_of(motion);

  Run both_ways(with_no_queue_beside(motion + " bidirectional=true"));
  both_ways.pipeline.run();
  both_ways.expect_short_window("bidirectional=true", "a queue with no limits");
}

ELEMENT_TEST(a_live_source_is_not_left_blocked) {
  Run run(beside_a_queue(lookahead(60), "mux.", "matroskamux name=mux ! fakesink"));
  g_object_set(run.pipeline.element("source"), "is-live", TRUE, nullptr);
  run.pipeline.run();
  run.expect_short_window("depth=60", "\"short\"");
}

ELEMENT_TEST(a_source_that_pauses_changes_nothing) {
  // The muxer waits for the held frames all the while, but the source waits for nobody.
  Run run(kSource + "fork. ! queue ! " + lookahead(30) + " ! mux. fork. ! " + kLongQueue +
          " ! matroskamux name=mux ! fakesink");
  run.delay("before", 20, kLongWait);
  run.delay("before", 60, gulong{4} * G_USEC_PER_SEC);  // Enough to end the batching.
  run.pipeline.run();
  run.expect_results_of(lookahead(30));
}

ELEMENT_TEST(a_slow_branch_with_a_full_queue_changes_nothing) {
  Run run(beside_a_queue(lookahead(30), "mux.", kLongQueue + " ! matroskamux name=mux ! fakesink"));
  run.delay("beside", 1, kLongWait);
  run.pipeline.run();
  run.expect_results_of(lookahead(30));
}

ELEMENT_TEST(a_slow_encoder_behind_the_element_changes_nothing) {
  Run run(beside_a_queue(lookahead(12), kLongQueue + " ! identity name=encoder ! mux.",
                         "matroskamux name=mux ! fakesink"));
  run.delay("encoder", 2, kLongWait);
  run.pipeline.run();
  run.expect_results_of(lookahead(12));
}

ELEMENT_TEST(a_paused_pipeline_changes_nothing) {
  Run run(beside_a_queue(lookahead(12), kLongQueue + " ! fakesink"));
  run.enter(GST_STATE_PAUSED);
  g_usleep(kLongWait);
  run.pipeline.run();
  run.expect_results_of(lookahead(12));
}

ELEMENT_TEST(a_seek_starts_with_the_whole_window_and_warns_no_more) {
  Run run(beside_a_queue(lookahead(30)));
  const auto seek = [&] {
    fail_unless(
        gst_element_send_event(run.pipeline.element("source"),
                               gst_event_new_seek(1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                                  GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_NONE, 0)));
    run.enter(GST_STATE_PAUSED);
    return frame_info(run.out.front()).depth;
  };
  g_object_set(run.pipeline.element("source"), "num-buffers", -1, nullptr);
  run.enter(GST_STATE_PAUSED);
  fail_unless(seek() < 30);
  g_object_set(run.pipeline.element("short"), "max-size-time", 4 * GST_SECOND, nullptr);
  fail_unless_equals_int(seek(), 30);
  fail_unless_equals_int(run.warnings.size(), 1);
}

ELEMENT_TEST(a_stop_may_come_at_any_point_of_a_stall) {
  const Run run(beside_a_queue(lookahead(30)));
  for (gulong milliseconds = 0; milliseconds < 1000; milliseconds += 130) {
    gst_element_set_state(run.pipeline.get(), GST_STATE_PAUSED);
    g_usleep(1000 * milliseconds);
    run.enter(GST_STATE_READY);
    EXPECT_TEXT(pop_report(run.pipeline.bus()), "");
  }
}

ELEMENT_TEST(a_refusal_of_the_frames_that_are_let_go_is_an_error) {
  Run run(beside_a_queue(lookahead(30)));
  Pipeline::probe(run.pipeline.pad("tested", "src"), GST_PAD_PROBE_TYPE_BUFFER,
                  [](GstPadProbeInfo* info) {
                    gst_buffer_unref(GST_PAD_PROBE_INFO_BUFFER(info));
                    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_NOT_NEGOTIATED;
                    return GST_PAD_PROBE_HANDLED;
                  });
  gst_element_set_state(run.pipeline.get(), GST_STATE_PLAYING);
  EXPECT_MENTION(run.pipeline.wait(), "stream error");
}
