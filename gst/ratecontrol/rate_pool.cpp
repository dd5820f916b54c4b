#include "gst/ratecontrol/rate_pool.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace cllookahead::control {
namespace {

/// The share of the link that the sum aims at.
constexpr double kTargetLoad = 0.98;
/// As shares of the link's buffer: unspent bits that can be made up for, the time in which debt is
/// repaid, and the backlog beyond which the sum is cut harder.
constexpr double kLargestPoolCredit = 0.3;
constexpr double kPoolRepay = 0.9;
constexpr double kSafeBacklog = 0.4;
constexpr double kLastingRepaySeconds = 4;
/// In seconds. Slots differ by this much by chance, so with less the link would stay part empty.
constexpr double kLeastPoolCredit = 0.15;

/// Wall seconds of silence after which a channel counts as stopped.
constexpr double kStartTimeout = 5;
constexpr double kFileTimeout = 2;
constexpr double kLiveTimeout = 1;

/// Timelines this near to the pool's are taken to be the same.
constexpr Slot kNearSlots = 10;
/// Beyond its latency, a live channel may be this far behind and keep its share.
constexpr Slot kLateSlots = 5;
constexpr Slot kLongestUnsettled = 150;

Slot latency_slots(const ChannelReport& report) { return slot_at(report.live_latency.value_or(0)); }

}  // namespace

double RatePool::Channel::timeout() const {
  if (!report) return kStartTimeout;
  // A live lookahead sends its frames in batches of up to a quarter of its latency.
  const double usual =
      report->live_latency ? kLiveTimeout + *report->live_latency / 4 : kFileTimeout;
  return usual + slowest_step;
}

bool RatePool::Channel::is_silent(double now) const {
  return !is_waiting && now >= last_seen + timeout();
}

void RatePool::Channel::note_activity(double now) {
  constexpr double kDecay = 0.95;
  const double step = std::min(now - std::exchange(last_seen, now), timeout());
  slowest_step = std::max(kDecay * slowest_step, report ? step : 0);
}

void RatePool::Balance::pass(Slot until, const Link& link) {
  const double seconds = static_cast<double>(until - std::exchange(next, until)) * kSlotSeconds;
  debt = std::max(debt - kTargetLoad * seconds,
                  -std::max(kLargestPoolCredit * link.buffer, kLeastPoolCredit));
  backlog = std::max(backlog - seconds, 0.0);
}

void RatePool::Balance::spend(Slot slot, double bits, const Link& link) {
  pass(slot, link);
  debt += bits / link.rate;
  backlog += bits / link.rate;
  pass(slot + 1, link);
}

RatePool::Id RatePool::join(double now) {
  channels_[next_id_].last_seen = now;
  return next_id_++;
}

bool RatePool::takes_part(const Channel& channel, Slot slot, double now) const {
  if (!channel.report || channel.is_silent(now)) return false;
  const ChannelReport& report = *channel.report;
  const Slot behind = slot - (report.input + channel.offset);
  return behind <= (report.live_latency ? latency_slots(report) + kLateSlots : kLongestUnsettled);
}

// A neighbour's offset keeps the channels of one muxer or one clock aligned. Any other timeline
// starts at the pool's present.
void RatePool::place(Channel& channel, const ChannelReport& report, double now) {
  Slot nearest = kNearSlots + latency_slots(report) + 1;
  Slot offset = front_ - report.coding;
  for (const auto& [id, other] : channels_) {
    if (&other == &channel || !takes_part(other, front_, now)) continue;
    const Slot distance = std::abs(report.input + other.offset - front_);
    if (distance < nearest) {
      nearest = distance;
      offset = other.offset;
    }
  }
  channel.offset = offset;
  channel.done = report.coding - 1;
  channel.done_until = static_cast<double>(report.coding) * kSlotSeconds;
  channel.grants.clear();
  channel.slack = 0;
}

void RatePool::report(Id id, ChannelReport report, double now) {
  Channel& channel = channels_.at(id);
  const Slot behind = front_ - (report.input + channel.offset);
  const Slot reach = kNearSlots + latency_slots(report);
  const bool timed_out = std::exchange(channel.timed_out, false);
  // A file whose timestamps jump ahead just waits for the others. A live channel cannot wait, so it
  // is placed anew.
  const bool is_off_timeline = report.live_latency
                                   ? behind > reach + kLateSlots || -behind > kLongestUnsettled
                                   : behind > (timed_out ? reach : kLongestUnsettled);
  if (!channel.report || is_off_timeline) {
    place(channel, report, now);
  } else if (timed_out) {
    // It may have been waiting for the very channel that waited for it, through a tee or a muxer.
    channel.slack = std::max(channel.slack, behind + 1);
  }
  channel.note_activity(now);
  channel.report = std::move(report);
}

