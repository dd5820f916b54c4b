#include "engine/opencl/luma_stage.hpp"

namespace cllookahead::opencl {

LumaStage::LumaStage(Session& session, ThreadPool& pool, Size size, int stride, int slots)
    : session_(session),
      pool_(pool),
      stride_(stride),
      frame_bytes_(stride_ * size.height),
      ring_(session.lease(frame_bytes_ * slots)),
      copies_(slots) {}

void LumaStage::stage(int64_t frame, const LumaView& luma, int parts) {
  auto* out = reinterpret_cast<uint8_t*>(ring_->host) + slot(frame) * frame_bytes_;
  copies_[slot(frame)] = pool_.start(parts, [luma, out, parts, stride = stride_](size_t part) {
    const int height = luma.size.height;
    const int end = static_cast<int>(height * (part + 1) / parts);
    for (int y = static_cast<int>(height * part / parts); y < end; ++y) {
      read_padded_row(luma, y, {out + y * stride, stride});
    }
  });
}

void LumaStage::upload(std::span<const int64_t> frames) {
  for (const int64_t frame : frames) {
    copies_[slot(frame)].wait();
    session_.upload(*ring_, slot(frame) * frame_bytes_, frame_bytes_, frame == frames.back());
  }
}

}  // namespace cllookahead::opencl
