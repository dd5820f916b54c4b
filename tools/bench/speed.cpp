// The speed benchmark. docs/figures.md has its method and figures.
#include <algorithm>
#include <filesystem>
#include <map>
#include <thread>
#include <utility>

#include "engine/lookahead/lookahead.hpp"
#include "engine/opencl/device.hpp"
#include "gst/lib/common/text.hpp"
#include "tools/bench/latency.hpp"
#include "tools/bench/throughput.hpp"
#include "tools/bench/x264_first_pass.hpp"

namespace cllookahead::bench {
namespace {

constexpr Size k1080p{1920, 1080};
constexpr PlanSettings kStandard{.depth = 40, .bframes = 3};
constexpr PlanSettings kDeep{.depth = 100, .bframes = 8};

class Benchmark {
 public:
  Benchmark(std::string clip, std::string backend, RunLength length, int live_streams)
      : clip_(std::move(clip)),
        backend_(std::move(backend)),
        length_(length),
        live_streams_(live_streams) {}

  void element() {
    for (const auto& [name, launch] :
         {std::pair{"no B-frames, no propagation",
                    lookahead({.depth = 40, .bframes = 0}, "propagation-strength=0")},
          {"standard", lookahead(kStandard)},
          {"defaults", lookahead({})},
          {"deep", lookahead(kDeep)}}) {
      rows_by_memory(name, launch, length_);
    }
  }

  // The rows are repeated in turn, since they differ by little beside the decoder's own time.
  void decoder() {
    const Source source = Source::coded(clip_);
    for (int turn = 0; turn < 3; ++turn) {
      for (const auto& [name, launch] :
           {std::pair<std::string, std::string>{"decoder alone", "identity"},
            {"decoder, standard, copied", lookahead(kStandard, "max-pinned-bytes=0")},
            {"decoder, standard, pool", lookahead(kStandard)}}) {
        const std::string line = "decodebin ! " + launch + kSink;
        attempt(name, [&] { return measure_launch(source, line, length_); });
      }
    }
  }

  void x264() {
    constexpr PlanSettings kMedium{.depth = 40, .bframes = 3, .b_adapt = BAdapt::kFast};
    for (const bool opencl : {false, true}) {
      const std::string name = opencl ? "x264 first pass, OpenCL, " : "x264 first pass, ";
      attempt(name + "standard",
              [&] { return measure_x264(footage(), kMedium, 0, opencl, length_); });
      attempt(name + "deep", [&] { return measure_x264(footage(), kDeep, 0, opencl, length_); });
    }
  }

  void one_core() {
    row("CPU, 1 thread, standard", lookahead(kStandard, "backend=cpu threads=1"));
    attempt("x264 first pass, 1 thread, standard", [&] {
      return measure_x264(footage(), {.depth = 40, .bframes = 3, .b_adapt = BAdapt::kFast}, 1,
                          false, length_);
    });
    row("CPU, 1 thread, deep", lookahead(kDeep, "backend=cpu threads=1"));
    attempt("x264 first pass, 1 thread, deep",
            [&] { return measure_x264(footage(), kDeep, 1, false, length_); });
  }

  void threads() {
    for (unsigned count = 2; count <= std::thread::hardware_concurrency(); count *= 2) {
      row(format_text("CPU, %u threads, standard", count),
          lookahead(kStandard, format_text("backend=cpu threads=%u", count)));
    }
  }

  void growth() {
    for (const int depth : {25, 250})
      rows_by_memory(format_text("depth %d", depth), lookahead({.depth = depth}), length_);
    small();
    size_rows({3840, 2160});
  }

  void small() { size_rows({640, 360}); }

  // Longer, as sixteen engines also take sixteen times as long to fill and to drain.
  void streams() {
    for (const int count : {1, 16}) {
      rows_by_memory(format_text("%d at once, standard", count), lookahead(kStandard),
                     {4 * length_.seconds, length_.frames}, count);
    }
  }

