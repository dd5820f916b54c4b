#include "engine/failover.hpp"

#include <deque>
#include <utility>

#include "engine/thread_pool.hpp"

namespace cllookahead {
namespace {

class FailoverAnalyzer final : public Analyzer {
 public:
  FailoverAnalyzer(std::unique_ptr<Analyzer> first, SpareFactory make_spare)
      : make_spare_(std::move(make_spare)), active_(std::move(first)) {}

  void add_frame(int64_t frame, const LumaView& luma) override {
    attempt([&] { active_->add_frame(frame, luma); });
    if (make_spare_) frames_.emplace_back(frame, luma);
  }

  void prefetch(std::span<const CostKey> keys) override {
    attempt([&] { active_->prefetch(keys); });
  }

  Totals cost(CostKey key) override {
    return attempt([&] { return active_->cost(key); });
  }

  std::span<const uint8_t> thumbnail(int64_t frame) override {
    return attempt([&] { return active_->thumbnail(frame); });
  }

  void begin_settling(const Settlement& settlement) override {
    attempt([&] { active_->begin_settling(settlement); });
    if (!make_spare_) return;
    // The last settled frame is the next one's reference, but its pixels go back to the caller.
    const int64_t last = settlement.frames.back().key.frame;
    Open& open = settlements_.emplace_back(Open{settlement, std::exchange(spare_copy_, {}), {}});
    open.copying = copier_.start(
        1, [&copy = open.reference, luma = frames_[last - frames_.front().first].second](size_t) {
          copy.assign(luma);
        });
  }

  std::vector<BlockResults> finish_settling() override {
    std::vector<BlockResults> results = attempt([&] { return active_->finish_settling(); });
    if (!make_spare_) return results;
    Open& open = settlements_.front();
    open.copying.wait();
    spare_copy_ = std::exchange(reference_, std::move(open.reference));
    while (frames_.front().first < open.settlement.frames.back().key.frame) frames_.pop_front();
    frames_.front().second = reference_.view();
    settlements_.pop_front();
    return results;
  }

 private:
  struct Open {
    Settlement settlement;
    LumaCopy reference;
    ThreadPool::Tasks copying;
  };

  template <typename Call>
  std::invoke_result_t<Call> attempt(const Call& call) {
    try {
      return call();
    } catch (const DeviceError& fault) {
      if (!make_spare_) throw;
      active_.reset();
      active_ = std::exchange(make_spare_, nullptr)(fault);
    }
    for (const auto& [frame, luma] : std::exchange(frames_, {})) active_->add_frame(frame, luma);
    for (const Open& open : settlements_) active_->begin_settling(open.settlement);
    settlements_.clear();
    return call();
  }

  SpareFactory make_spare_;  ///< Empty once the spare is at work.
  std::deque<std::pair<int64_t, LumaView>> frames_;
  ThreadPool copier_{2};
  std::deque<Open> settlements_;
  LumaCopy reference_;
  LumaCopy spare_copy_;  ///< Only its memory is reused.
  std::unique_ptr<Analyzer> active_;
};

}  // namespace

std::unique_ptr<Analyzer> with_failover(std::unique_ptr<Analyzer> first, SpareFactory make_spare) {
  return std::make_unique<FailoverAnalyzer>(std::move(first), std::move(make_spare));
}

}  // namespace cllookahead
