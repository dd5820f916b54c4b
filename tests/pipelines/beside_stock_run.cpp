#include "tests/pipelines/beside_stock_run.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "tests/elements/tested_codec.hpp"
#include "tests/pipelines/beside_stock_video.hpp"
#include "tests/pipelines/pipeline.hpp"

namespace cllookahead::test {
namespace {

/// Only to end a hang; a trial takes a fraction of a second.
constexpr int kHangSeconds = 60;

void keep_first(TrialOutcome::Text& kept, const std::string& text) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (kept[0] == '\0') g_strlcpy(kept.data(), text.c_str(), kept.size());
}

/// Takes the place of gst-check's handlers, which would fail the whole test from a child.
void catch_complaints(TrialOutcome& outcome) {
  const GLogFunc on_log = [](const char*, GLogLevelFlags level, const char* text, gpointer kept) {
    if (level & G_LOG_LEVEL_ERROR) g_printerr("%s\n", text);
    if (level & (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING))
      keep_first(static_cast<TrialOutcome*>(kept)->critical, text);
  };
  g_log_set_always_fatal(G_LOG_LEVEL_ERROR);
  g_log_set_default_handler(on_log, &outcome);
  for (const char* domain :
       {"", "GStreamer", "GStreamer-Base", "GStreamer-PBUtils", "GStreamer-RTP", "GStreamer-Video",
        "GStreamer-CodecParsers", "GLib", "GLib-GObject", "GLib-GIO"})
    g_log_set_handler(domain, G_LOG_LEVEL_MASK, on_log, &outcome);

  if (g_getenv("GST_DEBUG") == nullptr) gst_debug_remove_log_function(gst_debug_log_default);
  gst_debug_set_active(TRUE);
  gst_debug_set_threshold_for_name("libav", GST_LEVEL_ERROR);
  const GstLogFunction on_debug = [](GstDebugCategory* category, GstDebugLevel level, const char*,
                                     const char*, int, GObject*, GstDebugMessage* message,
                                     gpointer kept) {
    if (level == GST_LEVEL_ERROR && g_str_equal(gst_debug_category_get_name(category), "libav"))
      keep_first(static_cast<TrialOutcome*>(kept)->decoder_error, gst_debug_message_get(message));
  };
  gst_debug_add_log_function(on_debug, &outcome, nullptr);
}

void note_push(GstTracer* tracer, GstClockTime, GstPad* pad, GstFlowReturn flow) {
  if (flow > GST_FLOW_NOT_NEGOTIATED) return;
  auto* outcome = static_cast<TrialOutcome*>(g_object_get_data(G_OBJECT(tracer), "outcome"));
  keep_first(outcome->failed_push,
             format_text("%s:%s gets %s", GST_DEBUG_PAD_NAME(pad), gst_flow_get_name(flow)));
}

/// The stock elements ignore a push that fails while they drain. The recording then breaks off in
/// silence, where a longer one would have ended with an error.
void catch_failed_pushes(TrialOutcome& outcome) {
  const GType type =
      g_type_register_static_simple(GST_TYPE_TRACER, "PushTracer", sizeof(GstTracerClass), nullptr,
                                    sizeof(GstTracer), nullptr, GTypeFlags{});
  const ObjectPtr<GstTracer> tracer(GST_TRACER(gst_object_ref_sink(g_object_new(type, nullptr))));
  g_object_set_data(G_OBJECT(tracer.get()), "outcome", &outcome);
  gst_tracing_register_hook(tracer.get(), "pad-push-post", G_CALLBACK(note_push));
}

/// Why the line cannot be built, or nothing.
std::string refusal_of(const std::string& launch) {
  GError* cause = nullptr;
  const ObjectPtr<GstElement> parsed(
      gst_parse_launch_full(launch.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &cause));
  const ErrorPtr error(cause);
  return error ? error->message : "";
}

/// Plays to the end and stops, with `feed` in a thread beside. Returns the error, or nothing.
std::string play_through(
    const Pipeline& pipeline, const std::function<void()>& feed = [] {}) {
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const std::jthread feeder(feed);
  const MessagePtr message(
      gst_bus_timed_pop_filtered(pipeline.bus(), GST_CLOCK_TIME_NONE,
                                 static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  if (message->type == GST_MESSAGE_EOS) return "";
  const char* details = gst_structure_get_string(gst_message_get_structure(message.get()), "debug");
  const char* last_line = details != nullptr ? g_strrstr(details, "\n") : nullptr;
  return format_text("%s: %s %s", GST_MESSAGE_SRC_NAME(message.get()),
                     report_text(message.get()).c_str(), last_line != nullptr ? last_line + 1 : "");
}

void push_video(GstElement* appsrc, const std::vector<SamplePtr>& video) {
  GstFlowReturn flow = GST_FLOW_OK;
  for (const SamplePtr& sample : video)
    g_signal_emit_by_name(appsrc, "push-sample", sample.get(), &flow);
  g_signal_emit_by_name(appsrc, "end-of-stream", &flow);
}

/// Puts the video in place of a videotestsrc's own, and ends the stream after it.
void replace_pattern(GstPad* pad, const std::vector<SamplePtr>& video) {
  Pipeline::probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [&video](GstPadProbeInfo* info) {
    const BufferPtr blank(GST_PAD_PROBE_INFO_BUFFER(info));
    if (blank->offset >= video.size()) {
      GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_EOS;
      return GST_PAD_PROBE_HANDLED;
    }
    info->data = gst_buffer_copy(gst_sample_get_buffer(video[blank->offset].get()));
    return GST_PAD_PROBE_OK;
  });
}

/// FLV's first frames share a DTS, for which a parser makes up a new PTS.
void drop_dts(GstPad* pad) {
  Pipeline::probe(pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_PUSH,
                  [](GstPadProbeInfo* info) {
                    GstBuffer* coded = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
                    coded->dts = GST_CLOCK_TIME_NONE;
                    info->data = coded;
                    return GST_PAD_PROBE_OK;
                  });
}

/// Without the meta, the decoder misplaces a plane of some sizes when the scan type changes.
void accept_video_meta(GstPad* pad) {
  Pipeline::probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH,
                  [](GstPadProbeInfo* info) {
                    GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
                    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
                    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
                    return GST_PAD_PROBE_HANDLED;
                  });
}

void on_buffers(GstPad* pad, const std::function<void(GstPad*, GstBuffer*)>& action) {
  Pipeline::probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [=](GstPadProbeInfo* info) {
    action(pad, GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  });
}

/// One play of a trial's line, and of the file that it writes.
class Take {
 public:
  Take(const Trial& trial, const std::vector<SamplePtr>& video, TrialOutcome& outcome)
      : trial_(trial), video_(video), outcome_(outcome) {}

