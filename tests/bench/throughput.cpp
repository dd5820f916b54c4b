#include "tests/bench/throughput.hpp"

#include <gst/app/gstappsrc.h>
#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <fstream>

#include "gst/common/text.hpp"

namespace cllookahead::bench {

double resident_mebibytes() {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE)) / (1 << 20);
}

void feed(Pipeline& pipeline, const std::string& name, const Footage& footage,
          std::function<bool(int64_t)> more) {
  struct Feeder {
    const Footage& footage;
    std::function<bool(int64_t)> more;
    int64_t frame = 0;
  };
  GstAppSrcCallbacks callbacks{};
  callbacks.need_data = [](GstAppSrc* source, guint, gpointer stored) {
    auto& feeder = *static_cast<Feeder*>(stored);
    if (feeder.more(feeder.frame)) {
      gst_app_src_push_buffer(source, feeder.footage.buffer(feeder.frame++).release());
    } else {
      gst_app_src_end_of_stream(source);
    }
  };
  auto* source = GST_APP_SRC(pipeline.element(name));
  g_object_set(source, "caps", footage.caps(), "format", GST_FORMAT_TIME, nullptr);
  gst_app_src_set_callbacks(source, &callbacks, new Feeder{footage, std::move(more)},
                            [](gpointer stored) { delete static_cast<Feeder*>(stored); });
}

Throughput measure_launch(const Footage& footage, const std::string& launch, RunLength length,
                          int streams) {
  malloc_trim(0);
  const double resident_before = resident_mebibytes();
  Stopwatch stopwatch;
  std::atomic<int64_t> frames = 0;
  std::atomic<int> started = 0;
  std::atomic<bool> timing = false;
  std::atomic<bool> over = false;

  std::string all;
  for (int i = 0; i < streams; ++i) all += format_text("appsrc name=in%d ! %s ", i, launch.c_str());
  Pipeline pipeline(all);
  for (int i = 0; i < streams; ++i) {
    feed(pipeline, format_text("in%d", i), footage, [&](int64_t frame) {
      if (frame == 1 && ++started == streams) {
        stopwatch = {};
        timing = true;
      }
      while (frame == 1 && !timing && !over) g_usleep(100);
      const bool more = frame < length.frames || stopwatch.seconds() < length.seconds;
      frames += more ? 1 : 0;
      return more;
    });
  }
  // Frees the streams that still wait for one that failed to start.
  const auto release = [](std::atomic<bool>* flag) { *flag = true; };
  const std::unique_ptr<std::atomic<bool>, decltype(release)> on_exit(&over);
  pipeline.play();
  pipeline.wait_for_end();
  return {frames, stopwatch.seconds(), stopwatch.cpu_seconds(),
          resident_mebibytes() - resident_before};
}

void print_heading() {
  g_print("%-44s %9s %14s %10s\n", "", "frames/s", "CPU ms a frame", "host MiB");
}

void print_row(const std::string& name, const Throughput& throughput) {
  const auto frames = static_cast<double>(throughput.frames);
  g_print("%-44s %9.1f %14.2f %10.0f\n", name.c_str(), frames / throughput.seconds,
          1000 * throughput.cpu_seconds / frames, throughput.added_mebibytes);
}

}  // namespace cllookahead::bench
