/**
 * SECTION:element-clx265bin
 *
 * Takes the place of `x265enc`, with the same properties: converts, analyses and encodes.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! clx265bin bitrate=300 ! h265parse ! \
 *     mp4mux ! filesink location=out.mp4
 * ]|
 */
#include "gst/lib/bin/encoder_bin.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/x265/caps.hpp"
#include "gst/x265/stock.hpp"

using GstClX265Bin = cllookahead::bin::EncoderBin;
using GstClX265BinClass = cllookahead::bin::EncoderBinClass;

G_DEFINE_TYPE_WITH_CODE(GstClX265Bin, gst_cl_x265_bin, GST_TYPE_BIN,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_PRESET,
                                              cllookahead::bin::init_preset_interface))
// encodebin considers no lower rank, even by name.
GST_ELEMENT_REGISTER_DEFINE(clx265bin, "clx265bin", GST_RANK_MARGINAL, gst_cl_x265_bin_get_type())

static void gst_cl_x265_bin_class_init(GstClX265BinClass* klass) {
  using namespace cllookahead;
  describe_element(GST_ELEMENT_CLASS(klass),
                   {"clx265bin", "H.265 encoder with lookahead", "Codec/Encoder/Video",
                    "Takes the place of x265enc: converts, analyses and encodes with libx265"});
  bin::init_bin_class(klass, x265::kStock, x265::source_template_caps());
}

static void gst_cl_x265_bin_init(GstClX265Bin* self) { cllookahead::bin::init_bin(self); }