  /// Returns the error, or nothing.
  std::string record(const std::string& launch) {
    if (std::string refusal = refusal_of(launch); !refusal.empty()) return refusal;
    Owned<FILE, pclose> pipe;
    const Pipeline pipeline(launch);
    watch_encoder(pipeline);
    if (trial_.playback.empty()) watch_decoder(pipeline);

    GstElement* source = pipeline.element("source");
    switch (trial_.source.kind) {
      case TrialSource::kApplication:
        return play_through(pipeline, [&] { push_video(source, video_); });
      case TrialSource::kPipe:
        pipe.reset(popen("cat input", "r"));
        g_object_set(source, "fd", fileno(pipe.get()), nullptr);
        break;
      case TrialSource::kLivePattern:
        gst_pipeline_use_clock(GST_PIPELINE(pipeline.get()), nullptr);  // Or it takes real time.
        [[fallthrough]];
      case TrialSource::kPattern:
      case TrialSource::kEndlessPattern:
        replace_pattern(pipeline.pad("source", "src"), video_);
        break;
      case TrialSource::kFile:
        break;
    }
    return play_through(pipeline);
  }

  void examine() {
    if (!trial_.playback.empty()) {
      const Pipeline pipeline(trial_.playback);
      drop_dts(pipeline.pad("parser", "sink"));
      watch_decoder(pipeline);
      keep_first(outcome_.playback_error, play_through(pipeline));
    }
    outcome_.entered = raw_.frames.size();
    outcome_.coded = left_;
    outcome_.decoded = decoded_.frames.size();
    outcome_.corrupt = std::ranges::count(decoded_.frames, true, &Seen::corrupt);
    outcome_.dts_in_order = dts_in_order_;
    std::ranges::sort(coded_times_);
    outcome_.times_kept = std::ranges::equal(coded_times_, raw_.frames, {}, {}, &Seen::time);
    match_pictures();
  }

 private:
  void watch_encoder(const Pipeline& pipeline) {
    GstElement* encoder = pipeline.element("encoder");
    GstPad* output = pipeline.pad("encoder", "src");
    on_buffers(pipeline.pad("encoder", "sink"), [=, this](GstPad* pad, GstBuffer* frame) {
      const int index = raw_.frames.size();
      outcome_.held.at(index) = index - left_;
      raw_.see(pad, frame);
      for (const Intervention& intervention : trial_.interventions) {
        if (intervention.frame != index) continue;
        if (intervention.bitrate > 0) {
          g_object_set(encoder, "bitrate", intervention.bitrate, nullptr);
        } else {
          gst_pad_send_event(
              output, gst_video_event_new_upstream_force_key_unit(GST_CLOCK_TIME_NONE, TRUE, 0));
        }
      }
    });
    on_buffers(output, [this](GstPad* pad, GstBuffer* coded) {
      ++left_;
      coded_times_.push_back(running_time_on(pad, coded->pts));
      dts_in_order_ &=
          GST_BUFFER_DTS_IS_VALID(coded) && last_dts_ <= coded->dts && coded->dts <= coded->pts;
      last_dts_ = coded->dts;
    });
    if (GST_IS_BIN(encoder)) {
      on_buffers(pipeline.pad(codec().element.c_str(), "sink"), [this](GstPad*, GstBuffer* frame) {
        GstClLookaheadFrameInfo plan;
        if (gst_buffer_get_cl_lookahead_frame_info(frame, &plan)) outcome_.planned = true;
      });
    }
  }

