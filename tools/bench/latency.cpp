#include "tools/bench/latency.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "gst/lib/common/text.hpp"
#include "tools/bench/throughput.hpp"

namespace cllookahead::bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

std::chrono::nanoseconds stated_latency(GstElement* element) {
  const QueryPtr query(gst_query_new_latency());
  GstClockTime latency = 0;
  if (gst_element_query(element, query.get())) {
    gst_query_parse_latency(query.get(), nullptr, &latency, nullptr);
  }
  return std::chrono::nanoseconds(latency);
}

}  // namespace

Percentiles::Percentiles(std::vector<double> times) : sorted_(std::move(times)) {
  if (sorted_.empty()) throw std::runtime_error("the run was too short to time a frame");
  std::ranges::sort(sorted_);
}

double Percentiles::percent_within(double limit) const {
  const auto within = std::ranges::upper_bound(sorted_, limit) - sorted_.begin();
  return 100.0 * static_cast<double>(within) / static_cast<double>(sorted_.size());
}

std::string Percentiles::text() const {
  const size_t last = sorted_.size() - 1;
  return format_text("median %.2f ms, 99th percentile %.2f ms, most %.2f ms", sorted_[last / 2],
                     sorted_[(last * 99 + 99) / 100], sorted_[last]);
}

LiveRun measure_live(const Source& source, const std::string& element, int streams,
                     double seconds) {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, source.caps.get());
  const auto interval = std::chrono::nanoseconds(1s) * info.fps_d / info.fps_n;
  const auto frames = static_cast<int64_t>(std::chrono::duration<double>(seconds) / interval);
  Stopwatch stopwatch;
  Clock::time_point start;
  const auto due = [&](int stream, int64_t frame) {
    return start + std::chrono::nanoseconds(1s) * stream / streams + frame * interval;
  };
  std::vector<std::vector<Clock::time_point>> times_out(streams);
  StartingGate gate(streams, [&] {
    stopwatch = {};
    start = Clock::now();
  });

  std::string all;
  for (int i = 0; i < streams; ++i) {
    all += format_text("appsrc name=in%d is-live=true ! %s name=it%d ! fakesink async=false ", i,
                       element.c_str(), i);
  }
  Pipeline pipeline(all);
  const auto opener = gate.open_on_exit();
  for (int i = 0; i < streams; ++i) {
    feed(pipeline, format_text("in%d", i), source, [&, i](int64_t frame) {
      if (frame == 1) gate.pass();
      if (frame > 0) std::this_thread::sleep_until(due(i, frame));
      return frame < frames;
    });
    pipeline.on_buffer(format_text("it%d", i), "src",
                       [&, i] { times_out[i].push_back(Clock::now()); });
  }
  pipeline.play();
  pipeline.wait_for_end();
  const double cores = stopwatch.cpu_seconds() / seconds;

  // The first frame starts the engine, and the end of the stream lets the last ones go early.
  const std::chrono::nanoseconds latency = stated_latency(pipeline.element("it0"));
  std::vector<double> lateness;
  std::vector<double> settled;
  for (int i = 0; i < streams; ++i) {
    for (int64_t frame = 1; frame < frames - (latency + interval / 2) / interval; ++frame) {
      lateness.push_back(Milliseconds(times_out[i].at(frame) - due(i, frame) - latency).count());
      if (frame * interval >= 2s) settled.push_back(lateness.back());
    }
  }
  return {Percentiles(std::move(lateness)), Percentiles(std::move(settled)), cores};
}

Percentiles measure_seeks(const Source& source, const std::string& element, int seeks) {
  std::atomic<int64_t> frames_out = 0;
  Pipeline pipeline("appsrc name=in stream-type=seekable ! " + element +
                    " name=it ! fakesink async=false");
  feed(pipeline, "in", source, [](int64_t) { return true; });
  pipeline.on_buffer("it", "src", [&] { ++frames_out; });
  const auto await_frames = [&](int count) {
    for (const int64_t end = frames_out + count; frames_out < end; g_usleep(50)) {
      pipeline.throw_any_error();
    }
  };
  pipeline.play();
  std::vector<double> times;
  for (int seek = 0; seek < seeks; ++seek) {
    await_frames(200 + seek);  // So that the seeks meet the batches at all stages.
    const Stopwatch stopwatch;
    if (!gst_element_seek_simple(pipeline.element("it"), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0)) {
      throw std::runtime_error("the seek failed");
    }
    await_frames(1);
    times.push_back(1000 * stopwatch.seconds());
  }
  return Percentiles(std::move(times));
}

}  // namespace cllookahead::bench
