// clmotion's CPU back end beside FFmpeg's mestimate: speed on one core, and the PSNR of each frame
// as its vectors predict it from the frame before.
#include <cmath>
#include <map>

extern "C" {
#include <libavfilter/avfilter.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavutil/motion_vector.h>
}

#include "gst/lib/common/text.hpp"
#include "gst/lib/meta/gstclmotionmeta.h"
#include "tests/support/motion_truth.hpp"
#include "tools/bench/throughput.hpp"
#include "tools/common/samples.hpp"

namespace cllookahead::bench {
namespace {

using test::Picture;

/// A frame's vectors to the frame before, in quarter pixels, for the blocks that cover it.
using Field = std::vector<Vector>;

struct Run {
  std::vector<Field> fields;
  double cpu_seconds = 0;
};

int blocks_along(int pixels, int block_size) { return (pixels + block_size - 1) / block_size; }

Run run_clmotion(const Footage& footage, int frames, const std::string& launch) {
  Pipeline pipeline("appsrc name=in ! " + launch + " ! appsink name=out sync=false wait-on-eos=0");
  feed(pipeline, "in", footage, [=](int64_t frame) { return frame < frames; });
  const Stopwatch stopwatch;
  pipeline.play();
  pipeline.wait_for_end();
  Run run{.cpu_seconds = stopwatch.cpu_seconds()};
  while (const auto sample = next_sample(pipeline, "out")) {
    GstClMotionInfo info;
    if (!gst_buffer_get_cl_motion_info(gst_sample_get_buffer(sample.get()), &info)) break;
    const auto* vectors = reinterpret_cast<const Vector*>(info.motion);
    run.fields.emplace_back(vectors, vectors + info.columns * info.rows);
  }
  return run;
}

void free_graph(AVFilterGraph* graph) { avfilter_graph_free(&graph); }
void free_frame(AVFrame* frame) { av_frame_free(&frame); }

void require(int status, const char* what) {
  if (status < 0) throw std::runtime_error(format_text("%s failed with %d", what, status));
}

Field field_of(const AVFrame& frame, int block_size) {
  const int columns = blocks_along(frame.width, block_size);
  Field field(columns * blocks_along(frame.height, block_size));
  const AVFrameSideData* data = av_frame_get_side_data(&frame, AV_FRAME_DATA_MOTION_VECTORS);
  for (const AVMotionVector& found : std::span(reinterpret_cast<const AVMotionVector*>(data->data),
                                               data->size / sizeof(AVMotionVector))) {
    if (found.source > 0) continue;
    field[found.dst_y / block_size * columns + found.dst_x / block_size] = {
        static_cast<int16_t>(4 * (found.src_x - found.dst_x)),
        static_cast<int16_t>(4 * (found.src_y - found.dst_y))};
  }
  return field;
}

Run run_mestimate(const Footage& footage, int frames, int block_size, const std::string& options) {
  const Size size = footage.size();
  const Owned<AVFilterGraph, free_graph> graph(avfilter_graph_alloc());
  graph->nb_threads = 1;
  const std::string description = format_text(
      "buffer@in=video_size=%dx%d:pix_fmt=gray:time_base=1/25,mestimate=mb_size=%d:%s,"
      "buffersink@out",
      size.width, size.height, block_size, options.c_str());
  require(avfilter_graph_parse_ptr(graph.get(), description.c_str(), nullptr, nullptr, nullptr),
          "parsing the filter graph");
  require(avfilter_graph_config(graph.get(), nullptr), "configuring the filter graph");

  Run run;
  const Stopwatch stopwatch;
  // A frame comes out once the one after it is in.
  for (int number = 0; number <= frames; ++number) {
    const Owned<AVFrame, free_frame> frame(av_frame_alloc());
    const LumaView luma = footage.luma(number);
    frame->format = AV_PIX_FMT_GRAY8;
    frame->width = size.width;
    frame->height = size.height;
    frame->pts = number;
    frame->data[0] = const_cast<uint8_t*>(luma.data);
    frame->linesize[0] = static_cast<int>(luma.stride);
    frame->buf[0] = av_buffer_create(
        frame->data[0], luma.stride * size.height, [](void*, uint8_t*) {}, nullptr,
        AV_BUFFER_FLAG_READONLY);
    require(
        av_buffersrc_add_frame(avfilter_graph_get_filter(graph.get(), "buffer@in"), frame.get()),
        "adding a frame");
    if (number == 0) continue;
    require(av_buffersink_get_frame(avfilter_graph_get_filter(graph.get(), "buffersink@out"),
                                    frame.get()),
            "getting a frame");
    run.fields.push_back(field_of(*frame, block_size));
  }
  run.cpu_seconds = stopwatch.cpu_seconds();
  return run;
}

/// Scores every fourth frame, on the whole macroblocks, since mestimate leaves out the rest.
class PredictionScorer {
 public:
  PredictionScorer(const Footage& footage, int frames) : footage_(footage) {
    const Size size = footage.size();
    for (int frame = kStep - 1; frame < frames; frame += kStep) {
      const LumaView luma = footage.luma(frame - 1);
      const Picture before(size, [&](int x, int y) { return luma.data[y * luma.stride + x]; });
      const Size doubled{2 * (size.width + kMargin), 2 * (size.height + kMargin)};
      references_.emplace(frame, Picture(doubled, [&](int x, int y) {
                            return test::half_sample(before, x - kMargin, y - kMargin);
                          }));
    }
  }

