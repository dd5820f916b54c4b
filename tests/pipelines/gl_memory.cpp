// Frames in GL textures, and the metas on their way through GL filters. Needs a display.
#include "gst/lib/meta/gstclmotionmeta.h"
#include "tests/pipelines/gpu_memory.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

const std::string kTextures = "video/x-raw(memory:GLMemory)";
/// A filter that renders, so that the pixels are only in the texture.
const std::string kRendered = " ! glupload ! gleffects effect=identity ! ";

size_t count_with(const MemoryRun& run, const char* meta) {
  return std::ranges::count_if(
      run.out, [&](const BufferPtr& frame) { return meta_structure(frame.get(), meta); });
}

}  // namespace

ELEMENT_TEST(textures_go_on_with_the_metas_of_system_memory) {
  for (const std::string& tested : {kAnalysis, kMotion}) {
    MemoryRun rendered(colour_source("RGBA") + kRendered + tested);
    rendered.pipeline.run();
    rendered.expect("GLMemory", colour_source("RGBA") + " ! " + tested);
    EXPECT_MENTION(rendered.caps, kTextures);

    const std::string planes =
        colour_source("RGBA") + " ! glupload ! glcolorconvert ! " + kTextures + ",format=NV12 ! ";
    MemoryRun planar(planes + tested);
    planar.pipeline.run();
    planar.expect("GLMemory", planes + "gldownload ! video/x-raw ! " + tested);
  }
}

ELEMENT_TEST(textures_stay_where_downstream_names_them_and_only_there) {
  for (const auto& [end, stays] : {std::pair{" ! glcolorconvert", true},
                                   {"", false},
                                   {" ! videoconvert", false},
                                   {" ! clmotion backend=cpu threads=1 ! queue", false}}) {
    MemoryRun run(colour_source("RGBA", 2) + " ! glupload ! gldownload ! " + kAnalysis + end);
    run.pipeline.run();
    fail_unless(run.caps.starts_with(kTextures) == stays, "%s: %s", end, run.caps.c_str());
  }
}

// Both would let textures pass, and then fail or leave them as they are.
ELEMENT_TEST(a_crop_or_a_deinterlacer_gets_system_memory) {
  const std::string either =
      colour_source("NV12", 4) + ",interlace-mode=interleaved ! glupload ! gldownload ! ";
  for (const auto& [filter, result] :
       {std::pair<std::string, const char*>{"deinterlace", "progressive"},
        {"videocrop left=8", "width=(int)92"}}) {
    for (const std::string& line :
         {filter + " ! " + kAnalysis, filter + " ! queue ! " + kAnalysis + " ! glupload",
          kAnalysis + " ! queue ! " + filter + " ! glupload",
#ifdef CLLOOKAHEAD_HAVE_X264
          filter + " ! clx264bin threads=1"
#endif
         }) {
      MemoryRun run(either + line);
      run.pipeline.run();
      EXPECT_MENTION(run.caps, result);
    }
  }
}

ELEMENT_TEST(textures_from_a_small_pool_are_copied_to_textures) {
  MemoryRun run(colour_source("RGBA") + kRendered + kAnalysis);
  Pipeline::probe(run.pipeline.pad("tested", "sink"), GST_PAD_PROBE_TYPE_BUFFER,
                  [pool = bounded_pool(3)](GstPadProbeInfo* info) {
                    gst_buffer_add_parent_buffer_meta(GST_PAD_PROBE_INFO_BUFFER(info),
                                                      acquire_from(pool.get()).get());
                    return GST_PAD_PROBE_OK;
                  });
  run.pipeline.run();
  run.expect("GLMemory", colour_source("RGBA") + " ! " + kAnalysis);
}

ELEMENT_TEST(gl_converters_and_scalers_keep_the_metas_as_videoscale_does) {
  const std::string analysed =
      colour_source("I420", 6) + " ! " + kAnalysis + " ! clmotion backend=cpu threads=1 ! ";
  for (const auto& [size, reshapes] : {std::pair{",width=50,height=30", false},
                                       {",width=50,height=60,pixel-aspect-ratio=1/1", true}}) {
    MemoryRun run(analysed + "queue ! glupload ! glcolorconvert ! glcolorscale ! " + kTextures +
                  size + " ! gldownload ! video/x-raw");
    run.pipeline.run();
    run.expect("GLMemory", analysed + "videoscale ! video/x-raw" + size);
    fail_unless_equals_int(count_with(run, GST_CL_MOTION_META_NAME), 6);
    const GstStructure* blocks =
        meta_structure(run.out.back().get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME);
    fail_unless_equals_int(gst_structure_has_field(blocks, "reshaped"), reshapes);
  }
}

ELEMENT_TEST(a_gl_filter_that_moves_pixels_drops_the_block_meta) {
  MemoryRun run(colour_source("RGBA", 3) + " ! " + kAnalysis +
                " ! glupload ! gleffects effect=mirror ! gldownload");
  run.pipeline.run();
  fail_unless_equals_int(count_with(run, GST_CL_LOOKAHEAD_FRAME_META_NAME), 3);
  fail_unless_equals_int(count_with(run, GST_CL_LOOKAHEAD_BLOCK_META_NAME), 0);
}

#ifdef CLLOOKAHEAD_HAVE_X264
ELEMENT_TEST(a_bin_codes_textures_as_it_does_system_memory) {
  const std::string bin = "clx264bin threads=1";
  MemoryRun textures(colour_source("RGBA") + kRendered + bin);
  MemoryRun plain(colour_source("RGBA") + " ! " + bin);
  textures.pipeline.run();
  plain.pipeline.run();
  fail_unless(plain.digests.size() == kGpuFrames && textures.digests == plain.digests);
}

ELEMENT_TEST(rate_control_gives_its_encoder_the_textures) {
  MemoryRun run(colour_source("RGBA") + kRendered + kAnalysis +
                " ! clratecontrol bitrate=100 encoder=\"gldownload ! videoconvert ! clx264enc\"");
  run.pipeline.run();
  EXPECT_TEXT(run.warnings, "");
  fail_unless_equals_int(run.out.size(), kGpuFrames);
}
#endif
