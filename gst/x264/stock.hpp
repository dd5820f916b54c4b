// GStreamer's x264enc, as clx264bin stands in for it.
#pragma once

#include "gst/lib/bin/stock.hpp"
#include "gst/x264/libx264.hpp"

namespace cllookahead::x264 {

/// The values of `pass`.
enum Pass { kConstantBitrate = 0, kConstantQuantizer = 4, kConstantQuality = 5, kFirstPass = 17 };

/// With x264enc's defaults.
struct X264Properties : bin::StockPropertiesOf<X264Properties> {
  static const PropertyTable<X264Properties>& table();
  bin::Translation translate(const GstVideoInfo& video, GstPad* source_pad) const override;
  void overrule_caps(GstCaps* caps) const override;

  int pass = kConstantBitrate;
  unsigned vbv_buf_capacity = 600;
  unsigned quantizer = 21;
  std::string multipass_cache_file = "x264.log";
  unsigned qp_min = 10;
  unsigned qp_max = 51;
  unsigned qp_step = 4;
  float ip_factor = 1.4F;
  float pb_factor = 1.3F;

  int rc_lookahead = 40;
  bool mb_tree = true;
  unsigned key_int_max = 0;
  bool intra_refresh = false;
  unsigned bframes = 0;
  bool b_adapt = true;
  bool b_pyramid = false;
  int sync_lookahead = -1;

  unsigned tune = 0;
  int psy_tune = 0;
  unsigned threads = 0;
  bool sliced_threads = false;

  int me = X264_ME_HEX;
  unsigned subme = 1;
  unsigned analyse = 0;
  bool dct8x8 = false;
  unsigned ref = 3;
  bool weightb = false;
  bool trellis = true;
  bool cabac = true;
  unsigned noise_reduction = 0;

  int nal_hrd = X264_NAL_HRD_NONE;
  bool byte_stream = false;
  bool aud = true;
  unsigned sps_id = 0;
  bool insert_vui = true;
  bool interlaced = false;
  int frame_packing = -1;
};

extern const bin::Stock kStock;

}  // namespace cllookahead::x264
