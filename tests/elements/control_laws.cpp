// clratecontrol's control laws, against simulated encoders.
#include <algorithm>
#include <memory>
#include <numeric>

#include "gst/ratecontrol/decoding_times.hpp"
#include "gst/ratecontrol/encoder_table.hpp"
#include "gst/ratecontrol/steering.hpp"
#include "tests/elements/within.hpp"

namespace cllookahead::test {
namespace {

using namespace control;

constexpr int kFps = 25;
constexpr double kFrameSeconds = 1.0 / kFps;
constexpr double kPixels = 640 * 360;
constexpr double kLinkRate = 2e6;

/// How hard a frame is, against ordinary footage.
using Hardness = std::function<double(int frame)>;

Hardness steady(double hardness) {
  return [=](int) { return hardness; };
}
Hardness alternating(double first, double second, int seconds) {
  return [=](int frame) { return frame / (seconds * kFps) % 2 == 0 ? first : second; };
}

/// An encoder that follows its setting within a few frames, and the steering around it.
struct Simulated {
  Hardness hardness = steady(1);
  Goal goal;
  size_t delay = 0;  ///< Frames inside.
  double yield = 1;  ///< Bits made over bits asked for.
  EncoderTraits traits;
  int gop = 1'000'000;
  std::optional<double> live_latency;
  double start_time = 0;

  std::vector<double> bits, settings;  ///< Of each coded frame.
  std::vector<int> changes;            ///< The frames before which it was given a rate.
  int fed = 0;

  /// Returns false, and feeds nothing more, while the pool tells it to wait.
  bool step(RatePool* pool = nullptr, double now = 0, double remaining = kEndless) {
    if (!steering_) steering_ = std::make_shared<Steering>(traits);
    if (pool != nullptr && !id) id = pool->join(now);
    if (!is_waiting_) {
      decision_ = feed();
      if (decision_ && pool != nullptr) {
        decision_->report.live_latency = live_latency;
        pool->report(id.value_or(0), decision_->report, now);
      }
    }
    is_waiting_ = decision_ && pool != nullptr && pool->wait_until(id.value_or(0), now);
    if (is_waiting_) return false;
    if (decision_) {
      const double granted = pool != nullptr ? pool->grant(id.value_or(0), now) : 0;
      if (decision_->can_change) {
        changes.push_back(fed - 1);
        setting_ =
            steering_
                ->aim_at(
                    pool != nullptr ? granted : steering_->target_for(*decision_, goal, remaining),
                    decision_->report.outlook[0].demand, goal)
                .rate;
      }
    }
    if (fed - bits.size() > delay) code(pool, now);
    return true;
  }

  void run(int seconds) {
    for (int i = 0; i < seconds * kFps; ++i) step();
  }

  /// From one second to another.
  [[nodiscard]] double rate(int from, int to) const {
    fail_unless(to * kFps <= std::ssize(bits), "only %zu frames were coded", bits.size());
    return std::accumulate(&bits[from * kFps], &bits[to * kFps - 1] + 1, 0.0) / (to - from);
  }
  [[nodiscard]] double psnr(int from, int to) const {
    const Demand demand = demand_of(from * kFps);
    return demand.psnr_at(demand.crf_for_rate(rate(from, to)));
  }

  std::optional<RatePool::Id> id;

 private:
  [[nodiscard]] Demand demand_of(int frame) const {
    Demand demand = Demand::typical(kPixels, kFrameSeconds);
    demand.bits.scale(hardness(frame));
    return demand;
  }

  std::optional<Steering::Decision> feed() {
    const auto type_of = [&](int frame) {
      return frame % gop == 0 ? FrameType::kIdr : FrameType::kP;
    };
    std::vector<FrameType> types;
    std::vector<Demand> coming;
    for (int frame = fed + 1; frame <= fed + 50; ++frame) {
      types.push_back(type_of(frame));
      coming.push_back(demand_of(frame));
    }
    const int frame = fed++;
    return steering_->frame_in({start_time + frame * kFrameSeconds, demand_of(frame),
                                type_of(frame), types, [&] { return coming; }},
                               goal);
  }

  void code(RatePool* pool, double now) {
    followed_ = bits.empty() ? setting_ : std::lerp(followed_, setting_, 0.25);
    bits.push_back(yield * followed_ * kFrameSeconds);
    settings.push_back(setting_);
    const Steering::Coded coded = steering_->frame_out(bits.back(), true, std::nullopt, goal);
    if (pool != nullptr) pool->book(id.value_or(0), coded.time, coded.seconds, bits.back(), now);
  }