// A channel that is ahead only at the encoder's input, or only at its output, does not wait. Where
// encoders differ in delay, a muxer needs the first and a tee the second.
std::optional<double> RatePool::wait_until(Id id, double now) {
  Channel& channel = channels_.at(id);
  std::optional<double> until;
  if (!channel.report || channel.report->live_latency) return until;
  for (auto& [other_id, other] : channels_) {
    const Slot lead = channel.offset - other.offset - other.slack;
    const bool is_behind = !other.report || (other.done < channel.done + lead &&
                                             other.report->input < channel.report->input + lead);
    if (!is_behind) continue;
    if (other.is_silent(now)) {
      other.timed_out = true;
    } else {
      const double end = (other.is_waiting ? now : other.last_seen) + other.timeout();
      until = std::min(until.value_or(end), end);
    }
  }
  channel.is_waiting = until.has_value();
  channel.last_seen = now;
  return until;
}

bool RatePool::book(Id id, double time, double seconds, double bits, double now) {
  Channel& channel = channels_.at(id);
  if (!channel.report) return false;
  channel.note_activity(now);
  const Slot before = std::exchange(channel.done, slot_at(time));
  channel.done_until = time + seconds;
  channel.grants.erase(channel.grants.begin(), channel.grants.lower_bound(channel.done));
  spent_[std::max(channel.done + channel.offset, settled_.next)] += bits;
  return channel.done != before;
}

void RatePool::settle(double now) {
  Slot open = front_;
  for (auto& [id, channel] : channels_) {
    if (takes_part(channel, front_, now)) open = std::min(open, channel.done + channel.offset);
  }
  open = std::max(open, front_ - kLongestUnsettled);
  for (; !spent_.empty() && spent_.begin()->first < open; spent_.erase(spent_.begin())) {
    settled_.spend(spent_.begin()->first, spent_.begin()->second, link);
    largest_backlog_ = std::max(largest_backlog_, settled_.backlog);
  }
  for (auto& [id, channel] : channels_) {
    auto& grants = channel.grants;
    grants.erase(grants.begin(), grants.lower_bound(settled_.next - channel.offset));
  }
}

Budget RatePool::budget_for(Slot slot, double now) const {
  // What has been granted and not yet coded counts as spent.
  std::map<Slot, double> expected = spent_;
  double reserved = 0;
  for (const auto& [id, channel] : channels_) {
    if (channel.is_silent(now)) continue;
    if (!channel.report) reserved += 1.0 / static_cast<double>(channels_.size());
    for (const auto& [own_slot, rate] : channel.grants) {
      const double left = static_cast<double>(own_slot + 1) * kSlotSeconds - channel.done_until;
      expected[own_slot + channel.offset] += rate * std::clamp(left, 0.0, kSlotSeconds);
    }
  }
  Balance balance = settled_;
  for (const auto& [place, bits] : expected) {
    if (place >= balance.next && place < slot) balance.spend(place, bits, link);
  }
  balance.pass(std::max(slot, balance.next), link);

  const double excess = std::max(balance.backlog - kSafeBacklog * link.buffer, 0.0);
  const double repay = std::max(kPoolRepay * link.buffer, 3 * kSlotSeconds);
  const auto rate_with = [&](double share) {
    return link.rate * (1 - reserved) * std::clamp(share, 0.2, 1.5);
  };
  // The first keyframes leave a debt just when their pictures need bits to improve.
  const double patience =
      std::max(repay, kLastingRepaySeconds - static_cast<double>(slot) * kSlotSeconds);
  return {link.rate, rate_with(kTargetLoad - balance.debt / patience - excess / repay),
          rate_with(kTargetLoad - (balance.debt + excess) / kLastingRepaySeconds)};
}

void RatePool::divide(Slot slot, Id asker, double now) {
  settle(now);
  std::vector<Channel*> claimants;
  std::vector<Claim> claims;
  for (auto& [id, channel] : channels_) {
    if (!channel.report || (id != asker && !takes_part(channel, slot, now))) continue;
    const ChannelReport& report = *channel.report;
    const Slot own_slot = slot - channel.offset;
    if (own_slot < channel.done) continue;
    const Slot place =
        std::clamp<Slot>(own_slot - report.coding, 0, std::ssize(report.outlook) - 1);
    const bool is_held = report.terms.is_stepwise && own_slot < report.held_until;
    claims.push_back({report.terms, report.outlook[place],
                      is_held ? std::optional(report.held_rate) : std::nullopt});
    claimants.push_back(&channel);
  }
  const std::vector<double> rates = split_rate(claims, budget_for(slot, now));
  // A latecomer to a divided slot leaves the others' grants as they are, and runs up a debt.
  for (size_t i = 0; i < rates.size(); ++i) {
    claimants[i]->grants.emplace(slot - claimants[i]->offset, rates[i]);
  }
  front_ = std::max(front_, slot + 1);
}

double RatePool::grant(Id id, double now) {
  Channel& channel = channels_.at(id);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it has reported.
  const ChannelReport& report = *channel.report;
  // An encoder with a thread of its own may have coded on since the report.
  const Slot slot = std::max(report.coding, channel.done);
  if (report.terms.is_stepwise && report.held_until == report.coding) {
    // The slot may have been divided before its keyframe was known.
    channel.grants.erase(slot);
  }
  if (!channel.grants.contains(slot)) divide(slot + channel.offset, id, now);
  return channel.grants.at(slot);
}

}  // namespace cllookahead::control
