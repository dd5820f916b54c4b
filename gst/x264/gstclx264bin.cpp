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
#include "gst/x264/caps.hpp"
#include "gst/x264/stock.hpp"

namespace cllookahead::x264 {

namespace {

using Self = X264Properties;
using Table = PropertyTable<Self>;

void add_rate_properties(Table& table) {
  static constexpr GEnumValue kPasses[] = {
      {kConstantBitrate, "Keep the bitrate", "cbr"},
      {kConstantQuantizer, "Keep the quantizer", "quant"},
      {kConstantQuality, "Keep the quality, up to the bitrate", "qual"},
      {kFirstPass, "First pass: write statistics", "pass1"},
      {kFirstPass + 1, "Last pass: read statistics", "pass2"},
      {kFirstPass + 2, "A pass between: read and write statistics", "pass3"},
      {}};
  table.add_enum({"pass", "Rate control", "What is kept constant, or which pass this is"},
                 &Self::pass, "GstClX264BinPass", kPasses);
  table.add({"bitrate", "Bitrate", "Bitrate in kbit/s; with crf or pass=qual, a ceiling",
             GST_PARAM_MUTABLE_PLAYING},
            &Self::bitrate, 1, 2'048'000);
  table.add(
      {"vbv-buf-capacity", "VBV buffer size",
       "The VBV buffer in milliseconds at the bitrate (0 = no VBV)", GST_PARAM_MUTABLE_PLAYING},
      &Self::vbv_buf_capacity, 0, 10'000);
  table.add({"quantizer", "Quantizer", "The QP for pass=quant, or the CRF for pass=qual"},
            &Self::quantizer, 0, 50);
  table.add({"multipass-cache-file", "Statistics file", "The file that the passes share"},
            &Self::multipass_cache_file);
  table.add({"qp-min", "Lowest QP", "The finest quantizer allowed"}, &Self::qp_min, 0, 63);
  table.add({"qp-max", "Highest QP", "The coarsest quantizer allowed"}, &Self::qp_max, 0, 63);
  table.add({"qp-step", "Largest QP step", "How far the QP may move from frame to frame"},
            &Self::qp_step, 0, 63);
  table.add({"ip-factor", "I to P ratio", "How much finer I-frames are than P-frames"},
            &Self::ip_factor, 0, 2);
  table.add({"pb-factor", "P to B ratio", "How much finer P-frames are than B-frames"},
            &Self::pb_factor, 0, 2);
}

void add_lookahead_properties(Table& table) {
  table.add({"rc-lookahead", "Lookahead",
             "Frames looked ahead. Unset, a file gets 60 or 100 and a live source the preset's"},
            &Self::rc_lookahead, 0, 250);
  table.add({"mb-tree", "Propagation", "Spend more on blocks that later frames refer to"},
            &Self::mb_tree);
  table.add({"key-int-max", "Longest keyframe interval",
             "Most frames from one keyframe to the next (0 = ten seconds)"},
            &Self::key_int_max, 0, G_MAXINT);
  table.add({"intra-refresh", "Intra refresh",
             "Refresh the picture in a moving column instead of with keyframes"},
            &Self::intra_refresh);
  table.add({"bframes", "B-frames",
             "The longest run of B-frames (unset = the preset's, or more for a file)"},
            &Self::bframes, 0, 16);
  table.add({"b-adapt", "Adaptive B-frames", "Fit the runs of B-frames to the picture"},
            &Self::b_adapt);
  table.add({"b-pyramid", "B-pyramid", "Let B-frames be references (unset = the preset's)"},
            &Self::b_pyramid);
  table.add({"sync-lookahead", "Lookahead buffer",
             "Frames between x264's lookahead thread and its others (-1 = automatic)"},
            &Self::sync_lookahead, -1, 250);
}

void add_preset_properties(Table& table) {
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
  table.add_enum({"speed-preset", "Speed preset",
                  "The trade of speed against compression. It decides for all that is unset"},
                 &Self::speed_preset, "GstClX264BinPreset", kPresets.data());
  table.add_flags({"tune", "Tuning", "Tunings for a use"}, &Self::tune, "GstClX264BinTune", kTunes);
  table.add_enum({"psy-tune", "Psychovisual tuning", "Tunings for a kind of picture"},
                 &Self::psy_tune, "GstClX264BinPsyTune", kPictures);
  table.add({"option-string", "Option string",
             "x264's options as \"key1=value1:key2=value2\"; the properties overrule them"},
            &Self::option_string);
  table.add({"threads", "Threads", "Threads for encoding and for the analysis (0 = automatic)"},
            &Self::threads, 0, G_MAXINT);
  table.add({"sliced-threads", "Sliced threads",
             "Give each thread a slice instead of a frame: less delay, more bits"},
            &Self::sliced_threads);
}

void add_tool_properties(Table& table) {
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
  table.add_enum({"me", "Motion search", "The pattern of the whole-pixel search"}, &Self::me,
                 "GstClX264BinMe", kSearches);
  table.add({"subme", "Subpixel search", "Effort spent on fractional vectors and on modes"},
            &Self::subme, 1, 10);
  table.add_flags({"analyse", "Partitions", "The block sizes to try"}, &Self::analyse,
                  "GstClX264BinAnalyse", kPartitions);
  table.add({"dct8x8", "8x8 transform", "Allow the 8x8 transform"}, &Self::dct8x8);
  table.add({"ref", "References", "Frames that a block may refer to"}, &Self::ref, 1, 16);
  table.add({"weightb", "Weighted B-frames", "Blend references by their distance"}, &Self::weightb);
  table.add({"trellis", "Trellis", "Choose coefficients by rate and distortion"}, &Self::trellis);
  table.add({"cabac", "CABAC", "Use arithmetic coding"}, &Self::cabac);
  table.add({"noise-reduction", "Noise reduction", "How strongly noise is removed"},
            &Self::noise_reduction, 0, 100'000);
}

void add_stream_properties(Table& table) {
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
  table.add_enum({"nal-hrd", "HRD information", "Describe the VBV buffer in the stream"},
                 &Self::nal_hrd, "GstClX264BinNalHrd", kHrdKinds);
  table.add({"byte-stream", "Byte stream",
             "Write start codes, where nothing downstream decides the format"},
            &Self::byte_stream);
  table.add({"aud", "Access unit delimiters", "Start each frame with a delimiter"}, &Self::aud);
  table.add({"sps-id", "Parameter set id", "The number of the SPS and the PPS"}, &Self::sps_id, 0,
            31);
  table.add({"insert-vui", "Colour description", "Describe the colours in the stream"},
            &Self::insert_vui);
  table.add({"interlaced", "Interlaced",
             "The input has fields. As with x264enc, its caps have the last word"},
            &Self::interlaced);
  table.add_enum({"frame-packing", "Frame packing", "How two stereo views share the frames"},
                 &Self::frame_packing, "GstClX264BinFramePacking", kPackings);
}

}  // namespace

const Table& X264Properties::table() {
  static const Table table = [] {
    Table all = shared_table();
    add_rate_properties(all);
    add_lookahead_properties(all);
    add_preset_properties(all);
    add_tool_properties(all);
    add_stream_properties(all);
    return all;
  }();
  return table;
}

static constexpr bin::BinDefinition kBin{
    {"clx264bin", "H.264 encoder with lookahead", "Codec/Encoder/Video",
     "Takes the place of x264enc: converts, analyses and encodes with libx264"},
    kStock,
    kFormats};

// encodebin considers no lower rank, even by name.
GST_ELEMENT_REGISTER_DEFINE(clx264bin, "clx264bin", GST_RANK_MARGINAL,
                            bin::define_bin("GstClX264Bin", kBin))

}  // namespace cllookahead::x264