  std::shared_ptr<Steering> steering_;
  std::optional<Steering::Decision> decision_;
  bool is_waiting_ = false;
  double setting_ = 0;
  double followed_ = 0;
};

Simulated channel(Hardness hardness, Goal goal = {}) {
  Simulated made;
  made.hardness = std::move(hardness);
  made.goal = goal;
  return made;
}

/// Channels on one link, each offered a frame every 40 ms of a simulated wall clock.
struct SimulatedLink {
  explicit SimulatedLink(std::vector<Simulated> all) : channels(std::move(all)) {
    pool.link.rate = kLinkRate;
    for (Simulated& one : channels) one.id = pool.join(0);
  }

  /// Only the first `running` channels get frames.
  void run(int seconds, size_t running = SIZE_MAX) {
    for (int i = 0; i < seconds * kFps; ++i, now += kFrameSeconds) {
      for (size_t n = 0; n < std::min(running, channels.size()); ++n) channels[n].step(&pool, now);
    }
  }

  [[nodiscard]] double share_used(int from, int to) const {
    double sum = 0;
    for (const Simulated& one : channels) sum += one.rate(from, to);
    return sum / pool.link.rate;
  }

  /// In seconds, from the frames' sizes and timestamps.
  [[nodiscard]] double needed_buffer(int seconds) const {
    double backlog = 0;
    double most = 0;
    for (int frame = 0; frame < seconds * kFps; ++frame) {
      backlog = std::max(backlog - kFrameSeconds, 0.0);
      for (const Simulated& one : channels) backlog += one.bits.at(frame) / kLinkRate;
      most = std::max(most, backlog);
    }
    return most;
  }

