// Plays a trial in a process of its own, so that a crash or a hang is only a result.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "tests/pipelines/beside_stock_trial.hpp"

namespace cllookahead::test {

/// Plain data, because the child writes it into shared memory.
struct TrialOutcome {
  using Text = std::array<char, 400>;

  struct Picture {
    int source;  ///< The frame that it shows.
    double psnr;
    /// How far it is from its source frame's time, counting both from the first picture.
    GstClockTimeDiff lateness;
  };

  [[nodiscard]] bool ended_well() const { return signal == 0 && finished && error[0] == '\0'; }
  [[nodiscard]] std::span<const Picture> shown() const {
    return std::span(pictures).first(matched);
  }
  [[nodiscard]] int most_held() const { return std::ranges::max(held); }
  [[nodiscard]] std::string summary() const;

  int signal;  ///< That ended the process; SIGALRM for a hang.
  bool finished;
  Text error;           ///< These five are the first of their kinds.
  Text playback_error;  ///< From the demuxer on.
  Text decoder_error;   ///< What libavcodec logs and then conceals.
  Text critical;
  Text failed_push;

  int entered;
  int coded;
  std::array<int, kMostTrialFrames> held;  ///< The frames inside when each one entered.
  bool planned;                            ///< Frames reached the bin's encoder with a plan.
  bool times_kept;    ///< The coded frames have the running times of the raw ones.
  bool dts_in_order;  ///< Each has one, which neither goes back nor is after its PTS.

  int decoded;
  int corrupt;
  int matched;
  std::array<Picture, kMostTrialFrames> pictures;
};

/// Loads the plugins once, which each child would otherwise spend most of its time on.
void load_trial_elements();

TrialOutcome run_trial(const Trial& trial, bool ours);

}  // namespace cllookahead::test
