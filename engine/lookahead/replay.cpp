#include "engine/lookahead/replay.hpp"

#include <deque>
#include <utility>

#include "engine/core/host_memory.hpp"
#include "engine/core/rounding.hpp"
#include "engine/core/thread_pool.hpp"
#include "engine/simd/stream_rows.hpp"

namespace cllookahead {
namespace {

/// Enough to keep up with a device at any picture size.
constexpr int kCopyThreads = 3;
constexpr int kPixelsPerThread = 1920 * 1088;

int64_t last_of(const Finalization& finalization) { return finalization.frames.back().key.frame; }

/// Rows of luma. Only a fault would read them, so they are written around the caches.
using SpareLuma = SlotArray<std::byte>;

class ReplayingBackEnd final : public LookaheadBackEnd {
 public:
  ReplayingBackEnd(const Resources& resources, BackEndMakers<LookaheadBackEnd> make)
      : copier_(resources.may_fall_back() ? kCopyThreads + 1 : 1),
        failover_(resources, std::move(make), [this](LookaheadBackEnd& fresh) { replay(fresh); }) {}

  void add_frame(int64_t frame, const LumaView& luma) override {
    failover_.move_if_ready();
    failover_.attempt([&](auto& active) { active.add_frame(frame, luma); });
    if (failover_.may_switch()) frames_.push_back({.number = frame, .luma = luma});
  }

  void prefetch(std::span<const CostKey> keys) override {
    failover_.attempt([&](auto& active) { active.prefetch(keys); });
    if (failover_.awaits_device()) wanted_.insert(wanted_.end(), keys.begin(), keys.end());
    // If the window holds only the newest frame, that may be finalized at once. Copy it now, while
    // the device works: copying it earlier or later would add latency.
    if (failover_.may_switch() && frames_.size() == 2) start_copy(frames_.back());
  }

  Totals cost(CostKey key) override {
    return failover_.attempt([&](auto& active) { return active.cost(key); });
  }

  std::span<const uint8_t> thumbnail(int64_t frame) override {
    return failover_.attempt([&](auto& active) { return active.thumbnail(frame); });
  }

  // The last finalized frame is still a reference after its pixels go back to the caller, so copy
  // it.
  void begin_finalizing(const Finalization& finalization) override {
    failover_.attempt([&](auto& active) { active.begin_finalizing(finalization); });
    if (!failover_.may_switch()) return;
    finalizations_.push_back(finalization);
    start_copy(frames_[last_of(finalization) - frames_.front().number]);
  }

  std::vector<BlockResults> finish_finalizing() override {
    std::vector<BlockResults> results =
        failover_.attempt([&](auto& active) { return active.finish_finalizing(); });
    if (!failover_.may_switch()) return results;
    while (frames_.front().number < last_of(finalizations_.front())) forget_oldest();
    Frame& reference = frames_.front();
    reference.copying.wait();
    reference.luma = cpu::streamed_view((*reference.copy)[0], reference.luma.size);
    finalizations_.pop_front();
    std::erase_if(wanted_, [&](CostKey key) { return key.frame - key.past < reference.number; });
    return results;
  }

  void reset() override {
    while (!frames_.empty()) forget_oldest();
    finalizations_.clear();
    wanted_.clear();
    failover_.attempt([](auto& active) { active.reset(); });
  }

 private:
  struct Frame {
    int64_t number;
    LumaView luma;
    std::unique_ptr<SpareLuma> copy;
    ThreadPool::Tasks copying;
  };

  void start_copy(Frame& frame) {
    if (frame.copy) return;
    const Size size = frame.luma.size;
    if (unused_copies_.empty()) {
      unused_copies_.push_back(
          std::make_unique<SpareLuma>(size.height, cpu::streamed_stride(size)));
    }
    frame.copy = std::move(unused_copies_.back());
    unused_copies_.pop_back();
    const int parts = std::min(divide_up(size.width * size.height, kPixelsPerThread), kCopyThreads);
    frame.copying = cpu::start_streaming(frame.luma, (*frame.copy)[0], copier_, parts);
  }

  void forget_oldest() {
    frames_.front().copying.wait();
    if (frames_.front().copy) unused_copies_.push_back(std::move(frames_.front().copy));
    frames_.pop_front();
  }

  void replay(LookaheadBackEnd& fresh) {
    for (Frame& frame : frames_) {
      frame.copying.wait();
      fresh.add_frame(frame.number, frame.luma);
    }
    fresh.prefetch(std::exchange(wanted_, {}));
    for (const Finalization& finalization : finalizations_) fresh.begin_finalizing(finalization);
  }

  ThreadPool copier_;
  std::deque<Frame> frames_;  ///< From the last finalized one on.
  std::deque<Finalization> finalizations_;
  /// Keys prefetched while the kernels compile. The device gets them as one batch when it takes
  /// over.
  std::vector<CostKey> wanted_;
  std::vector<std::unique_ptr<SpareLuma>> unused_copies_;
  Failover<LookaheadBackEnd> failover_;  ///< Last, as its back end may be reading the copies.
};

}  // namespace

std::unique_ptr<LookaheadBackEnd> with_replay(const Resources& resources,
                                              BackEndMakers<LookaheadBackEnd> make) {
  return std::make_unique<ReplayingBackEnd>(resources, std::move(make));
}

}  // namespace cllookahead