  void pipelines() {
    for (const char* preset : {"veryfast", "medium"}) {
      const std::string stock =
          format_text("x264enc speed-preset=%s pass=qual quantizer=23 vbv-buf-capacity=0", preset);
      const std::string ours = format_text("clx264enc speed-preset=%s crf=23", preset);
      row(format_text("x264enc, %s", preset), stock);
      row(format_text("cllookahead ! clx264enc, %s", preset), lookahead({}) + " ! queue ! " + ours);
      row(format_text("ladder of x264enc, %s", preset), ladder(stock));
      row(format_text("ladder of clx264enc, %s", preset), lookahead({}) + " ! " + ladder(ours));
    }
  }

  void live() {
    for (const auto& [memory, source] : sources(100)) {
      const LiveRun run = measure_live(source, lookahead({.depth = 0}), 1, 5);
      g_print("live, depth 0, %s: %s; %.2f cores\n", memory, run.lateness.text().c_str(),
              run.cores);
    }
  }

  void live_streams() { live_rows(kStandard, live_streams_); }
  void instant_streams() { live_rows({.depth = 0}, live_streams_); }

  void seek() {
    for (const auto& [memory, source] : sources()) {
      g_print("first buffer after a seek, standard, %s: %s\n", memory,
              measure_seeks(source, lookahead(kStandard), 50).text().c_str());
    }
  }

