/**
 * SECTION:element-clx265enc
 *
 * Encodes H.265 with libx265, using the frame types and QP offsets that `cllookahead` planned.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! cllookahead ! clx265enc crf=28 ! \
 *     h265parse ! mp4mux ! filesink location=out.mp4
 * ]|
 */
#include "gst/lib/encode/encoder.hpp"
#include "gst/x265/codec.hpp"

#define PACKAGE "cllookahead"

GST_ELEMENT_REGISTER_DECLARE(clx265bin);

namespace cllookahead::x265 {
namespace {

PropertyTable<encode::Options> make_properties() {
  using namespace encode;
  static constexpr GFlagsValue kTunes[] = {
      {kFastDecode, "Fast decode", "fastdecode"},
      {kZeroLatency, "Zero latency, with no B-frames", "zerolatency"},
      {},
  };
  static constexpr GEnumValue kPictureKinds[] = {
      {0, "No tuning", kPsyTunes[0]}, {2, "Animation", kPsyTunes[2]}, {3, "Grain", kPsyTunes[3]},
      {4, "PSNR", kPsyTunes[4]},      {5, "SSIM", kPsyTunes[5]},      {},
  };
  return shared_properties(
      {"GstClX265EncPreset", "GstClX265EncTune", kTunes, "GstClX265EncPsyTune", kPictureKinds});
}

constexpr encode::EncoderDefinition kEncoder{
    {"clx265enc", "H.265 encoder for cllookahead", "Codec/Encoder/Video",
     "Encodes with libx265, using the frame types and QP offsets that cllookahead planned"},
    kLibrary,
    make_properties};

}  // namespace

GST_ELEMENT_REGISTER_DEFINE(clx265enc, "clx265enc", GST_RANK_MARGINAL,
                            encode::define_encoder("GstClX265Enc", kEncoder))

static gboolean plugin_init(GstPlugin* plugin) {
  gst_cl_lookahead_meta_init();
  return GST_ELEMENT_REGISTER(clx265enc, plugin) && GST_ELEMENT_REGISTER(clx265bin, plugin);
}

}  // namespace cllookahead::x265

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, clx265,
                  "H.265 encoding that follows cllookahead's plan", cllookahead::x265::plugin_init,
                  CLLOOKAHEAD_VERSION, "GPL", PACKAGE, "Unknown package origin")