  void watch_decoder(const Pipeline& pipeline) {
    accept_video_meta(pipeline.pad("decoder", "src"));
    on_buffers(pipeline.pad("decoder", "src"),
               [this](GstPad* pad, GstBuffer* frame) { decoded_.see(pad, frame); });
  }

  /// Pairs pictures and frames in order. Where some are lost, each takes the most alike it can.
  void match_pictures() {
    outcome_.matched = std::min({outcome_.decoded, outcome_.entered, kMostTrialFrames});
    int next = 0;
    for (int index = 0; index < outcome_.matched; ++index) {
      const Seen& seen = decoded_.frames[index];
      TrialOutcome::Picture& picture = outcome_.pictures[index];
      picture = {next, 0, G_MAXINT64};
      for (int source = next; source <= outcome_.entered - outcome_.matched + index; ++source) {
        const double psnr = psnr_between(seen, raw_.frames[source]);
        if (psnr > picture.psnr) picture = {source, psnr, G_MAXINT64};
      }
      next = picture.source + 1;
      if (GST_CLOCK_TIME_IS_VALID(seen.time)) {
        const GstClockTime first = raw_.frames[outcome_.pictures[0].source].time;
        picture.lateness = GST_CLOCK_DIFF(raw_.frames[picture.source].time - first,
                                          seen.time - decoded_.frames[0].time);
      }
    }
  }

  const Trial& trial_;
  const std::vector<SamplePtr>& video_;
  TrialOutcome& outcome_;
  Viewer raw_;
  Viewer decoded_;
  std::atomic<int> left_ = 0;
  std::vector<GstClockTime> coded_times_;
  GstClockTime last_dts_ = 0;
  bool dts_in_order_ = true;
};

/// Returns the error, or nothing.
std::string play_trial(const Trial& trial, bool ours, TrialOutcome& outcome) {
  const std::vector<SamplePtr> video = trial_video(trial);
  std::string error;
  if (!trial.source.writer.empty()) {
    const Pipeline writing("appsrc name=source format=time ! " + trial.source.writer +
                           " ! filesink location=input");
    error = play_through(writing, [&] { push_video(writing.element("source"), video); });
  }
  if (error.empty() && trial.has_first_pass)
    error = Take(trial, video, outcome).record(trial.launch(ours, " pass=pass1"));
  if (!error.empty()) return error;

  Take take(trial, video, outcome);
  error = take.record(trial.launch(ours, trial.has_first_pass ? " pass=pass2" : ""));
  if (error.empty()) error = outcome.failed_push.data();
  if (!error.empty()) return error;
  take.examine();
  return outcome.entered == trial.frames() ? "" : "the stream ends early";
}

void unmap_outcome(TrialOutcome* outcome) { munmap(outcome, sizeof(TrialOutcome)); }

}  // namespace

std::string TrialOutcome::summary() const {
  std::string text = format_text("%d frames in, at most %d held, %d coded, %d decoded\n", entered,
                                 most_held(), coded, decoded);
  if (signal != 0) text += format_text("  %s\n", g_strsignal(signal));
  for (const Text* complaint : {&error, &playback_error, &decoder_error, &critical}) {
    if (complaint->front() != '\0') text += format_text("  %s\n", complaint->data());
  }
  text += "  dB by frame:";
  for (const Picture& picture : shown())
    text += format_text(" %d:%.0f", picture.source, picture.psnr);
  return text + '\n';
}

void load_trial_elements() {
  const std::string bin = codec().is_x264 ? "clx264bin" : "clx265bin";
  for (const std::string& name : std::initializer_list<std::string>{
           bin, codec().stock, codec().parser, codec().decoder, "appsrc", "filesrc", "gdppay",
           "rawvideoparse", "videotestsrc", "videoconvert", "videocrop", "rtph264pay", "mp4mux",
           "matroskamux", "flvmux", "mpegtsmux", "tsdemux"}) {
    GstElement* element = gst_element_factory_make(name.c_str(), nullptr);
    fail_unless(element != nullptr, "%s is not found", name.c_str());
    gst_object_unref(gst_object_ref_sink(element));
  }
}

TrialOutcome run_trial(const Trial& trial, bool ours) {
  void* memory = mmap(nullptr, sizeof(TrialOutcome), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  fail_unless(memory != MAP_FAILED);
  const Owned<TrialOutcome, unmap_outcome> outcome(new (memory) TrialOutcome{});
  const TemporaryFolder folder;

  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGALRM, SIG_DFL);
    alarm(kHangSeconds);
    std::filesystem::current_path(folder.path);
    catch_complaints(*outcome);
    catch_failed_pushes(*outcome);
    keep_first(outcome->error, play_trial(trial, ours, *outcome));
    outcome->finished = true;
    _exit(0);
  }
  int status = 0;
  fail_unless(child > 0 && waitpid(child, &status, 0) == child);
  if (WIFSIGNALED(status)) outcome->signal = WTERMSIG(status);
  return *outcome;
}

}  // namespace cllookahead::test
