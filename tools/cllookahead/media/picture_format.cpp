#include "tools/cllookahead/media/picture_format.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/media/halve.hpp"

namespace cllookahead::program {
namespace {

const AVPixFmtDescriptor& layout_of(int format) {
  return *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(format));
}

bool is_rgb(const AVPixFmtDescriptor& layout) {
  return (layout.flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0;
}

bool is_yuv(const AVPixFmtDescriptor& layout) {
  return !is_rgb(layout) && layout.nb_components >= 3;
}

/// FFmpeg has twins of the 8-bit formats, which stand for the full range.
bool is_jpeg_twin(const AVPixFmtDescriptor& layout) {
  return g_str_has_prefix(layout.name, "yuvj");
}

AVPixelFormat planar_format(const AVPixFmtDescriptor& layout, int bits) {
  // 4:1:1 has a row of chroma for each row of luma, as 4:2:2 does.
  const int chroma = !is_yuv(layout) || layout.log2_chroma_h > 0 ? 420
                     : layout.log2_chroma_w > 0                  ? 422
                                                                 : 444;
  const std::string depth = bits > 8 ? std::to_string(bits) + "le" : "";
  return av_get_pix_fmt(
      format_text("yuv%s%dp%s", is_jpeg_twin(layout) ? "j" : "", chroma, depth.c_str()).c_str());
}

/// As the scale filter calls it. Empty if that has none.
const char* scaler_matrix(AVColorSpace matrix) {
  if (matrix == AVCOL_SPC_BT470BG || matrix == AVCOL_SPC_SMPTE170M) return "bt601";
  return matrix == AVCOL_SPC_BT709 ? "bt709" : matrix == AVCOL_SPC_BT2020_NCL ? "bt2020" : "";
}

/// Null if the picture is shown as it is stored.
const int32_t* display_matrix(const AVStream& stream, const AVFrame& frame) {
  const AVFrameSideData* own = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX);
  return reinterpret_cast<const int32_t*>(
      own != nullptr ? own->data : side_data(stream, AV_PKT_DATA_DISPLAYMATRIX));
}

AVFieldOrder field_order_of(const AVStream& stream, const AVFrame& frame) {
  const AVFieldOrder stated = stream.codecpar->field_order;
  if (!is_interlaced(frame)) return stated > AV_FIELD_PROGRESSIVE ? stated : AV_FIELD_PROGRESSIVE;
  // FFmpeg reads and writes TB as top field first, whatever its headers say of it.
  const bool is_top = is_top_field_first(frame);
  if (stated == (is_top ? AV_FIELD_TB : AV_FIELD_BT)) return stated;
  return is_top ? AV_FIELD_TT : AV_FIELD_BB;
}

}  // namespace

PictureFormat::PictureFormat(VideoReader& reader, const PictureNeeds& needs) {
  const AVFrame& frame = reader.first_frame();
  const AVPixFmtDescriptor& layout = layout_of(frame.format);
  const int depth = layout.comp[0].depth;
  const int bits = depth <= 8 ? 8 : std::min(depth <= 10 ? 10 : 12, needs.most_bits);
  pixels = planar_format(layout, bits);
  if (depth > bits) losses.push_back(format_text("Its %d bits a sample become %d.", depth, bits));
  // Every palette has alpha, and WebM keeps it beside the frames.
  if ((layout.flags & (AV_PIX_FMT_FLAG_ALPHA | AV_PIX_FMT_FLAG_PAL)) == AV_PIX_FMT_FLAG_ALPHA ||
      tag_of(reader.stream().metadata, "alpha_mode") == "1") {
    losses.emplace_back("Its alpha channel is left out.");
  }
  if (av_frame_get_side_data(&frame, AV_FRAME_DATA_DYNAMIC_HDR_PLUS) != nullptr) {
    losses.emplace_back("Its HDR10+ metadata is left out. Its HDR10 metadata stays.");
  }
  if (side_data(reader.stream(), AV_PKT_DATA_DOVI_CONF) != nullptr) {
    losses.emplace_back("Its Dolby Vision metadata is left out. The base layer stays.");
  }

  range = is_jpeg_twin(layout) ? AVCOL_RANGE_JPEG
          : is_yuv(layout)     ? frame.color_range
                               : AVCOL_RANGE_MPEG;
  matrix = is_rgb(layout) ? AVCOL_SPC_BT709
           : frame.colorspace == AVCOL_SPC_RGB || frame.colorspace == AVCOL_SPC_RESERVED
               ? AVCOL_SPC_UNSPECIFIED
               : frame.colorspace;
  primaries = frame.color_primaries;
  transfer = frame.color_trc;
  chroma_location = frame.chroma_location;
  field_order = field_order_of(reader.stream(), frame);
  size = {frame.width, frame.height};
  pixel_aspect = av_guess_sample_aspect_ratio(&reader.demuxer().file(), &reader.stream(),
                                              const_cast<AVFrame*>(&frame));

  const int32_t* display = display_matrix(reader.stream(), frame);
  if (needs.upright && display != nullptr) turn_upright(display);
  if (needs.whole_chroma) {
    const int step_x = 1 << layout_of(pixels).log2_chroma_w;
    const int step_y = 1 << layout_of(pixels).log2_chroma_h;
    size = {GST_ROUND_UP_N(size.width, step_x), GST_ROUND_UP_N(size.height, step_y)};
    if (size.height % (2 * step_y) != 0) field_order = AV_FIELD_PROGRESSIVE;
  }
  for (final_size = size; int64_t{final_size.width} * final_size.height > needs.most_pixels;
       ++halvings) {
    final_size = {halved_side(final_size.width), halved_side(final_size.height)};
  }
}

