// What an analysis reads of a frame in a GPU's memory, copied so that the frame is mapped briefly.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "engine/opencl/pinned_memory.hpp"
#include "gst/lib/common/pixels.hpp"

namespace cllookahead {

class HostPicture {
 public:
  /// The luma goes to `pinned` memory if there is any, which saves the engine a second copy.
  explicit HostPicture(std::shared_ptr<PinnedMemory> pinned) : pinned_(std::move(pinned)) {}

  /// Copies the luma at 8 bits and, unless `chroma` is null, the rows of chroma that the lookahead
  /// reads. The views are then of the copies. Throws ElementError.
  void download(GstBuffer* buffer, const GstVideoInfo& info, LumaView& luma, ChromaViews* chroma);
  /// Stands in for a picture that could not be read.
  LumaView black(Size size);

 private:
  uint8_t* allocate(Size size);
  uint8_t* allocate_luma(Size size);

  std::shared_ptr<PinnedMemory> pinned_;
  std::shared_ptr<PinnedBlock> block_;
  std::vector<std::unique_ptr<uint8_t[]>> planes_;
};

}  // namespace cllookahead
