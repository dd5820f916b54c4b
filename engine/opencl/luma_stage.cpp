#include "engine/opencl/luma_stage.hpp"

#include "engine/simd/stream_rows.hpp"

namespace cllookahead::opencl {

LumaStage::LumaStage(DeviceSession& session, ThreadPool& pool, Size size, int stride, int slots)
    : session_(session),
      pool_(pool),
      stride_(stride),
      frame_bytes_(stride_ * size.height),
      ring_(session.lease(frame_bytes_ * slots)),
      copies_(slots) {}

void LumaStage::stage(int64_t frame, const LumaView& luma, int parts) {
  auto* out = reinterpret_cast<uint8_t*>(ring_->host) + slot(frame) * frame_bytes_;
  copies_[slot(frame)] = pool_.start(parts, [this, luma, out, parts](size_t part) {
    const int height = luma.size.height;
    cpu::stream_rows(luma, static_cast<int>(height * part / parts),
                     static_cast<int>(height * (part + 1) / parts), out, stride_);
  });
}

void LumaStage::upload(std::span<const int64_t> frames) {
  // Neighbours in the ring go in one command.
  size_t run = 0;
  for (size_t i = 0; i < frames.size(); ++i) {
    const int last = slot(frames[i]);
    copies_[last].wait();
    ++run;
    if (i + 1 < frames.size() && slot(frames[i + 1]) == last + 1) continue;
    session_.upload(*ring_, (last + 1 - run) * frame_bytes_, run * frame_bytes_);
    run = 0;
  }
}

}  // namespace cllookahead::opencl
