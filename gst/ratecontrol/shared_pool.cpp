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
  return accounts_.link;
}

void SharedPool::set_rate(double rate) {
  const std::lock_guard lock(mutex_);
  accounts_.link.rate = rate;
}

void SharedPool::set_buffer(double seconds) {
  const std::lock_guard lock(mutex_);
  accounts_.link.buffer = seconds;
}

PoolSeat::PoolSeat(std::shared_ptr<SharedPool> pool) : pool_(std::move(pool)) { resume(); }

PoolSeat::~PoolSeat() { vacate(); }

void PoolSeat::set_minimum(double rate) {
  const std::lock_guard lock(pool_->mutex_);
  minimum_ = rate;
  if (id_) pool_->occupants_[*id_].minimum = rate;
}

PoolSeat::Status PoolSeat::status() const {
  const std::lock_guard lock(pool_->mutex_);
  const RatePool& accounts = pool_->accounts_;
  double minimums = 0;
  for (const auto& [id, occupant] : pool_->occupants_) minimums += occupant.minimum;
  return {accounts.link, accounts.backlog(), accounts.largest_backlog(), minimums,
          pool_->occupants_.size()};
}

/// If so, its wait would stop the other channel too.
bool PoolSeat::shares_thread() const {
  return std::ranges::any_of(pool_->occupants_, [&](const auto& entry) {
    return entry.first != id_ && entry.second.thread == std::this_thread::get_id();
  });
}

double PoolSeat::claim(ChannelReport report) {
  std::unique_lock lock(pool_->mutex_);
  if (!id_) return last_grant_;
  const RatePool::Id id = *id_;
  RatePool& accounts = pool_->accounts_;
  const bool may_wait = !report.live_latency && !shares_thread();
  pool_->occupants_[id].thread = std::this_thread::get_id();
  accounts.report(id, std::move(report), wall_time());
  has_reported_ = true;
  pool_->moved_.notify_all();

  while (may_wait) {
    const double now = wall_time();
    const std::optional<double> until = accounts.wait_until(id, now);
    if (!until) break;
    pool_->moved_.wait_for(lock, WallSeconds(*until - now));
    if (id_ != id) return last_grant_;
  }
  return last_grant_ = accounts.grant(id, wall_time());
}

void PoolSeat::book(double time, double seconds, double bits) {
  const std::lock_guard lock(pool_->mutex_);
  if (!id_ || !has_reported_) return;
  pool_->accounts_.book(*id_, time, seconds, bits, wall_time());
  if (std::exchange(last_booked_, slot_at(time)) != slot_at(time)) pool_->moved_.notify_all();
}

void PoolSeat::vacate() {
  const std::lock_guard lock(pool_->mutex_);
  if (!id_) return;
  pool_->accounts_.leave(*id_);
  pool_->occupants_.erase(*id_);
  id_.reset();
  pool_->moved_.notify_all();
}

void PoolSeat::resume() {
  const std::lock_guard lock(pool_->mutex_);
  if (id_) return;
  id_ = pool_->accounts_.join(wall_time());
  pool_->occupants_[*id_] = {.minimum = minimum_};
  has_reported_ = false;
  last_booked_ = std::numeric_limits<Slot>::min();
}

}  // namespace cllookahead::control
