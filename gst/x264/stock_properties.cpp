// The properties of x264enc: its names, types, ranges and defaults.
#include "gst/x264/libx264.hpp"
#include "gst/x264/stock.hpp"

namespace cllookahead::x264 {

namespace {

using namespace bin;
using Properties = std::vector<Property>;

Properties rate_properties() {
  static constexpr GEnumValue kPasses[] = {
      {kConstantBitrate, "Keep the bitrate", "cbr"},
      {kConstantQuantizer, "Keep the quantizer", "quant"},
      {kConstantQuality, "Keep the quality, up to the bitrate", "qual"},
      {kFirstPass, "First pass: write statistics", "pass1"},
      {kFirstPass + 1, "Last pass: read statistics", "pass2"},
      {kFirstPass + 2, "A pass between: read and write statistics", "pass3"},
      {}};
  return {
      {enum_spec({"pass", "Rate control", "What is kept constant, or which pass this is"},
                 "GstClX264BinPass", kPasses, kConstantBitrate)},
      {crf_spec()},
      {uint_spec({"bitrate", "Bitrate", "Bitrate in kbit/s; with crf or pass=qual, a ceiling",
                  GST_PARAM_MUTABLE_PLAYING},
                 1, 2'048'000, 2048)},
      {uint_spec(
          {"vbv-buf-capacity", "VBV buffer size",
           "The VBV buffer in milliseconds at the bitrate (0 = no VBV)", GST_PARAM_MUTABLE_PLAYING},
          0, 10'000, 600)},
      {uint_spec({"quantizer", "Quantizer", "The QP for pass=quant, or the CRF for pass=qual"}, 0,
                 50, 21)},
      {string_spec({"multipass-cache-file", "Statistics file", "The file that the passes share"},
                   "x264.log")},
      {uint_spec({"qp-min", "Lowest QP", "The finest quantizer allowed"}, 0, 63, 10), "qpmin"},
      {uint_spec({"qp-max", "Highest QP", "The coarsest quantizer allowed"}, 0, 63, 51), "qpmax"},
      {uint_spec({"qp-step", "Largest QP step", "How far the QP may move from frame to frame"}, 0,
                 63, 4),
       "qpstep"},
      {float_spec({"ip-factor", "I to P ratio", "How much finer I-frames are than P-frames"}, 0, 2,
                  1.4F),
       "ipratio"},
      {float_spec({"pb-factor", "P to B ratio", "How much finer P-frames are than B-frames"}, 0, 2,
                  1.3F),
       "pbratio"},
  };
}

Properties lookahead_properties() {
  return {
      {int_spec({"rc-lookahead", "Lookahead",
                 "Frames looked ahead. Unset, a file gets 100 and a live source the preset's"},
                0, 250, 40),
       "rc-lookahead"},
      {boolean_spec({"mb-tree", "Propagation", "Spend more on blocks that later frames refer to"},
                    true),
       "mbtree"},
      {uint_spec({"key-int-max", "Longest keyframe interval",
                  "Most frames from one keyframe to the next (0 = ten seconds)"},
                 0, G_MAXINT, 0)},
      {boolean_spec({"intra-refresh", "Intra refresh",
                     "Refresh the picture in a moving column instead of with keyframes"},
                    false),
       "intra-refresh"},
      {uint_spec({"bframes", "B-frames", "The longest run of B-frames (unset = the preset's)"}, 0,
                 16, 0),
       "bframes"},
      {boolean_spec({"b-adapt", "Adaptive B-frames", "Fit the runs of B-frames to the picture"},
                    true),
       "b-adapt"},
      {boolean_spec({"b-pyramid", "B-pyramid", "Let B-frames be references (unset = the preset's)"},
                    false),
       "b-pyramid"},
      {int_spec({"sync-lookahead", "Lookahead buffer",
                 "Frames between x264's lookahead thread and its others (-1 = automatic)"},
                -1, 250, -1),
       "sync-lookahead"},
  };
}

Properties preset_properties() {
  static constexpr auto kPresets = preset_values_with_none("None");
  static constexpr GFlagsValue kTunes[] = {{encode::kStillImage, "Still image", "stillimage"},
                                           {encode::kFastDecode, "Fast decode", "fastdecode"},
                                           {encode::kZeroLatency, "Zero latency", "zerolatency"},
                                           {}};
  static constexpr GEnumValue kPictures[] = {{0, "No tuning", "none"},
                                             {1, "Film", "film"},
                                             {2, "Animation", "animation"},
                                             {3, "Grain", "grain"},
                                             {4, "PSNR", "psnr"},
                                             {5, "SSIM", "ssim"},
                                             {}};
  return {
      {enum_spec({"speed-preset", "Speed preset",
                  "The trade of speed against compression. It decides for all that is unset"},
                 "GstClX264BinPreset", kPresets.data(), encode::kMediumPreset)},
      {flags_spec({"tune", "Tuning", "Tunings for a use"}, "GstClX264BinTune", kTunes)},
      {enum_spec({"psy-tune", "Psychovisual tuning", "Tunings for a kind of picture"},
                 "GstClX264BinPsyTune", kPictures, 0)},
      {string_spec({"option-string", "Option string",
                    "x264's options as \"key1=value1:key2=value2\"; the properties overrule them"},
                   "")},
      {uint_spec(
           {"threads", "Threads", "Threads for encoding and for the analysis (0 = automatic)"}, 0,
           G_MAXINT, 0),
       "threads"},
      {boolean_spec({"sliced-threads", "Sliced threads",
                     "Give each thread a slice instead of a frame: less delay, more bits"},
                    false),
       "sliced-threads"},
  };
}

Properties tool_properties() {
  static constexpr GEnumValue kSearches[] = {{X264_ME_DIA, "Diamond", "dia"},
                                             {X264_ME_HEX, "Hexagon", "hex"},
                                             {X264_ME_UMH, "Uneven multi-hexagon", "umh"},
                                             {X264_ME_ESA, "Exhaustive", "esa"},
                                             {X264_ME_TESA, "Exhaustive, transformed", "tesa"},
                                             {}};
  static constexpr GFlagsValue kPartitions[] = {{X264_ANALYSE_I4x4, "Intra 4x4", "i4x4"},
                                                {X264_ANALYSE_I8x8, "Intra 8x8", "i8x8"},
                                                {X264_ANALYSE_PSUB16x16, "P down to 8x8", "p8x8"},
                                                {X264_ANALYSE_PSUB8x8, "P down to 4x4", "p4x4"},
                                                {X264_ANALYSE_BSUB16x16, "B down to 8x8", "b8x8"},
                                                {}};
  return {
      {enum_spec({"me", "Motion search", "The pattern of the whole-pixel search"}, "GstClX264BinMe",
                 kSearches, X264_ME_HEX),
       "me"},
      {uint_spec({"subme", "Subpixel search", "Effort spent on fractional vectors and on modes"}, 1,
                 10, 1),
       "subme"},
      {flags_spec({"analyse", "Partitions", "The block sizes to try"}, "GstClX264BinAnalyse",
                  kPartitions),
       "partitions"},
      {boolean_spec({"dct8x8", "8x8 transform", "Allow the 8x8 transform"}, false), "8x8dct"},
      {uint_spec({"ref", "References", "Frames that a block may refer to"}, 1, 16, 3), "ref"},
      {boolean_spec({"weightb", "Weighted B-frames", "Blend references by their distance"}, false),
       "weightb"},
      {boolean_spec({"trellis", "Trellis", "Choose coefficients by rate and distortion"}, true),
       "trellis"},
      {boolean_spec({"cabac", "CABAC", "Use arithmetic coding"}, true), "cabac"},
      {uint_spec({"noise-reduction", "Noise reduction", "How strongly noise is removed"}, 0,
                 100'000, 0),
       "nr"},
  };
}

Properties stream_properties() {
  static constexpr GEnumValue kPackings[] = {
      {-1, "As the input's caps say", "auto"},
      {0, "Views in alternate pixels", "checkerboard"},
      {1, "Views in alternate columns", "column-interleaved"},
      {2, "Views in alternate rows", "row-interleaved"},
      {3, "Left view on the left", "side-by-side"},
      {4, "Left view on top", "top-bottom"},
      {5, "Views in alternate frames", "frame-interleaved"},
      {}};
  static constexpr GEnumValue kHrdKinds[] = {
      {X264_NAL_HRD_NONE, "None", "none"},
      {X264_NAL_HRD_VBR, "Variable bitrate", "vbr"},
      {X264_NAL_HRD_CBR, "Constant bitrate, with filler", "cbr"},
      {}};
  return {
      {enum_spec({"nal-hrd", "HRD information", "Describe the VBV buffer in the stream"},
                 "GstClX264BinNalHrd", kHrdKinds, X264_NAL_HRD_NONE),
       "nal-hrd"},
      {boolean_spec({"byte-stream", "Byte stream",
                     "Write start codes, where nothing downstream decides the format"},
                    false)},
      {boolean_spec({"aud", "Access unit delimiters", "Start each frame with a delimiter"}, true),
       "aud"},
      {uint_spec({"sps-id", "Parameter set id", "The number of the SPS and the PPS"}, 0, 31, 0),
       "sps-id"},
      {boolean_spec({"insert-vui", "Colour description", "Describe the colours in the stream"},
                    true)},
      {boolean_spec({"interlaced", "Interlaced",
                     "The input has fields. As with x264enc, its caps have the last word"},
                    false)},
      {enum_spec({"frame-packing", "Frame packing", "How two stereo views share the frames"},
                 "GstClX264BinFramePacking", kPackings, -1)},
  };
}

}  // namespace

const Properties& stock_properties() {
  static const Properties properties = [] {
    Properties all;
    for (const Properties& group : {rate_properties(), lookahead_properties(), preset_properties(),
                                    tool_properties(), stream_properties()}) {
      all.insert(all.end(), group.begin(), group.end());
    }
    add_base_class_properties(all);
    return all;
  }();
  return properties;
}

}  // namespace cllookahead::x264