  /// Each start is a process of its own, with caches that only these processes have filled.
  void start_up() {
    const StringPtr folder(g_dir_make_tmp("cllookahead-XXXXXX", nullptr));
    Owned<gchar*, g_strfreev> environment(g_get_environ());
    for (const char* cache : {"XDG_CACHE_HOME", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"}) {
      environment.reset(g_environ_setenv(environment.release(), cache, folder.get(), TRUE));
    }
    // GStreamer's own registry is not what is measured.
    const StringPtr registry(
        g_build_filename(g_get_user_cache_dir(), "gstreamer-1.0", "bench.bin", nullptr));
    environment.reset(
        g_environ_setenv(environment.release(), "GST_REGISTRY", registry.get(), FALSE));
    // `auto` leaves the compiling to a longer run, so `opencl` has to fill the caches.
    for (const auto& [cache, backend] : {std::pair<const char*, std::string>{"cold", backend_},
                                         {"cold", backend_ == "auto" ? "opencl" : backend_},
                                         {"warm", backend_},
                                         {"warm", "cpu"}}) {
      std::string arguments[] = {"/proc/self/exe", "--backend=" + backend, clip_, "first-buffer"};
      char* argv[] = {arguments[0].data(), arguments[1].data(), arguments[2].data(),
                      arguments[3].data(), nullptr};
      g_print("%s cache, backend=%s: ", cache, backend.c_str());
      g_spawn_sync(nullptr, argv, environment.get(), G_SPAWN_DEFAULT, nullptr, nullptr, nullptr,
                   nullptr, nullptr, nullptr);
    }
    std::filesystem::remove_all(folder.get());
  }

  void first_buffer() {
    const Footage& frames = footage();
    double seconds = 0;
    const Stopwatch stopwatch;
    {
      Pipeline pipeline("appsrc name=in ! " + lookahead(kStandard, "name=it") + kSink);
      feed(pipeline, "in", frames, [&](int64_t) { return seconds == 0; });
      pipeline.on_buffer("it", "src",
                         [&] { seconds = seconds == 0 ? stopwatch.seconds() : seconds; });
      pipeline.play();
      pipeline.wait_for_end();
    }
    g_print("%.3f s from making the pipeline to its first buffer out, %.3f s until it is gone\n",
            seconds, stopwatch.seconds());
  }

  /// The engine without the element, as timing each stage slows it.
  void stages() {
    Profile profile;
    Resources resources{.threads = backend_ == "cpu" ? 1 : 0, .profile = &profile};
    if (backend_ != "cpu") resources.device = open_device({.gpu_only = backend_ == "auto"}, {});
    int64_t frames = 0;
    {
      Lookahead engine(k1080p, {.plan = kStandard}, resources);
      const Footage& source = footage();
      for (const Stopwatch stopwatch;
           frames < length_.frames || stopwatch.seconds() < length_.seconds; ++frames) {
        engine.push({.luma = source.luma(frames)});
        if (engine.held() > engine.delay()) engine.pop();
      }
      engine.drain();
      while (engine.held() > 0) engine.pop();
    }
    g_print("standard, on %s: %zu MiB of device memory, %zu MiB pinned\n",
            resources.device ? describe(*resources.device).name.c_str() : "the CPU",
            profile.device_bytes >> 20, profile.pinned_bytes >> 20);
    for (const auto& [stage, seconds] : profile.seconds) {
      g_print("  %-16s %8.1f us a frame\n", stage.c_str(),
              1e6 * seconds / static_cast<double>(frames));
    }
  }

  void soak() {
    constexpr int64_t kFrames = 1'000'000;
    int64_t frames_out = 0;
    Pipeline pipeline("appsrc name=in ! " + lookahead({}, "name=it") + kSink);
    feed(pipeline, "in", footage({160, 96}), [&](int64_t frame) {
      pipeline.throw_any_error();  // Also empties the bus, as an application would.
      if (frame > 0 && frame % (kFrames / 10) == 0) {
        g_print("%8" G_GINT64_FORMAT " frames: %.1f MiB resident\n", frame, resident_mebibytes());
      }
      return frame < kFrames;
    });
    pipeline.on_buffer("it", "src", [&] { ++frames_out; });
    pipeline.play();
    pipeline.wait_for_end();
    g_print("%8" G_GINT64_FORMAT " frames came out\n", frames_out);
  }

  /// Any launch line, up to its sink.
  void custom(const std::string& launch) { rows_by_memory(launch, launch, length_); }

 private:
  static constexpr const char* kSink = " ! fakesink async=false";

  const Footage& footage(Size size = k1080p) {
    return footage_.try_emplace(size.width, clip_, size).first->second;
  }

  [[nodiscard]] std::string lookahead(const PlanSettings& plan,
                                      const std::string& more = "") const {
    return format_text("cllookahead backend=%s depth=%d bframes=%d %s", backend_.c_str(),
                       plan.depth, plan.bframes, more.c_str());
  }

  static std::string ladder(const std::string& encoder) {
    std::string launch = "tee name=rungs ! queue ! " + encoder;
    for (const char* size : {"width=1280,height=720", "width=640,height=360"}) {
      launch += format_text("%s rungs. ! queue ! videoscale ! video/x-raw,%s ! %s", kSink, size,
                            encoder.c_str());
    }
    return launch;
  }

  void row(const std::string& name, const std::string& launch, Size size = k1080p,
           int streams = 1) {
    attempt(name, [&] { return measure_launch(footage(size), launch + kSink, length_, streams); });
  }

  using Sources = std::vector<std::pair<const char*, Source>>;

  Sources sources(int frame_rate = Footage::kFrameRate, Size size = k1080p) {
    return {{"pool", Source::from_pool(footage(size), frame_rate)},
            {"copied", Source(footage(size), frame_rate)}};
  }

  void rows_by_memory(const std::string& name, const std::string& launch, RunLength length,
                      int streams = 1, Size size = k1080p) {
    for (const auto& source : sources(Footage::kFrameRate, size)) {
      attempt(name + ", " + source.first,
              [&] { return measure_launch(source.second, launch + kSink, length, streams); });
    }
  }

  void size_rows(Size size) {
    const std::string name = format_text("%dx%d, standard", size.width, size.height);
    rows_by_memory(name, lookahead(kStandard), length_, 1, size);
    row(name + ", CPU", lookahead(kStandard, "backend=cpu"), size);
  }

  void live_rows(const PlanSettings& plan, int streams) {
    constexpr int kRate = 30;
    for (const auto& [memory, source] : sources(kRate)) {
      const LiveRun run = measure_live(source, lookahead(plan), streams, 4 + 4 * length_.seconds);
      g_print("%d live, depth %d, %s: %.1f cores\n", streams, plan.depth, memory, run.cores);
      for (const auto& [frames, times] :
           {std::pair{"all", &run.lateness}, {"after 2 s", &run.settled}}) {
        g_print("  %s: %.2f%% within 8 ms, %.2f%% within a frame's time; %s\n", frames,
                times->percent_within(8), times->percent_within(1000.0 / kRate),
                times->text().c_str());
      }
    }
  }

  void attempt(const std::string& name, const std::function<Throughput()>& measure) {
    if (!std::exchange(has_heading_, true)) print_heading();
    try {
      print_row(name, measure());
    } catch (const std::exception& error) {
      g_print("%-44s not run: %s\n", name.c_str(), error.what());
    }
  }

  std::string clip_;
  std::string backend_;
  RunLength length_;
  int live_streams_;
  std::map<int, Footage> footage_;
  bool has_heading_ = false;
};

void run(Benchmark& benchmark, std::vector<std::string> parts) {
  const std::map<std::string, void (Benchmark::*)()> known{
      {"start-up", &Benchmark::start_up},
      {"first-buffer", &Benchmark::first_buffer},
      {"element", &Benchmark::element},
      {"x264", &Benchmark::x264},
      {"stages", &Benchmark::stages},
      {"live", &Benchmark::live},
      {"streams", &Benchmark::streams},
      {"growth", &Benchmark::growth},
      {"small", &Benchmark::small},
      {"one-core", &Benchmark::one_core},
      {"threads", &Benchmark::threads},
      {"pipelines", &Benchmark::pipelines},
      {"soak", &Benchmark::soak},
      {"decoder", &Benchmark::decoder},
      {"seek", &Benchmark::seek},
      {"live-streams", &Benchmark::live_streams},
      {"instant-streams", &Benchmark::instant_streams}};
  if (parts.empty()) {
    parts = {"start-up", "element",   "x264", "streams", "growth",  "one-core",
             "threads",  "pipelines", "live", "seek",    "decoder", "stages"};
  }
  for (const std::string& part : parts) {
    const auto found = known.find(part);
    found != known.end() ? (benchmark.*found->second)() : benchmark.custom(part);
  }
}

}  // namespace
}  // namespace cllookahead::bench

int main(int argc, char** argv) try {
  using namespace cllookahead;
  bench::RunLength length;
  gchar* backend = nullptr;
  int live_streams = 200;
  const GOptionEntry options[] = {
      {"backend", 0, 0, G_OPTION_ARG_STRING, &backend, "auto (the default), opencl or cpu", "NAME"},
      {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &length.seconds, "The least time a row runs", "2"},
      {"frames", 0, 0, G_OPTION_ARG_INT64, &length.frames, "The fewest frames a row takes", "400"},
      {"live-streams", 0, 0, G_OPTION_ARG_INT, &live_streams, "How many those parts run", "200"},
      {}};
  const Owned<GOptionContext, g_option_context_free> context(
      g_option_context_new("CLIP [PART...]"));
  g_option_context_set_summary(
      context.get(),
      "A part is start-up, element, x264, streams, growth, one-core, threads, pipelines,\n"
      "live, seek, decoder, stages, live-streams, instant-streams (at depth 0), soak, small (the\n"
      "360p rows of growth) or a launch line. The default is all of these names but the last "
      "four.");
  g_option_context_add_main_entries(context.get(), options, nullptr);
  if (!g_option_context_parse(context.get(), &argc, &argv, nullptr) || argc < 2) {
    g_printerr("%s", StringPtr(g_option_context_get_help(context.get(), TRUE, nullptr)).get());
    return 2;
  }
  gst_init(nullptr, nullptr);
  bench::Benchmark benchmark(argv[1], backend != nullptr ? StringPtr(backend).get() : "auto",
                             length, live_streams);
  bench::run(benchmark, {argv + 2, argv + argc});
  return 0;
} catch (const std::exception& error) {
  g_printerr("%s\n", error.what());
  return 1;
}
