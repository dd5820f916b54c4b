// RateControl before a simulated codec, which has no guard of its own.
#include <cmath>

#include "engine/plan/rate_control.hpp"
#include "tests/elements/support.hpp"

namespace cllookahead::test {
namespace {

constexpr unsigned kSimulatedDepths[] = {0, 40};

/// Codes frames of like blocks at 25 a second. They take `error` times the bits that the rate model
/// predicts, give or take a twentieth.
class Simulation {
 public:
  struct Frame {
    double level;
    double bits;
    double fill;  ///< The share of the buffer just before it.
  };

  explicit Simulation(unsigned depth, unsigned key_int_max = 0)
      : limits_{.bframes = depth > 0 ? 1U : 0,
                .depth = depth,
                .key_int_max = key_int_max,
                .propagation_strength = 2} {}

  /// In kbit/s, as the model predicts a P-frame. Rates are set from it, so that any model will do.
  int rate_at(double level) {
    const auto load = LoadMeter(encoding_).next(plan_for(2), kFrameDuration);
    return static_cast<int>(predict_bits(load.value_or(FrameLoad{}), kSize, level) * 25 / 1000);
  }

  /// Fails the test if the buffer runs empty.
  void run(size_t count, Rates rates, double crf = 0) {
    if (frames.empty()) fill_ = kFirstFill * 1000 * rates.buffer;
    fill_ = std::min(fill_, 1000.0 * rates.buffer);
    for (const size_t end = frames.size() + count; frames.size() < end;) {
      const size_t first = frames.size();
      std::vector<std::optional<FramePlan>> plans{plan_for(first)};
      if (is_b(type_of(first))) plans.emplace_back(plan_for(first + 1));
      std::vector<RateControl::Frame> run;
      run.reserve(plans.size());
      for (size_t i = 0; i < plans.size(); ++i) {
        run.push_back({plans[i], type_of(first + i), kFrameDuration});
      }
      const std::vector<double> levels = control_.next(run, rates, crf);
      for (size_t i = 0; i < plans.size(); ++i) {
        const FrameLoad load = meter_.next(plans[i], kFrameDuration).value_or(FrameLoad{});
        const double chance = 1 + 0.05 * std::sin(static_cast<double>((first + i) * (first + i)));
        frames.push_back({levels[i], error * chance * predict_bits(load, kSize, levels[i]), 0});
      }
      for (size_t number = frames.size(); number-- > first;) send(number, rates);
    }
  }

  /// In kbit/s.
  [[nodiscard]] double rate(size_t first, size_t end) const {
    double bits = 0;
    for (size_t number = first; number < end; ++number) bits += frames[number].bits;
    return bits * 25 / 1000 / static_cast<double>(end - first);
  }

  double error = 1;
  size_t length = SIZE_MAX;  ///< Of the stream, where the window ends.
  /// Of a block in a frame that is not intra.
  std::function<int(size_t number)> cost = [](size_t) { return 200; };
  std::vector<Frame> frames;

 private:
  static constexpr Size kSize{640, 368};
  static constexpr int kColumns = 40;
  static constexpr int kRows = 23;
  static constexpr size_t kBlocks = size_t{kColumns} * kRows;
  static constexpr int kIntraCost = 800;
  static constexpr double kFirstFill = 0.9;

  /// What a plan borrows.
  struct Arrays {
    std::vector<uint16_t> costs;
    std::vector<FrameType> coming_types;
    std::vector<uint64_t> coming_costs;
  };

  [[nodiscard]] FrameType type_of(size_t number) const {
    const size_t interval = limits_.key_int_max > 0 ? limits_.key_int_max : SIZE_MAX;
    const size_t place = number % interval;
    if (place == 0) return FrameType::kIdr;
    const bool is_between = limits_.bframes > 0 && place % 2 == 1 && place + 1 < interval;
    return is_between ? FrameType::kB : FrameType::kP;
  }

  [[nodiscard]] int planned_cost(size_t number) const {
    return is_intra(type_of(number)) ? kIntraCost : cost(number);
  }

  FramePlan plan_for(size_t number) {
    Arrays& arrays = arrays_[number % arrays_.size()] = {};
    arrays.costs.assign(kBlocks, planned_cost(number));
    for (size_t later = number + 1; later <= number + limits_.depth && later < length; ++later) {
      arrays.coming_types.push_back(type_of(later));
      arrays.coming_costs.push_back(kBlocks * planned_cost(later));
    }
    return {.number = number,
            .type = type_of(number),
            .intra_cost = kBlocks * kIntraCost,
            .prev_cost = kBlocks * (number > 0 ? cost(number) : kIntraCost),
            .cost = kBlocks * planned_cost(number),
            .coming_types = arrays.coming_types,
            .coming_costs = arrays.coming_costs,
            .limits = limits_,
            .blocks = BlockPlan{.size = kSize,
                                .columns = kColumns,
                                .rows = kRows,
                                .visible_size = kSize,
                                .motion = motion_.data(),
                                .forward_motion = motion_.data(),
                                .intra_costs = intra_costs_.data(),
                                .inter_costs = arrays.costs.data(),
                                .aq_offsets = zeros_.data(),
                                .propagation_offsets = zeros_.data()}};
  }

