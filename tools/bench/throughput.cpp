#include "tools/bench/throughput.hpp"

#include <gst/app/gstappsrc.h>
#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <fstream>

#include "gst/lib/common/text.hpp"

namespace cllookahead::bench {

double resident_mebibytes() {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE)) / (1 << 20);
}

void feed(Pipeline& pipeline, const std::string& name, const Source& source,
          std::function<bool(int64_t)> more) {
  struct Feeder {
    Source source;
    std::function<bool(int64_t)> more;
    int64_t frame = 0;
  };
  GstAppSrcCallbacks callbacks{};
  callbacks.need_data = [](GstAppSrc* element, guint, gpointer stored) {
    auto& feeder = *static_cast<Feeder*>(stored);
    if (feeder.more(feeder.frame)) {
      gst_app_src_push_buffer(
          element, feeder.source.buffer(GST_BASE_SRC_PAD(element), feeder.frame++).release());
    } else {
      gst_app_src_end_of_stream(element);
    }
  };
  callbacks.seek_data = [](GstAppSrc*, guint64, gpointer) { return gboolean{TRUE}; };
  auto* element = GST_APP_SRC(pipeline.element(name));
  g_object_set(element, "caps", source.caps.get(), "format", GST_FORMAT_TIME, nullptr);
  gst_app_src_set_callbacks(element, &callbacks, new Feeder{source, std::move(more)},
                            [](gpointer stored) { delete static_cast<Feeder*>(stored); });
}

Throughput measure_launch(const Source& source, const std::string& launch, RunLength length,
                          int streams) {
  malloc_trim(0);
  const double resident_before = resident_mebibytes();
  Stopwatch stopwatch;
  std::atomic<int64_t> frames = 0;
  StartingGate gate(streams, [&] { stopwatch = {}; });

  std::string all;
  for (int i = 0; i < streams; ++i) all += format_text("appsrc name=in%d ! %s ", i, launch.c_str());
  Pipeline pipeline(all);
  for (int i = 0; i < streams; ++i) {
    feed(pipeline, format_text("in%d", i), source, [&](int64_t frame) {
      if (frame == 1) gate.pass();
      const bool more = frame < length.frames || stopwatch.seconds() < length.seconds;
      frames += more ? 1 : 0;
      return more;
    });
  }
  const auto opener = gate.open_on_exit();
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
  g_print("%-44s %9.1f %14.3f %10.0f\n", name.c_str(), frames / throughput.seconds,
          1000 * throughput.cpu_seconds / frames, throughput.added_mebibytes);
}

}  // namespace cllookahead::bench
