#include "engine/failover.hpp"

#include <deque>
#include <utility>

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
    if (make_spare_) settlements_.push_back(settlement);
  }

  std::vector<BlockResults> finish_settling() override {
    std::vector<BlockResults> results = attempt([&] { return active_->finish_settling(); });
    if (make_spare_) {
      // The last settled frame is the next one's reference, but its pixels go back to the caller.
      const int64_t last = settlements_.front().frames.back().key.frame;
      settlements_.pop_front();
      while (frames_.front().first < last) frames_.pop_front();
      frames_.front().second = reference_.assign(frames_.front().second);
    }
    return results;
  }

 private:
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
    for (const Settlement& settlement : std::exchange(settlements_, {})) {
      active_->begin_settling(settlement);
    }
    return call();
  }

  SpareFactory make_spare_;  ///< Empty once the spare is at work.
  std::deque<std::pair<int64_t, LumaView>> frames_;
  std::deque<Settlement> settlements_;
  LumaCopy reference_;
  std::unique_ptr<Analyzer> active_;
};

}  // namespace

std::unique_ptr<Analyzer> with_failover(std::unique_ptr<Analyzer> first, SpareFactory make_spare) {
  return std::make_unique<FailoverAnalyzer>(std::move(first), std::move(make_spare));
}

}  // namespace cllookahead