  [[nodiscard]] double psnr(const std::vector<Field>& fields, int block_size) const {
    const Size size = footage_.size();
    const int columns = blocks_along(size.width, block_size);
    double squares = 0;
    double pixels = 0;
    for (const auto& [frame, reference] : references_) {
      const LumaView luma = footage_.luma(frame);
      const auto half = [&doubled = reference](int x, int y) {
        return test::pixel(doubled, x + kMargin, y + kMargin);
      };
      for (int y = 0; y < size.height / 16 * 16; ++y) {
        for (int x = 0; x < size.width / 16 * 16; ++x, ++pixels) {
          const Vector vector = fields.at(frame)[y / block_size * columns + x / block_size];
          const int error = luma.data[y * luma.stride + x] -
                            test::quarter_sample(half, 4 * x + vector.x, 4 * y + vector.y);
          squares += error * error;
        }
      }
    }
    return 10 * std::log10(255.0 * 255.0 * pixels / squares);
  }

 private:
  static constexpr int kStep = 4;
  static constexpr int kMargin = 8;  ///< In half pixels; beyond it, the samples repeat.

  const Footage& footage_;
  std::map<int, Picture> references_;  ///< The half pixels of the frame before each scored one.
};

void compare(const Footage& footage, int frames) {
  const PredictionScorer scorer(footage, frames);
  g_print("%-5s %-58s %9s %8s\n", "block", "", "frames/s", "PSNR dB");
  for (const int size : {16, 8, 4}) {
    const auto report = [&](const std::string& name, const Run& run) {
      g_print("%-5d %-58s %9.1f %8.2f\n", size, name.c_str(), frames / run.cpu_seconds,
              scorer.psnr(run.fields, size));
    };
    for (const char* options : {"method=esa:search_param=7", "method=umh:search_param=32",
                                "method=epzs:search_param=32"}) {
      if (size < 8) break;  // It has no smaller blocks.
      report(format_text("mestimate %s", options), run_mestimate(footage, frames, size, options));
    }
    // Like mestimate, these search the frames before and after.
    const std::string element =
        format_text("clmotion backend=cpu threads=1 bidirectional=true block-size=%d", size);
    const std::string exhaustive = " precision=whole search-radius=7 cost-penalty=none";
    report("clmotion" + exhaustive, run_clmotion(footage, frames, element + exhaustive));
    report("clmotion", run_clmotion(footage, frames, element));
    report("cllookahead depth=0 ! clmotion",
           run_clmotion(footage, frames, "cllookahead backend=cpu threads=1 depth=0 ! " + element));
  }
}

}  // namespace
}  // namespace cllookahead::bench

int main(int argc, char** argv) try {
  using namespace cllookahead;
  Size size{1920, 1080};
  int frames = 16;
  const GOptionEntry options[] = {
      {"width", 0, 0, G_OPTION_ARG_INT, &size.width, "Scale the clips to this width", "1920"},
      {"height", 0, 0, G_OPTION_ARG_INT, &size.height, "and this height", "1080"},
      {"frames", 0, 0, G_OPTION_ARG_INT, &frames, "How many to take of each, at least 4", "16"},
      {}};
  const Owned<GOptionContext, g_option_context_free> context(g_option_context_new("CLIP..."));
  g_option_context_add_main_entries(context.get(), options, nullptr);
  if (!g_option_context_parse(context.get(), &argc, &argv, nullptr) || argc < 2 || frames < 4) {
    g_printerr("%s", StringPtr(g_option_context_get_help(context.get(), TRUE, nullptr)).get());
    return 2;
  }
  gst_init(nullptr, nullptr);
  for (const char* clip : std::span(argv + 1, argc - 1)) {
    g_print("%s\n", clip);
    bench::compare(bench::Footage(clip, size), frames);
  }
  return 0;
} catch (const std::exception& error) {
  g_printerr("%s\n", error.what());
  return 1;
}
