// The one size and format in which all frames of a file reach the elements.
#pragma once

#include <optional>
#include <vector>

#include "engine/core/size.hpp"
#include "tools/cllookahead/media/filter_graph.hpp"
#include "tools/cllookahead/media/video_reader.hpp"

namespace cllookahead::program {

struct PictureNeeds {
  bool upright = false;  ///< Turn the pixels as the file asks players to.
  int most_bits = 10;
  /// Scale to a size that has whole chroma samples, which FFmpeg's libx264 needs.
  bool whole_chroma = false;
  int64_t most_pixels = INT64_MAX;  ///< A larger picture is halved until it fits.
};

/// The planar YUV that is nearest to the first frame. RGB and grey become 4:2:0.
struct PictureFormat {
  PictureFormat(VideoReader& reader, const PictureNeeds& needs);

  /// What gives a frame this size and format, once it is turned. Empty if it has them.
  [[nodiscard]] std::string conversion(const AVFrame& frame) const;
  [[nodiscard]] bool is_top_first() const {
    return field_order == AV_FIELD_TT || field_order == AV_FIELD_TB;
  }

  std::string turn;  ///< The filters that turn a frame, each followed by a comma.
  bool is_transposed = false;
  Size size;  ///< Before any halving.
  int halvings = 0;
  Size final_size;
  AVPixelFormat pixels;
  AVRational pixel_aspect;
  AVFieldOrder field_order = AV_FIELD_PROGRESSIVE;
  AVColorRange range;
  AVColorSpace matrix;
  AVColorPrimaries primaries;
  AVColorTransferCharacteristic transfer;
  AVChromaLocation chroma_location;
  /// A sentence for each thing of the first frame that an encode in this format lacks.
  std::vector<std::string> losses;

 private:
  void turn_upright(const int32_t* m);
};

/// Brings frames to a PictureFormat, however they change.
class PictureConverter {
 public:
  explicit PictureConverter(const PictureFormat& format) : format_(format) {}

  FramePtr convert(FramePtr frame);

 private:
  const PictureFormat& format_;
  std::string conversion_;
  std::optional<FilterGraph> graph_;
};

}  // namespace cllookahead::program
