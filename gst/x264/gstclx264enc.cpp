/**
 * SECTION:element-clx264enc
 *
 * Encodes H.264 with libx264, using the frame types and QP offsets that `cllookahead` planned.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! cllookahead ! clx264enc crf=23 ! \
 *     h264parse ! mp4mux ! filesink location=out.mp4
 * ]|
 */
#include "gst/lib/encode/encoder.hpp"
#include "gst/x264/codec.hpp"

#define PACKAGE "cllookahead"

GST_ELEMENT_REGISTER_DECLARE(clx264bin);

namespace cllookahead::x264 {
namespace {

PropertyTable<encode::Options> make_properties() {
  using namespace encode;
  static constexpr GFlagsValue kTunes[] = {
      {kStillImage, "Still image", "stillimage"},
      {kFastDecode, "Fast decode", "fastdecode"},
      {kZeroLatency, "Zero latency, with no B-frames", "zerolatency"},
      {},
  };
  static constexpr GEnumValue kPictureKinds[] = {
      {0, "No tuning", kPsyTunes[0]},
      {1, "Film", kPsyTunes[1]},
      {2, "Animation", kPsyTunes[2]},
      {3, "Grain", kPsyTunes[3]},
      {4, "PSNR", kPsyTunes[4]},
      {5, "SSIM", kPsyTunes[5]},
      {},
  };
  PropertyTable<Options> table = shared_properties(
      {"GstClX264EncPreset", "GstClX264EncTune", kTunes, "GstClX264EncPsyTune", kPictureKinds});
  table.add({"sliced-threads", "Sliced threads",
             "Give each thread a slice instead of a frame: less delay, more bits"},
            &Options::sliced_threads);
  return table;
}

constexpr encode::EncoderDefinition kEncoder{
    {"clx264enc", "H.264 encoder for cllookahead", "Codec/Encoder/Video",
     "Encodes with libx264, using the frame types and QP offsets that cllookahead planned"},
    kLibrary,
    make_properties};

}  // namespace

GST_ELEMENT_REGISTER_DEFINE(clx264enc, "clx264enc", GST_RANK_MARGINAL,
                            encode::define_encoder("GstClX264Enc", kEncoder))

static gboolean plugin_init(GstPlugin* plugin) {
  gst_cl_lookahead_meta_init();
  return GST_ELEMENT_REGISTER(clx264enc, plugin) && GST_ELEMENT_REGISTER(clx264bin, plugin);
}

}  // namespace cllookahead::x264

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, clx264,
                  "H.264 encoding that follows cllookahead's plan", cllookahead::x264::plugin_init,
                  CLLOOKAHEAD_VERSION, "GPL", PACKAGE, "Unknown package origin")
