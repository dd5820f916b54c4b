// One thread that enqueues and polls for all the streams on a GPU. NVIDIA's driver locks the
// context in every call, and each call takes twice as long when threads take turns at it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace cllookahead::opencl {

/// Thread-safe. Destroying it waits for the turn under way.
class Dispatcher {
 public:
  using Clock = std::chrono::steady_clock;
  /// The latest time for the next turn, or nothing if that was the last.
  using NextTurn = std::optional<Clock::time_point>;
  using Client = std::function<NextTurn()>;

  /// Gives it turns, in rounds with the other clients. It must not throw.
  void add(Client client);
  /// Whether one turn has lasted for 100 ms. Its driver may hang, so the others should not wait.
  [[nodiscard]] bool is_stuck() const;

 private:
  static constexpr Clock::time_point kNever = Clock::time_point::max();

  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_client_;
  std::vector<Client> added_;
  std::atomic<Clock::time_point> turn_start_ = kNever;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

}  // namespace cllookahead::opencl