// The matrix takes (x, y) to (m[0] x + m[3] y, m[1] x + m[4] y).
void PictureFormat::turn_upright(const int32_t* m) {
  if (m[0] != 0 && m[1] != 0) losses.emplace_back("Its rotation is rounded to a right angle.");
  is_transposed = std::llabs(m[1]) > std::llabs(m[0]);
  if (is_transposed) {
    turn += "transpose=cclock_flip,";
    size = {size.height, size.width};
    if (pixel_aspect.num > 0) pixel_aspect = av_inv_q(pixel_aspect);
    field_order = AV_FIELD_PROGRESSIVE;
  }
  if (m[is_transposed ? 3 : 0] < 0) turn += "hflip,";
  if (m[is_transposed ? 1 : 4] >= 0) return;
  turn += "vflip,";
  if (field_order == AV_FIELD_PROGRESSIVE || size.height % 2 != 0) return;
  // The top field's lines become the bottom field's.
  field_order = is_top_first() ? AV_FIELD_BB : AV_FIELD_TT;
  turn += is_top_first() ? "setfield=tff," : "setfield=bff,";
}

std::string PictureFormat::conversion(const AVFrame& frame) const {
  const Size turned =
      is_transposed ? Size{frame.height, frame.width} : Size{frame.width, frame.height};
  const bool from_rgb = is_rgb(layout_of(frame.format));
  const std::string_view own_matrix = scaler_matrix(frame.colorspace);
  const std::string_view wanted_matrix = scaler_matrix(matrix);
  const bool changes_matrix =
      !wanted_matrix.empty() && (from_rgb || (!own_matrix.empty() && own_matrix != wanted_matrix));
  const bool is_full = range == AVCOL_RANGE_JPEG;
  const bool changes_range = frame.color_range != AVCOL_RANGE_UNSPECIFIED &&
                             (frame.color_range == AVCOL_RANGE_JPEG) != is_full;
  // The filter that transposes may change the format on its own.
  if (turned == size && frame.format == pixels && !is_transposed && !changes_matrix &&
      !changes_range)
    return "";

  std::string filters = format_text("scale=%d:%d:interl=-1:out_range=%s", size.width, size.height,
                                    is_full ? "pc" : "tv");
  if (changes_matrix) filters.append(":out_color_matrix=").append(wanted_matrix);
  filters += std::string(",format=") + av_get_pix_fmt_name(pixels);
  return changes_matrix ? filters + ",setparams=colorspace=" + av_color_space_name(matrix)
                        : filters;
}

FramePtr PictureConverter::convert(FramePtr frame) {
  const std::string conversion = format_.conversion(*frame);
  if (!format_.turn.empty() || !conversion.empty()) {
    if (std::exchange(conversion_, conversion) != conversion || !graph_ || !graph_->takes(*frame)) {
      graph_.emplace(*frame, format_.turn + (conversion.empty() ? "null" : conversion));
    }
    graph_->push(std::move(frame));
    frame.reset(allocated(graph_->pull().release()));
  }
  for (int i = 0; i < format_.halvings; ++i) frame = halved(*frame);
  if (frame->linesize[0] < 0) {
    // GStreamer cannot map rows that run upward. A frame that is shared gets copied.
    const FramePtr other(allocated(av_frame_clone(frame.get())));
    check(av_frame_make_writable(frame.get()), "Could not copy a frame");
  }
  return frame;
}

}  // namespace cllookahead::program
