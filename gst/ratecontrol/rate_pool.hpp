// The accounts of a constant-rate link that channels share. It has no threads and no clock: `now`
// is the wall time in seconds, and a channel that should wait is told so.
//
// Accounts are kept by timestamp, not by arrival, since encoders differ in delay. The first channel
// to reach a slot divides it for all, from the outlooks that they last reported.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "gst/ratecontrol/rate_split.hpp"

namespace cllookahead::control {

struct Link {
  double rate = 0;
  double buffer = 1;  ///< In seconds.
};

/// Slots are on the channel's own timeline.
struct ChannelReport {
  ChannelTerms terms;
  Slot input = 0;                 ///< Of the last frame that went into the encoder.
  Slot coding = 0;                ///< Of the frame that a new rate would apply to.
  std::vector<Prospect> outlook;  ///< From `coding` on; not empty.
  double held_rate = 0;           ///< What a stepwise encoder keeps before the slot `held_until`.
  Slot held_until = 0;
  /// Only of a live channel: how long its frames take to get here.
  std::optional<double> live_latency;
};

class RatePool {
 public:
  using Id = int;

  /// The channel's share is kept for a while, until its first report.
  Id join(double now);
  void leave(Id id) { channels_.erase(id); }

  void report(Id id, ChannelReport report, double now);
  /// After a report: until when the channel should wait for others, unless they move first.
  std::optional<double> wait_until(Id id, double now);
  /// After a report: the rate for its slot.
  double grant(Id id, double now);
  /// Counts a coded frame, or a part of one, if the channel has reported. Returns whether that
  /// moved the channel to another slot.
  bool book(Id id, double time, double seconds, double bits, double now);

  /// What the link's buffer holds after the slots that all have coded, and the most that it has
  /// held; in seconds.
  [[nodiscard]] double backlog() const { return settled_.backlog; }
  [[nodiscard]] double largest_backlog() const { return largest_backlog_; }

  Link link;

 private:
  struct Channel {
    std::optional<ChannelReport> report;
    Slot offset = 0;  ///< From its slots to the pool's.
    /// Of its last coded frame: the slot, and the time at which it ends.
    Slot done = 0;
    double done_until = 0;
    std::map<Slot, double> grants;  ///< By its own slots.

    double last_seen = 0;
    double slowest_step = 0;  ///< A decaying maximum of the wall time between its calls.
    Slot slack = 0;           ///< How far it may be behind without being waited for.
    bool is_waiting = false;
    bool timed_out = false;  ///< Another channel has stopped waiting for it.

    /// The wall seconds of silence after which it counts as stopped.
    [[nodiscard]] double timeout() const;
    [[nodiscard]] bool is_silent(double now) const;
    void note_activity(double now);
  };

  /// In seconds of the link's rate.
  struct Balance {
    void pass(Slot until, const Link& link);
    void spend(Slot slot, double bits, const Link& link);

    Slot next = 0;       ///< The first slot that it does not include.
    double debt = 0;     ///< Against the share of the link that is aimed at. It can be negative.
    double backlog = 0;  ///< What waits in the link's buffer.
  };

  [[nodiscard]] bool takes_part(const Channel& channel, Slot slot, double now) const;
  void place(Channel& channel, const ChannelReport& report, double now);
  void settle(double now);
  [[nodiscard]] Budget budget_for(Slot slot, double now) const;
  void divide(Slot slot, Id asker, double now);

  std::map<Id, Channel> channels_;
  Id next_id_ = 0;
  Slot front_ = 0;                ///< The first slot after all that have been divided.
  std::map<Slot, double> spent_;  ///< Bits, in the slots that are not settled.
  /// Starting in debt keeps even a short run below the link's rate.
  Balance settled_{.debt = 0.15};
  double largest_backlog_ = 0;
};

}  // namespace cllookahead::control
