// For rate_fit.py: what the rate model's formula is given for each frame of a video.
//
//     rate-rows "LAUNCH LINE" [PRESET WIDTH HEIGHT CRF]...
//
// The line ends in cllookahead. The output is 32-bit floats, a record for each group of blocks:
// the number of the encode, that of the frame, its type, a rate_formula::Row, and the frame's
// TotalTraits.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "engine/plan/rate_model_formula.hpp"
#include "gst/lib/common/colour_reader.hpp"
#include "gst/lib/meta/plan_view.hpp"
#include "tools/common/samples.hpp"

using namespace cllookahead;

namespace {

struct Encode {
  LoadMeter meter;
  Size size;
  double crf;
};

struct Record {
  float encode;
  float frame;
  float type;
  rate_formula::Row row;
  rate_formula::TotalTraits totals;
};

}  // namespace

int main(int argc, char** argv) try {
  gst_init(&argc, &argv);
  if (argc % 4 != 2) return EXIT_FAILURE;
  std::vector<Encode> encodes;
  for (char** words = argv + 2; *words != nullptr; words += 4) {
    encodes.push_back({LoadMeter(Encoding::clx264enc(static_cast<Preset>(std::atoi(words[0])))),
                       {std::atoi(words[1]), std::atoi(words[2])},
                       g_ascii_strtod(words[3], nullptr)});
  }

  bench::Pipeline pipeline(std::string(argv[1]) + " ! appsink name=sink sync=false max-buffers=4");
  pipeline.play();
  ColourReader colours;
  for (int frame = 0; const auto sample = bench::next_sample(pipeline, "sink"); ++frame) {
    GstBuffer* buffer = gst_sample_get_buffer(sample.get());
    const FramePlan plan = plan_of(buffer).value_or(FramePlan{});
    const uint64_t duration = known_duration(GST_BUFFER_DURATION(buffer));
    GstVideoInfo video;
    if (!gst_video_info_from_caps(&video, gst_sample_get_caps(sample.get()))) return EXIT_FAILURE;
    const ColourLoad colour = colours.next(buffer, video, plan.type);
    for (size_t number = 0; number < encodes.size(); ++number) {
      auto& [meter, size, crf] = encodes[number];
      const FrameLoad load = meter.next(plan, duration).value_or(FrameLoad{});
      const FrameTotals totals{load.type, load.size, plan.cost, plan.intra_cost,
                               seconds_of(duration)};
      for (const BlockGroup& group : load.groups) {
        const Record record{static_cast<float>(number),
                            static_cast<float>(frame),
                            static_cast<float>(load.type),
                            {load, group, size, crf, colour},
                            rate_formula::traits_of(totals, crf)};
        std::fwrite(&record, sizeof(record), 1, stdout);
      }
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
