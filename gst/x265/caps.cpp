#include "gst/x265/caps.hpp"

namespace cllookahead::x265 {

namespace {

using namespace encode;

constexpr int kShortestSide = 16;  ///< One coding tree unit of the smallest kind.

constexpr RawFormat kRawFormats[] = {
    {GST_VIDEO_FORMAT_I420, X265_CSP_I420},
    {GST_VIDEO_FORMAT_YV12, X265_CSP_I420, GST_VIDEO_FORMAT_I420},
    {GST_VIDEO_FORMAT_NV12, X265_CSP_I420, GST_VIDEO_FORMAT_I420},
    {GST_VIDEO_FORMAT_NV21, X265_CSP_I420, GST_VIDEO_FORMAT_I420},
    {GST_VIDEO_FORMAT_Y42B, X265_CSP_I422},
    {GST_VIDEO_FORMAT_NV16, X265_CSP_I422, GST_VIDEO_FORMAT_Y42B},
    {GST_VIDEO_FORMAT_Y444, X265_CSP_I444},
    {GST_VIDEO_FORMAT_GRAY8, X265_CSP_I400},
    {GST_VIDEO_FORMAT_I420_10LE, X265_CSP_I420},
    {GST_VIDEO_FORMAT_P010_10LE, X265_CSP_I420, GST_VIDEO_FORMAT_I420_10LE},
    {GST_VIDEO_FORMAT_I422_10LE, X265_CSP_I422},
    {GST_VIDEO_FORMAT_Y444_10LE, X265_CSP_I444},
    {GST_VIDEO_FORMAT_I420_12LE, X265_CSP_I420},
    {GST_VIDEO_FORMAT_I422_12LE, X265_CSP_I422},
    {GST_VIDEO_FORMAT_Y444_12LE, X265_CSP_I444},
};

/// Those with inter prediction first, and then the lowest.
constexpr Profile kProfiles[] = {
    {"monochrome", 8, kChroma400},
    {"main", 8, kChroma420, false},
    {"main-10", 10, kChroma420, false},
    {"main-12", 12, kChroma420},
    {"main-422-10", 10, kChroma422},
    {"main-422-12", 12, kChroma422},
    {"main-444", 8, kChroma444},
    {"main-444-10", 10, kChroma444},
    {"main-444-12", 12, kChroma444},
    {"main-intra", 8, kChroma420},
    {"main-10-intra", 10, kChroma420},
    {"main-12-intra", 12, kChroma420},
    {"main-422-10-intra", 10, kChroma422},
    {"main-422-12-intra", 12, kChroma422},
    {"main-444-intra", 8, kChroma444},
    {"main-444-10-intra", 10, kChroma444},
    {"main-444-12-intra", 12, kChroma444},
    {"main-still-picture", 8, kChroma420, false},
    {"main-444-still-picture", 8, kChroma444},
};

}  // namespace

const CodecFormats kFormats = {
    "H.265", "video/x-h265", "hvc1", kShortestSide, kRawFormats, kProfiles, [](int bits) {
      return x265_api_get(bits) != nullptr;
    }};

LevelChoices accepted_levels(const StreamFormat& format) {
  std::vector<std::pair<const char*, int>> levels;
  for (const Level& level : kH265Levels) levels.emplace_back(level.name, level.number);
  return {kFormats.accepted_levels(format, levels), format.allows("tier", "main"),
          format.allows("tier", "high")};
}

}  // namespace cllookahead::x265
