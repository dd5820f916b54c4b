#include "engine/lookahead/replay.hpp"

#include <deque>
#include <utility>

#include "engine/core/thread_pool.hpp"

namespace cllookahead {
namespace {

/// Enough to keep up with a device at any picture size.
constexpr int kCopyThreads = 3;

int64_t last_of(const Finalization& finalization) { return finalization.frames.back().key.frame; }

class FailoverBackEnd final : public LookaheadBackEnd {
 public:
  FailoverBackEnd(std::unique_ptr<LookaheadBackEnd> first, SpareFactory make_spare)
      : make_spare_(std::move(make_spare)), active_(std::move(first)) {}

  void add_frame(int64_t frame, const LumaView& luma) override {
    attempt([&] { active_->add_frame(frame, luma); });
    if (make_spare_) frames_.push_back({.number = frame, .luma = luma});
  }

  void prefetch(std::span<const CostKey> keys) override {
    attempt([&] { active_->prefetch(keys); });
    // With no frame waiting before it, the newest may be finalized at once. Its copy is made while
    // the device works, as both an earlier and a later one would delay it.
    if (make_spare_ && frames_.size() == 2) start_copy(frames_.back());
  }

  Totals cost(CostKey key) override {
    return attempt([&] { return active_->cost(key); });
  }

  std::span<const uint8_t> thumbnail(int64_t frame) override {
    return attempt([&] { return active_->thumbnail(frame); });
  }

  // The last finalized frame is the next one's reference, but its pixels go back to the caller.
  void begin_finalizing(const Finalization& finalization) override {
    attempt([&] { active_->begin_finalizing(finalization); });
    if (!make_spare_) return;
    finalizations_.push_back(finalization);
    start_copy(frames_[last_of(finalization) - frames_.front().number]);
  }

  std::vector<BlockResults> finish_finalizing() override {
    std::vector<BlockResults> results = attempt([&] { return active_->finish_finalizing(); });
    if (!make_spare_) return results;
    for (; frames_.front().number < last_of(finalizations_.front()); frames_.pop_front()) {
      frames_.front().copying.wait();
      if (frames_.front().copy) unused_copies_.push_back(std::move(frames_.front().copy));
    }
    Frame& reference = frames_.front();
    reference.copying.wait();
    reference.luma = reference.copy->view();
    finalizations_.pop_front();
    return results;
  }

 private:
  struct Frame {
    int64_t number;
    LumaView luma;
    std::unique_ptr<LumaCopy> copy;
    ThreadPool::Tasks copying;
  };

  void start_copy(Frame& frame) {
    if (frame.copy) return;
    if (unused_copies_.empty())
      unused_copies_.push_back(std::make_unique<LumaCopy>(frame.luma.size));
    frame.copy = std::move(unused_copies_.back());
    unused_copies_.pop_back();
    frame.copying =
        copier_.start(kCopyThreads, [copy = frame.copy.get(), luma = frame.luma](size_t part) {
          copy->assign_part(luma, static_cast<int>(part), kCopyThreads);
        });
  }

  template <typename Call>
  std::invoke_result_t<Call> attempt(const Call& call) {
    try {
      return call();
    } catch (const DeviceError& fault) {
      if (!make_spare_) throw;
      active_.reset();
      active_ = std::exchange(make_spare_, nullptr)(fault);
    }
    for (Frame& frame : frames_) {
      frame.copying.wait();
      active_->add_frame(frame.number, frame.luma);
    }
    for (const Finalization& finalization : finalizations_) active_->begin_finalizing(finalization);
    return call();
  }

  SpareFactory make_spare_;  ///< Empty once the spare is at work.
  ThreadPool copier_{kCopyThreads + 1};
  std::deque<Frame> frames_;  ///< From the last finalized one on.
  std::deque<Finalization> finalizations_;
  std::vector<std::unique_ptr<LumaCopy>> unused_copies_;
  std::unique_ptr<LookaheadBackEnd> active_;
};

}  // namespace

std::unique_ptr<LookaheadBackEnd> with_failover(std::unique_ptr<LookaheadBackEnd> first,
                                                SpareFactory make_spare) {
  return std::make_unique<FailoverBackEnd>(std::move(first), std::move(make_spare));
}

}  // namespace cllookahead
