#include "gst/ratecontrol/shared_pool.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace cllookahead::control {
namespace {

using WallSeconds = std::chrono::duration<double>;

double wall_time() {
  return WallSeconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

std::shared_ptr<SharedPool> SharedPool::named(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<SharedPool>> pools;
  const std::lock_guard lock(mutex);
  std::erase_if(pools, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<SharedPool> pool = pools[name].lock();
  if (!pool) pools[name] = pool = std::make_shared<SharedPool>();
  return pool;
}

Link SharedPool::link() const {
  const std::lock_guard lock(mutex_);
  return rates_.link;
}

void SharedPool::set_rate(double rate) {
  const std::lock_guard lock(mutex_);
  rates_.link.rate = rate;
}

void SharedPool::set_buffer(double seconds) {
  const std::lock_guard lock(mutex_);
  rates_.link.buffer = seconds;
}

void PoolChannel::set_minimum(double rate) {
  const std::lock_guard lock(pool_->mutex_);
  minimum_ = rate;
}

PoolChannel::Status PoolChannel::status() const {
  const std::lock_guard lock(pool_->mutex_);
  const RatePool& rates = pool_->rates_;
  double minimums = 0;
  for (const PoolChannel* channel : pool_->channels_) minimums += channel->minimum_;
  return {rates.link, rates.backlog(), rates.largest_backlog(), minimums, pool_->channels_.size()};
}

/// Whether another channel runs on this thread, so that a wait here would stop it too.
bool PoolChannel::shares_thread() const {
  return std::ranges::any_of(pool_->channels_, [this](const PoolChannel* other) {
    return other != this && other->thread_ == thread_;
  });
}

double PoolChannel::claim(ChannelReport report) {
  std::unique_lock lock(pool_->mutex_);
  if (!id_) return last_grant_;
  const RatePool::Id id = *id_;
  RatePool& rates = pool_->rates_;
  thread_ = std::this_thread::get_id();
  const bool may_wait = !report.live_latency && !shares_thread();
  rates.report(id, std::move(report), wall_time());
  pool_->changed_.notify_all();

  while (may_wait) {
    const double now = wall_time();
    const std::optional<double> until = rates.wait_until(id, now);
    if (!until) break;
    pool_->changed_.wait_for(lock, WallSeconds(*until - now));
    if (id_ != id) return last_grant_;
  }
  return last_grant_ = rates.grant(id, wall_time());
}

void PoolChannel::book(double time, double seconds, double bits) {
  const std::lock_guard lock(pool_->mutex_);
  if (id_ && pool_->rates_.book(*id_, time, seconds, bits, wall_time()))
    pool_->changed_.notify_all();
}

void PoolChannel::leave() {
  const std::lock_guard lock(pool_->mutex_);
  if (!id_) return;
  pool_->rates_.leave(*id_);
  std::erase(pool_->channels_, this);
  id_.reset();
  pool_->changed_.notify_all();
}

void PoolChannel::rejoin() {
  const std::lock_guard lock(pool_->mutex_);
  if (id_) return;
  id_ = pool_->rates_.join(wall_time());
  pool_->channels_.push_back(this);
  thread_ = {};
}

}  // namespace cllookahead::control
