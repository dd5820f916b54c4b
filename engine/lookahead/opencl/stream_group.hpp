// Streams that wait for every frame, and have the same size and settings, share their buffers and
// launches. Alone, each of their frames would need a dozen calls to the driver.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/core/host_memory.hpp"
#include "engine/lookahead/opencl/stages.hpp"

namespace cllookahead::opencl {

/// Thread-safe. A request that comes while the device is at work goes with all others that do, so
/// none waits for company. After a fault, every call of every stream throws it.
class StreamGroup {
 public:
  /// A stream's jobs, in the slots of its seat. They run in the order of the members.
  struct Request {
    std::optional<int> frame_slot;  ///< Where `luma` is to be prepared.
    Upload luma;                    ///< Only its source.
    std::shared_ptr<PinnedBlock> block;
    std::vector<model::SearchJob> searches;
    std::vector<model::CostJob> costs;
    std::optional<model::ExportJob> exported;
    std::byte* results = nullptr;  ///< Gets what is exported.
  };

  /// `config` is that of one stream. Nothing touches the device before `open`.
  StreamGroup(std::string_view program, const BackEndConfig& config, const Resources& resources,
              int seats);

  /// Each stream calls it first.
  void open();
  /// The last stream calls it last.
  void close(const Resources& resources);
  [[nodiscard]] bool has_failed() const;

  /// Pinned memory for one frame of that seat, with LumaStage's stride. A failure to pin it is
  /// thrown to this caller alone.
  std::byte* staging(int seat);
  /// Returns once the device is done with the request, and reads none of its memory.
  void run(const Request& request);
  // These two stay valid until their slot is used again.
  [[nodiscard]] const Totals& totals(int cost_slot) const { return totals_[cost_slot]; }
  [[nodiscard]] const uint8_t* thumbnail(int frame_slot) const { return thumbnails_[frame_slot]; }

 private:
  struct Waiting {
    const Request& request;
    bool is_done = false;
    Lease results;
    size_t results_start = 0;
  };

  /// Waits until no other thread uses the session, and calls `work` without the lock.
  void use_session(std::unique_lock<std::mutex>& lock, const std::function<void()>& work);
  void throw_any_fault() const;
  void reserve_staging();
  void run_round(const std::vector<Waiting*>& round);

  const std::string_view program_;
  const BackEndConfig config_;  ///< Of all seats together.
  const Geometry geometry_;
  const SlotTable layout_;
  Resources resources_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool is_session_in_use_ = false;
  std::exception_ptr fault_;
  std::vector<Waiting*> waiting_;
  std::vector<Lease> spent_;  ///< Only the session's user may release a lease.

  std::function<void(const std::string&)> on_closing_fault_;
  std::optional<DeviceSession> session_;
  std::optional<Stages> stages_;
  Buffer lumas_ = nullptr;
  std::vector<std::byte*> staging_;
  SlotArray<uint8_t> thumbnails_;
  std::vector<Totals> totals_;
};

}  // namespace cllookahead::opencl
