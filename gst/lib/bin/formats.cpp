#include "gst/lib/bin/formats.hpp"

#include <algorithm>
#include <tuple>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/gpu_memory.hpp"
#include "gst/lib/common/text.hpp"

namespace cllookahead::bin {

namespace {

/// Samples of each chroma plane for four of luma. Grey and RGB count as 4:2:0.
int chroma_of(const GstVideoFormatInfo& format) {
  if (!GST_VIDEO_FORMAT_INFO_IS_YUV(&format)) return 1;
  if (format.h_sub[1] > 0) return 1;
  return format.w_sub[1] > 0 ? 2 : 4;
}

int depth_of(const GstVideoFormatInfo& format) { return std::max<int>(format.depth[0], 8); }

/// Lower is better. Lost depth and chroma count first, then chroma and depth that are not needed.
auto distance(const GstVideoFormatInfo& input, GstVideoFormat candidate) {
  const GstVideoFormatInfo& output = *gst_video_format_get_info(candidate);
  const int chroma = chroma_of(output) - chroma_of(input);
  const int depth = depth_of(output) - depth_of(input);
  return std::tuple(std::max(-depth, 0), std::max(-chroma, 0), chroma, depth);
}

bool is_stock_format(const Stock& stock, const GstVideoFormatInfo& format) {
  return std::ranges::count(stock.formats, format.format, &CodedFormat::format) > 0;
}

CapsPtr encodable_caps(GstElement* encoder) {
  return CapsPtr(gst_pad_query_caps(GST_VIDEO_ENCODER_SINK_PAD(encoder), nullptr));
}

bool has_format(const CapsPtr& caps, GstVideoFormat format) {
  const CapsPtr one(gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING,
                                        gst_video_format_to_string(format), nullptr));
  return gst_caps_can_intersect(caps.get(), one.get());
}

CapsPtr accepted_caps(const Stock& stock, GstPad* source_pad) {
  const CapsPtr any_stream(gst_caps_new_empty_simple(stock.media_type));
  return CapsPtr(gst_pad_peer_query_caps(source_pad, any_stream.get()));
}

std::vector<GstVideoFormat> wanted_formats(const Stock& stock, const CapsPtr& encodable,
                                           const CapsPtr& accepted) {
  std::vector<GstVideoFormat> formats;
  for (const CodedFormat& each : stock.formats) {
    const CapsPtr coded(gst_caps_from_string(
        format_text("%s, profile = (string) { %s }", stock.media_type, each.profiles).c_str()));
    if (gst_caps_can_intersect(accepted.get(), coded.get()) && has_format(encodable, each.format)) {
      formats.push_back(each.format);
    }
  }
  return formats;
}

}  // namespace

CapsPtr sink_template_caps() {
  return with_gpu_memory(CapsPtr(gst_video_make_raw_caps(nullptr, 0)));
}

CapsPtr acceptable_caps(const Stock& stock, GstElement* encoder, GstPad* source_pad) {
  const CapsPtr encodable = encodable_caps(encoder);
  std::vector<GstVideoFormat> formats =
      wanted_formats(stock, encodable, accepted_caps(stock, source_pad));
  if (formats.empty()) return CapsPtr(gst_caps_new_empty());
  guint count = 0;
  const GstVideoFormat* all = gst_video_formats_raw(&count);
  for (const GstVideoFormat format : std::span(all, count)) {
    if (std::ranges::find(formats, format) == formats.end()) formats.push_back(format);
  }
  const CapsPtr listed(gst_video_make_raw_caps(formats.data(), formats.size()));
  const GValue* list = gst_structure_get_value(gst_caps_get_structure(listed.get(), 0), "format");

  CapsPtr caps(gst_caps_copy(encodable.get()));
  gst_caps_set_value(caps.get(), "format", list);
  return with_gpu_memory(caps);
}

GstVideoFormat choose_format(const Stock& stock, const GstVideoFormatInfo& input,
                             GstElement* encoder, GstPad* source_pad) {
  const CapsPtr encodable = encodable_caps(encoder);
  const CapsPtr accepted = accepted_caps(stock, source_pad);
  std::vector<GstVideoFormat> formats = wanted_formats(stock, encodable, accepted);
  if (formats.empty()) {
    throw ElementError(GST_CORE_ERROR_NEGOTIATION,
                       "Downstream accepts no profile that this encoder can write.");
  }
  if (is_stock_format(stock, input) && stock.takes_lesser_formats &&
      has_format(encodable, input.format)) {
    return input.format;
  }
  // A converter before the stock element would follow downstream's first choice, such as RTP's
  // baseline profile.
  if (!is_stock_format(stock, input)) {
    const CapsPtr first(gst_caps_copy_nth(accepted.get(), 0));
    if (auto preferred = wanted_formats(stock, encodable, first); !preferred.empty()) {
      formats = std::move(preferred);
    }
  }
  const GstVideoFormat nearest =
      std::ranges::min(formats, {}, [&](GstVideoFormat each) { return distance(input, each); });
  // Few decoders take a stream without chroma, so grey gets some.
  const bool needs_no_conversion = GST_VIDEO_FORMAT_INFO_IS_YUV(&input) &&
                                   has_format(encodable, input.format) &&
                                   distance(input, nearest) == std::tuple(0, 0, 0, 0);
  return needs_no_conversion ? input.format : nearest;
}

GstVideoFormat format_for_fixed_headers(const Stock& stock, const GstVideoFormatInfo& coded,
                                        const GstVideoFormatInfo& input, GstVideoFormat wanted) {
  const GstVideoFormatInfo& next = *gst_video_format_get_info(wanted);
  const bool changes = depth_of(next) == depth_of(coded) && chroma_of(next) != chroma_of(coded);
  if (changes && is_stock_format(stock, input)) return wanted;
  if (input.format == coded.format || is_stock_format(stock, coded)) return coded.format;
  // The converter writes past the end of interlaced P010 that has an odd number of chroma rows.
  return std::ranges::min(stock.formats, {},
                          [&](const CodedFormat& each) { return distance(coded, each.format); })
      .format;
}

}  // namespace cllookahead::bin
