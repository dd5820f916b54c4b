/**
 * SECTION:element-clx264bin
 *
 * Takes the place of `x264enc`, with the same properties: converts, analyses and encodes.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! clx264bin bitrate=500 ! h264parse ! \
 *     mp4mux ! filesink location=out.mp4
 * ]|
 */
#include "gst/lib/bin/encoder_bin.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/x264/caps.hpp"
#include "gst/x264/stock.hpp"

using GstClX264Bin = cllookahead::bin::EncoderBin;
using GstClX264BinClass = cllookahead::bin::EncoderBinClass;

G_DEFINE_TYPE_WITH_CODE(GstClX264Bin, gst_cl_x264_bin, GST_TYPE_BIN,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_PRESET,
                                              cllookahead::bin::init_preset_interface))
// encodebin considers no lower rank, even by name.
GST_ELEMENT_REGISTER_DEFINE(clx264bin, "clx264bin", GST_RANK_MARGINAL, gst_cl_x264_bin_get_type())

static void gst_cl_x264_bin_class_init(GstClX264BinClass* klass) {
  using namespace cllookahead;
  describe_element(GST_ELEMENT_CLASS(klass),
                   {"clx264bin", "H.264 encoder with lookahead", "Codec/Encoder/Video",
                    "Takes the place of x264enc: converts, analyses and encodes with libx264"});
  bin::init_bin_class(klass, x264::kStock, x264::source_template_caps());
}

static void gst_cl_x264_bin_init(GstClX264Bin* self) { cllookahead::bin::init_bin(self); }