  void send(size_t number, Rates rates) {
    Frame& frame = frames[number];
    control_.learn({frame.bits, frame.bits, 0});
    if (!rates.has_vbv()) return;
    frame.fill = fill_ / 1000 / rates.buffer;
    fail_unless(frame.bits <= fill_, "depth %u, error %g: frame %zu takes %.0f bits of %.0f",
                limits_.depth, error, number, frame.bits, fill_);
    fill_ = std::min(fill_ - frame.bits + 1000.0 * rates.peak / 25, 1000.0 * rates.buffer);
  }

  PlanLimits limits_;
  /// Its tuning is all zero.
  cllookahead::Encoding encoding_{Preset::kMedium, OffsetRules{}, limits_.bframes > 0};
  RateControl control_{encoding_, kSize, {kFirstFill}};
  LoadMeter meter_{encoding_};
  std::array<Arrays, 2> arrays_;
  std::vector<Vector> motion_ = std::vector<Vector>(kBlocks);
  std::vector<uint16_t> intra_costs_ = std::vector<uint16_t>(kBlocks, kIntraCost);
  std::vector<float> zeros_ = std::vector<float>(kBlocks);
  double fill_ = 0;
};

Rates buffered(int bitrate) { return {bitrate, bitrate, bitrate * 6 / 10}; }

void expect_rate(double rate, int wanted, double share, int line = __builtin_LINE()) {
  fail_unless(std::abs(rate / wanted - 1) <= share, "line %d: %.0f kbit/s for %d", line, rate,
              wanted);
}

ELEMENT_TEST(the_rate_is_kept_however_wrong_the_model_is) {
  for (const unsigned depth : kSimulatedDepths) {
    for (const double error : {0.4, 1.0, 2.5}) {
      Simulation codec(depth, 100);
      codec.error = error;
      const int bitrate = codec.rate_at(28);
      codec.run(400, {bitrate});
      expect_rate(codec.rate(0, 400), bitrate, 0.1);
      fail_unless(codec.rate(0, 400) < 1.03 * bitrate);
    }
  }
}

ELEMENT_TEST(a_burst_gets_the_whole_rate_and_never_empties_the_buffer) {
  for (const unsigned depth : kSimulatedDepths) {
    Simulation codec(depth, 70);
    codec.cost = [](size_t number) { return number / 45 % 2 == 0 ? 200 : 400; };
    const int bitrate = codec.rate_at(28);
    codec.run(400, buffered(bitrate));
    // It may take the buffer on top.
    const double rate = codec.rate(135, 180);
    fail_unless(rate > 0.8 * bitrate, "depth %u: %.0f kbit/s for %d", depth, rate, bitrate);
  }
}

ELEMENT_TEST(a_keyframe_finds_the_buffer_fuller_than_usual) {
  for (const unsigned depth : kSimulatedDepths) {
    Simulation codec(depth, 100);
    codec.cost = [](size_t) { return 160; };
    codec.run(302, buffered(codec.rate_at(28)));
    for (const size_t keyframe : {200, 300}) {
      const double fill = codec.frames[keyframe].fill;
      const double usual = codec.frames[keyframe - 50].fill;
      fail_unless(fill > 0.85 && fill >= usual, "depth %u: %.2f after %.2f", depth, fill, usual);
    }
  }
}

ELEMENT_TEST(only_a_stream_below_its_rate_spends_its_buffer_at_the_end) {
  constexpr size_t kLength = 151;
  for (const bool starts_still : {true, false}) {
    Simulation ending(40);
    Simulation endless(40);
    ending.length = kLength;
    const int bitrate = ending.rate_at(28);
    for (Simulation* codec : {&ending, &endless}) {
      codec->cost = [=](size_t number) { return starts_still && number < 75 ? 0 : 200; };
      codec->run(kLength, buffered(bitrate));
    }
    const double gain = ending.rate(kLength - 40, kLength) / endless.rate(kLength - 40, kLength);
    fail_unless(starts_still ? gain > 1.03 : gain < 1, "the end takes %.2f times the bits", gain);
    fail_unless(ending.rate(0, kLength) < 1.01 * bitrate);
  }
}

ELEMENT_TEST(a_new_rate_is_followed_at_once) {
  for (const unsigned depth : kSimulatedDepths) {
    for (const bool has_buffer : {false, true}) {
      Simulation codec(depth);
      const int high = codec.rate_at(22);
      for (const int bitrate : {high, high / 4, high}) {
        const size_t first = codec.frames.size();
        codec.run(100, has_buffer ? buffered(bitrate) : Rates{bitrate});
        // After a rise, the first bits go to the larger buffer.
        const size_t settled = first + (bitrate == high ? 8 : 0);
        if (first > 0) expect_rate(codec.rate(settled, settled + 6), bitrate, 0.4);
        expect_rate(codec.rate(first + 50, first + 100), bitrate, 0.15);
      }
    }
  }
}

ELEMENT_TEST(a_ceiling_changes_the_crf_only_where_it_binds) {
  for (const unsigned depth : kSimulatedDepths) {
    Simulation ample(depth, 50);
    const int rate = ample.rate_at(28);
    ample.run(120, {0, 8 * rate, 8 * rate}, 28);
    for (const Simulation::Frame& frame : ample.frames) {
      fail_unless(frame.level == 28, "depth %u: %g", depth, frame.level);
    }

    Simulation tight(depth, 50);
    tight.run(250, {0, rate / 3, rate / 3}, 28);
    for (const Simulation::Frame& frame : tight.frames) fail_unless(frame.level >= 28);
    expect_rate(tight.rate(50, 250), rate / 3, 0.1);
  }
}

}  // namespace
}  // namespace cllookahead::test
