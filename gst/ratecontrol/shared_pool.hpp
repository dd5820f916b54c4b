// The pools of the process by name, each with a lock around its RatePool. Everything is
// thread-safe.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "gst/ratecontrol/rate_pool.hpp"

namespace cllookahead::control {

class PoolChannel;

/// It lasts while anyone holds it.
class SharedPool {
 public:
  static std::shared_ptr<SharedPool> named(const std::string& name);

  [[nodiscard]] Link link() const;
  void set_rate(double rate);
  void set_buffer(double seconds);

 private:
  friend class PoolChannel;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  RatePool rates_;
  std::vector<const PoolChannel*> channels_;  ///< Those that have joined.
};

/// One channel's part in a pool, for as long as the object lives.
class PoolChannel {
 public:
  struct Status {
    [[nodiscard]] double equal_share() const {
      return link.rate / static_cast<double>(std::max<size_t>(channels, 1));
    }

    Link link;
    double backlog;
    double largest_backlog;
    double minimums;  ///< The sum over all channels.
    size_t channels;
  };

  explicit PoolChannel(std::shared_ptr<SharedPool> pool) : pool_(std::move(pool)) { rejoin(); }
  ~PoolChannel() { leave(); }
  PoolChannel(const PoolChannel&) = delete;
  PoolChannel& operator=(const PoolChannel&) = delete;

  void set_minimum(double rate);
  [[nodiscard]] Status status() const;

  /// The rate for the report's slot. A channel that is not live first waits for those behind it.
  double claim(ChannelReport report);
  void book(double time, double seconds, double bits);

  /// Gives up the share, and ends any wait. The channel stays out of the pool until `rejoin`.
  void leave();
  /// Takes part again, on a new timeline.
  void rejoin();

 private:
  [[nodiscard]] bool shares_thread() const;

  const std::shared_ptr<SharedPool> pool_;
  /// These are under the pool's lock.
  std::optional<RatePool::Id> id_;
  std::thread::id thread_;  ///< The one that made the last claim.
  double minimum_ = 0;
  double last_grant_ = 0;
};

}  // namespace cllookahead::control
