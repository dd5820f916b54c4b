#include "engine/lookahead/opencl/grouped_back_end.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "engine/lookahead/opencl/seat.hpp"
#include "engine/opencl/luma_stage.hpp"

namespace cllookahead::opencl {
namespace {

class GroupedLookahead final : public LookaheadBackEnd {
 public:
  GroupedLookahead(std::string_view program, const BackEndConfig& config,
                   const Resources& resources)
      : geometry_(config.size),
        device_(*resources.device),
        seat_(program, config, resources),
        slots_(config, seat_.number(), seat_.seats()),
        pool_(std::min(config.threads, LumaStage::kMaxCopyParts)) {
    group_.open();
  }

  void add_frame(int64_t frame, const LumaView& luma) override { slots_.add_frame(frame, luma); }

  void prefetch(std::span<const CostKey> keys) override {
    wanted_.insert(wanted_.end(), keys.begin(), keys.end());
  }

  Totals cost(CostKey key) override {
    wanted_.push_back(key);
    run(slots_.claim(std::exchange(wanted_, {})));
    return group_.totals(slots_.cost_slot(key));
  }

  std::span<const uint8_t> thumbnail(int64_t frame) override {
    cost({frame});
    return {group_.thumbnail(slots_.frame_slot(frame)), geometry_.blocks()};
  }

  void begin_finalizing(const Finalization& finalization) override {
    run(slots_.claim(std::exchange(wanted_, {})));
    FinalizationJobs jobs = slots_.claim(finalization, pool_);
    auto bytes = results_.take();
    run(std::move(jobs.missing), {.exported = jobs.exports.at(0), .results = bytes.get()});
    finalized_.push_back(geometry_.view_results(std::move(bytes)));
  }

  std::vector<BlockResults> finish_finalizing() override {
    std::vector results{std::move(finalized_.front())};
    finalized_.pop_front();
    return results;
  }

  void reset() override {
    slots_.reset();
    wanted_.clear();
    finalized_.clear();
  }

 private:
  void run(Work work, StreamGroup::Request request = {}) {
    if (work.empty() && !request.exported) return;
    // A seat takes one frame at a time. There are more only when the device takes over.
    for (const int64_t frame : work.frames) {
      StreamGroup::Request earlier;
      add_luma(frame, frame == work.frames.back() ? request : earlier);
      if (earlier.frame_slot) group_.run(earlier);
    }
    request.searches = std::move(work.searches);
    request.costs = std::move(work.costs);
    group_.run(request);
  }

  void add_luma(int64_t frame, StreamGroup::Request& request) {
    LumaView luma = slots_.luma(frame);
    request.frame_slot = slots_.frame_slot(frame);
    request.block = LumaStage::block_of(luma, device_);
    if (!request.block) {
      std::byte* copy = group_.staging(seat_.number());
      cpu::start_streaming(luma, copy, pool_, pool_.threads()).wait();
      luma = cpu::streamed_view(copy, luma.size);
    }
    request.luma = {.source = reinterpret_cast<const std::byte*>(luma.data),
                    .width = static_cast<size_t>(luma.size.width),
                    .rows = static_cast<size_t>(luma.size.height),
                    .source_stride = static_cast<size_t>(luma.stride)};
  }

  const Geometry geometry_;
  const SharedDevice& device_;
  Seat seat_;
  StreamGroup& group_ = seat_.group();
  SlotTable slots_;
  ThreadPool pool_;
  BlockPool results_{static_cast<size_t>(geometry_.results.bytes)};
  std::vector<CostKey> wanted_;  ///< Prefetched, and not yet run.
  std::deque<BlockResults> finalized_;
};

}  // namespace

std::unique_ptr<LookaheadBackEnd> make_grouped_back_end(std::string_view program,
                                                        const BackEndConfig& config,
                                                        const Resources& resources) {
  return std::make_unique<GroupedLookahead>(program, config, resources);
}

}  // namespace cllookahead::opencl
