#include "engine/opencl/luma_stage.hpp"

#include <algorithm>
#include <utility>

namespace cllookahead::opencl {

LumaStage::LumaStage(DeviceSession& session, ThreadPool& pool, Size size, int slots, int batch)
    : session_(session),
      pool_(pool),
      size_(size),
      stride_(stride(size)),
      frame_bytes_(stride_ * size.height),
      batch_(batch),
      copies_(slots) {
  // Enough targets for all slots, even if the oldest frame is the last of a batch sent ahead.
  for (int target = 0; target <= divide_up(slots - 1, batch); ++target) {
    targets_.push_back({session.allocate(frame_bytes_ * batch)});
  }
}

std::shared_ptr<PinnedBlock> LumaStage::block_of(const LumaView& luma, const SharedDevice& device) {
  if (!luma.is_plain() || luma.stride < luma.size.width) return nullptr;
  const size_t bytes = (luma.size.height - 1) * luma.stride + luma.size.width;
  return find_pinned(device, {reinterpret_cast<const std::byte*>(luma.data), bytes});
}

void LumaStage::stage(const LumaView& luma, int parts) {
  const int slot = std::exchange(next_slot_, (next_slot_ + 1) % slots());
  if (auto block = block_of(luma, session_.device())) {
    unsent_.push_back({reinterpret_cast<const std::byte*>(luma.data),
                       static_cast<size_t>(luma.stride), slot, std::move(block)});
    return;
  }
  if (ring_ == nullptr) ring_ = session_.pin(frame_bytes_ * slots());
  std::byte* out = ring_ + slot * frame_bytes_;
  unsent_.push_back({out, stride_, slot, nullptr});
  copies_[slot] = cpu::start_streaming(luma, out, pool_, parts);
}

LumaStage::Run LumaStage::take(int most) {
  if (untaken_.frames == 0) send(std::min(most, batch_));
  const Run run{untaken_.buffer, untaken_.first, std::min(most, untaken_.frames)};
  untaken_.first += run.frames;
  untaken_.frames -= run.frames;
  return run;
}

void LumaStage::release_at(DeviceSession::Fence fence) {
  while (released_ < sent_) targets_[released_++ % targets_.size()].free_at = fence;
  if (untaken_.frames > 0) --released_;  // It will be read again.
}

void LumaStage::send_ahead() {
  if (untaken_.frames > 0 || std::ssize(unsent_) < batch_ ||
      !std::all_of(unsent_.begin(), unsent_.begin() + batch_,
                   [](const Staged& frame) { return frame.block != nullptr; })) {
    return;
  }
  send(batch_);
  session_.submit();
}

void LumaStage::reset() {
  for (ThreadPool::Tasks& copy : copies_) copy.wait();
  unsent_.clear();
  untaken_ = {};
  released_ = sent_;
  next_slot_ = 0;
}

void LumaStage::send(int frames) {
  const Target& target = targets_[sent_++ % targets_.size()];
  session_.wait(target.free_at);
  for (int place = 0; place < frames;) {
    Staged first = std::move(unsent_.front());
    unsent_.pop_front();
    copies_[first.slot].wait();
    // Neighbours in the ring go in one command.
    int run = 1;
    for (; !first.block && place + run < frames; ++run, unsent_.pop_front()) {
      const Staged& next = unsent_.front();
      if (next.block || next.slot != first.slot + run) break;
      copies_[next.slot].wait();
    }
    session_.upload({.source = first.pixels,
                     .width = static_cast<size_t>(size_.width),
                     .rows = static_cast<size_t>(size_.height) * run,
                     .source_stride = first.stride,
                     .target = target.buffer,
                     .target_stride = stride_,
                     .first_row = static_cast<size_t>(size_.height) * place},
                    std::move(first.block));
    place += run;
  }
  untaken_ = {target.buffer, 0, frames};
}

}  // namespace cllookahead::opencl
