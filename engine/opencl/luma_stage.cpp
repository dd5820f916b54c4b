#include "engine/opencl/luma_stage.hpp"

#include "engine/simd/stream_rows.hpp"

namespace cllookahead::opencl {

LumaStage::LumaStage(DeviceSession& session, ThreadPool& pool, Size size, int stride, int slots,
                     int batch)
    : session_(session),
      pool_(pool),
      stride_(stride),
      frame_bytes_(stride_ * size.height),
      ring_(session.pin(frame_bytes_ * slots)),
      copies_(slots) {
  for (int first = 0; first < slots; first += batch) {
    targets_.push_back({session.allocate(frame_bytes_ * batch)});
  }
}

void LumaStage::stage(int64_t frame, const LumaView& luma, int parts) {
  auto* out = reinterpret_cast<uint8_t*>(ring_) + slot(frame) * frame_bytes_;
  copies_[slot(frame)] = pool_.start(parts, [this, luma, out, parts](size_t part) {
    const int height = luma.size.height;
    cpu::stream_rows(luma, static_cast<int>(height * part / parts),
                     static_cast<int>(height * (part + 1) / parts), out, stride_);
  });
}

Buffer LumaStage::upload(std::span<const int64_t> frames) {
  const Target& target = targets_[uploaded_++ % targets_.size()];
  session_.wait(target.free_at);
  // Neighbours in the ring go in one command.
  size_t run = 0;
  for (size_t i = 0; i < frames.size(); ++i) {
    const int last = slot(frames[i]);
    copies_[last].wait();
    ++run;
    if (i + 1 < frames.size() && slot(frames[i + 1]) == last + 1) continue;
    session_.upload({ring_ + (last + 1 - run) * frame_bytes_, run * frame_bytes_}, target.buffer,
                    (i + 1 - run) * frame_bytes_);
    run = 0;
  }
  return target.buffer;
}

void LumaStage::release_at(DeviceSession::Fence fence) {
  while (released_ < uploaded_) targets_[released_++ % targets_.size()].free_at = fence;
}

void LumaStage::finish_copying() {
  for (ThreadPool::Tasks& copy : copies_) copy.wait();
}

}  // namespace cllookahead::opencl