  std::vector<Simulated> channels;
  RatePool pool;
  double now = 0;
};

std::vector<Simulated> live(std::vector<Simulated> channels) {
  for (Simulated& one : channels) one.live_latency = 0.5;
  return channels;
}

ELEMENT_TEST(an_average_holds_over_every_minute) {
  for (const double yield : {0.75, 1.0, 1.6}) {
    for (const int scene_seconds : {3, 11, 45}) {
      Simulated encoder = channel(alternating(0.2, 3, scene_seconds), {.average = 5e5});
      encoder.yield = yield;
      encoder.delay = scene_seconds;
      encoder.run(152);
      for (int from = 0; from <= 90; ++from)
        EXPECT_WITHIN(encoder.rate(from, from + 60) / 5e5, 0.97, 1.03);
    }
  }
}

ELEMENT_TEST(an_average_moves_bits_to_hard_scenes) {
  Simulated encoder = channel(alternating(0.3, 2, 3), {.average = 5e5});
  encoder.run(24);
  EXPECT_WITHIN(encoder.rate(15, 18) / encoder.rate(12, 15), 2, 6.7);
}

ELEMENT_TEST(a_short_file_ends_on_its_average) {
  Simulated encoder = channel(alternating(0.3, 3, 6), {.average = 5e5});
  for (int left = 12 * kFps; left > 0; --left) encoder.step(nullptr, 0, left * kFrameSeconds);
  EXPECT_WITHIN(encoder.rate(0, 12) / 5e5, 0.97, 1.03);
}

ELEMENT_TEST(a_rate_goes_to_the_frames_that_are_coded_next) {
  Simulated encoder = channel(alternating(4, 0.25, 4), {.crf = 28});
  encoder.delay = 50;
  encoder.run(14);
  const double usual = Demand::typical(kPixels, kFrameSeconds).rate_at(28);
  EXPECT_WITHIN(encoder.rate(2, 3) / usual, 3.6, 4.4);
  EXPECT_WITHIN(encoder.rate(6, 7) / usual, 0.22, 0.28);
}

ELEMENT_TEST(limits_hold_in_every_mode) {
  constexpr RateLimits kLimits{4e5, 7e5};
  const Hardness wild = alternating(0.01, 20, 2);
  std::vector<Simulated> encoders{channel(wild, {.average = 5e5, .limits = kLimits}),
                                  channel(wild, {.crf = 28, .limits = kLimits})};
  for (Simulated& encoder : encoders) encoder.run(20);
  SimulatedLink link({channel(wild, {.limits = kLimits}), channel(steady(1))});
  link.run(21);
  EXPECT_WITHIN(link.share_used(0, 20), 0.95, 1);
  encoders.push_back(link.channels[0]);
  for (const Simulated& encoder : encoders) {
    const auto [least, most] = std::ranges::minmax(encoder.settings);
    EXPECT_WITHIN(least, kLimits.least, 1.1 * kLimits.least);
    EXPECT_WITHIN(most, 0.85 * kLimits.most, kLimits.most);
  }
}

ELEMENT_TEST(a_stepwise_encoder_changes_only_at_keyframes) {
  Simulated encoder = channel(alternating(0.3, 2, 4), {.average = 5e5});
  encoder.traits.is_stepwise = true;
  encoder.gop = 50;
  encoder.run(60);
  fail_unless_equals_int(encoder.changes.size(), 30);
  for (const int frame : encoder.changes) fail_unless_equals_int(frame % 50, 0);
  EXPECT_WITHIN(encoder.rate(0, 60) / 5e5, 0.97, 1.03);
  EXPECT_WITHIN(encoder.rate(20, 24) / encoder.rate(16, 20), 1.5, 6.7);
}

ELEMENT_TEST(a_pool_evens_out_quality_and_weight_shifts_it) {
  SimulatedLink link({channel(steady(0.5)), channel(steady(2)), channel(steady(2), {.weight = 2})});
  link.run(11);
  EXPECT_WITHIN(link.share_used(0, 10), 0.95, 1);
  // An equal split would put them 6.6 dB apart.
  EXPECT_WITHIN(link.channels[0].psnr(5, 10) - link.channels[1].psnr(5, 10), 0, 2);
  EXPECT_WITHIN(link.channels[2].psnr(5, 10) - link.channels[1].psnr(5, 10), 2, 3.1);
}

ELEMENT_TEST(a_pool_fits_its_link_whatever_the_encoders_do) {
  std::vector<Simulated> unlike{channel(alternating(0.1, 5, 3)), channel(alternating(5, 0.1, 3)),
                                channel(alternating(1, 0.05, 7)), channel(alternating(0.2, 2, 5))};
  unlike[0].delay = 45;
  unlike[1].yield = 1.4;
  unlike[2].yield = 0.5;
  unlike[3].traits.is_stepwise = true;
  unlike[3].gop = 60;
  for (const auto& channels : {unlike, live(unlike)}) {
    SimulatedLink link(channels);
    link.run(45);
    EXPECT_WITHIN(link.share_used(0, 40), 0.95, 1);
    EXPECT_WITHIN(link.needed_buffer(40), 0, 1);
    EXPECT_WITHIN(link.pool.largest_backlog(), link.needed_buffer(40) - kSlotSeconds, 1);
  }
}

ELEMENT_TEST(stepwise_channels_trade_shares) {
  std::vector<Simulated> channels{channel(alternating(0.3, 3, 10)),
                                  channel(alternating(3, 0.3, 10))};
  for (Simulated& one : channels) one.traits.is_stepwise = true;
  channels[0].gop = 50;
  channels[1].gop = 37;
  SimulatedLink link(channels);
  link.run(31);
  EXPECT_WITHIN(link.channels[0].rate(15, 20) / link.channels[1].rate(15, 20), 3, 10);
  EXPECT_WITHIN(link.share_used(0, 30), 0.9, 1);
  EXPECT_WITHIN(link.needed_buffer(30), 0, 1);
}

ELEMENT_TEST(a_stalled_live_channel_gives_up_its_share_and_gets_it_back) {
  SimulatedLink link(live({channel(steady(1)), channel(steady(1))}));
  link.run(5);
  link.run(8, 1);
  fail_unless_equals_int(link.channels[0].fed, 13 * kFps);
  EXPECT_WITHIN(link.channels[0].rate(9, 13) / kLinkRate, 0.9, 1.1);
  link.channels[1].start_time = 8;
  link.run(6);
  EXPECT_WITHIN(link.channels[0].rate(16, 19) / kLinkRate, 0.44, 0.52);
  EXPECT_WITHIN(link.channels[1].rate(8, 11) / kLinkRate, 0.44, 0.52);
  EXPECT_WITHIN(link.pool.largest_backlog(), 0, 1);
}

ELEMENT_TEST(channels_join_on_any_timeline_and_leave) {
  SimulatedLink link(live({channel(steady(1))}));
  link.run(6);
  link.channels.push_back(live({channel(steady(1))})[0]);
  link.channels[1].start_time = 1e6;
  link.run(6);
  EXPECT_WITHIN(link.channels[1].rate(3, 6) / kLinkRate, 0.44, 0.52);
  link.pool.leave(link.channels[1].id.value_or(0));
  link.run(6, 1);
  EXPECT_WITHIN(link.channels[0].rate(14, 18) / kLinkRate, 0.93, 1.03);
  EXPECT_WITHIN(link.pool.largest_backlog(), 0, 1);
}

ELEMENT_TEST(a_file_waits_for_a_slower_one_but_not_for_ever) {
  SimulatedLink link({channel(steady(1)), channel(steady(1))});
  Simulated& fast = link.channels[0];
  for (int i = 0; i < 100; ++i) {
    for (int burst = 0; burst < 20; ++burst) fast.step(&link.pool, link.now);
    link.channels[1].step(&link.pool, link.now += 0.5);
    EXPECT_WITHIN(fast.fed - link.channels[1].fed, -1, 11);
  }
  link.run(2, 1);
  EXPECT_WITHIN(fast.fed, 100, 111);
  link.run(8, 1);
  EXPECT_WITHIN(fast.rate(8, 11) / kLinkRate, 0.9, 1.15);
}

ELEMENT_TEST(a_channel_gets_a_rate_though_it_has_coded_on_since_its_report) {
  RatePool pool;
  pool.link.rate = kLinkRate;
  const RatePool::Id id = pool.join(0);
  const Demand demand = Demand::typical(kPixels, kFrameSeconds);
  pool.report(id, {.input = 10, .outlook = {{demand, demand}}}, 0);
  pool.book(id, 1, kFrameSeconds, 1000, 0);
  EXPECT_WITHIN(pool.grant(id, 0) / kLinkRate, 0.8, 1.5);
}

ELEMENT_TEST(the_rate_rises_before_a_large_frame) {
  for (const Goal& goal : {Goal{.average = 5e5}, Goal{.crf = 28}}) {
    Simulated encoder =
        channel([](int frame) { return frame == 150 ? 12
                                       : frame < 75 ? 2
                                                    : 0.02; }, goal);
    encoder.run(7);
    const double frame_bits = 12 * Demand::typical(kPixels, kFrameSeconds).bits.at(28);
    for (int frame = 135; frame <= 150; ++frame) {
      fail_unless(0.6 * encoder.settings[frame] > frame_bits, "frame %d", frame);
    }
  }
}

ELEMENT_TEST(the_table_knows_encoders_by_name_and_version) {
  constexpr auto kSeamless = RateChange::kSeamless;
  constexpr auto kRestarts = RateChange::kRestarts;
  const std::tuple<const char*, unsigned, RateChange> rows[] = {
      {"nvh264enc", 24, kRestarts},
      {"nvh264enc", 26, kSeamless},
      {"nvh265device1enc", 28, kSeamless},
      {"nvcudah264enc", 22, kSeamless},
      {"vavp8enc", 26, kRestarts},
      {"varenderD129h264lpenc", 22, kRestarts},
      {"vulkanh264enc", 28, kRestarts},
      {"v4l2video11h264enc", 22, kSeamless},
      {"vtenc_h264_hw", 24, kSeamless},
      {"vtenc_h265a", 26, kRestarts},
      {"svtav1enc", 26, RateChange::kIgnored},
      {"rav1enc", 22, RateChange::kIgnored}};
  for (const auto& [factory, minor, change] : rows) {
    const KnownEncoder* known = find_known_encoder(factory, minor);
    fail_unless(known != nullptr && known->change == change, "%s in 1.%u", factory, minor);
  }
  fail_unless(find_known_encoder("v4l2jpegenc", 22) == nullptr);
}

ELEMENT_TEST(decoding_times_rise_across_a_restart) {
  // PTS and DTS as libx265 gives them, with a restart at 620.
  using Frames = std::vector<std::pair<GstClockTime, GstClockTime>>;
  const Frames before = {{580, 380}, {500, 420}, {540, 500}};
  for (const Frames& after : {Frames{{620, 420}, {900, 460}, {820, 620}, {660, 660}, {860, 820}},
                              Frames{{620, 500}, {740, 580}, {700, 620}},
                              Frames{{620, 7}, {660, 47}}, Frames{{620, 9000}, {660, 9040}}}) {
    DecodingTimes times;
    for (const auto& [pts, dts] : before) fail_unless_equals_uint64(times.next(pts, dts), dts);
    GstClockTime last = before.back().second;
    for (const auto& [pts, given] : after) {
      const GstClockTime dts = times.next(pts, given);
      fail_unless(dts > last && dts <= pts, "the frame at %d", static_cast<int>(pts));
      fail_unless_equals_uint64(times.next(pts, given), dts);  // Another slice of the frame.
      last = dts;
    }
  }
}

ELEMENT_TEST(a_pool_follows_a_new_rate) {
  SimulatedLink link({channel(steady(1)), channel(steady(3))});
  link.run(5);
  link.pool.link.rate = kLinkRate / 4;
  link.run(9);
  EXPECT_WITHIN(link.share_used(9, 13), 0.93, 1.02);
}

}  // namespace
}  // namespace cllookahead::test
