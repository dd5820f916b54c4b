// What an analysis reads of a frame in a GPU's memory, copied so that the frame is mapped briefly.
#pragma once

#include <memory>
#include <vector>

#include "gst/lib/common/pixels.hpp"

namespace cllookahead {

class HostPicture {
 public:
  /// Copies the luma at 8 bits and, unless `chroma` is null, the rows of chroma that the lookahead
  /// reads. The views are then of the copies. Throws ElementError.
  void download(GstBuffer* buffer, const GstVideoInfo& info, LumaView& luma, ChromaViews* chroma);
  /// Stands in for a picture that could not be read.
  LumaView black(Size size);

 private:
  LumaView copy_rows(const LumaView& plane, int rows);
  uint8_t* allocate(Size size);

  std::vector<std::unique_ptr<uint8_t[]>> planes_;
};

}  // namespace cllookahead
