// The rate model, on made-up metas. How near it comes to real encodes is a benchmark's question.
#include "engine/plan/rate_model.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "engine/plan/forecast.hpp"
#include "gst/lib/meta/gstclratemodel.h"
#include "gst/lib/meta/plan_view.hpp"
#include "tests/elements/support.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr Size kModelSize{320, 180};

void expect_near(double value, double wanted, double tolerance = 1e-9,
                 int line = __builtin_LINE()) {
  ck_assert_msg(std::abs(value - wanted) <= tolerance, "line %d: %g is not %g", line, value,
                wanted);
}

BufferPtr even_frame(FrameType type, int cost, Size size = kModelSize, float offset = 0) {
  constexpr int kIntraCost = 800;
  SampleMetas metas(size.width, size.height);
  std::ranges::fill(metas.intra_costs, is_intra(type) ? cost : kIntraCost);
  std::ranges::fill(metas.inter_costs, cost);
  std::ranges::fill(metas.propagation_offsets, offset);
  metas.frame.frame_type = public_type(type);
  metas.frame.cost = metas.frame.prev_cost = cost * metas.inter_costs.size();
  metas.frame.bframes = 3;
  metas.frame.depth = 60;
  metas.frame.propagation_strength = 2;
  BufferPtr buffer(gst_buffer_new());
  metas.attach_to(buffer.get());
  return buffer;
}

FrameLoad load_of(const BufferPtr& buffer, Preset preset = Preset::kMedium) {
  const auto load =
      LoadMeter(Encoding::clx264enc(preset)).next(plan_of(buffer.get()), kFrameDuration);
  ck_assert(load.has_value());
  return load.value_or(FrameLoad{});
}

}  // namespace

ELEMENT_TEST(bits_fall_and_errors_rise_with_the_crf_at_every_preset_and_cost) {
  for (int preset = 1; preset <= 10; ++preset) {
    for (const FrameType type : {FrameType::kIdr, FrameType::kB}) {
      for (const int cost : {0, 300, 65535}) {
        const FrameLoad load = load_of(even_frame(type, cost), static_cast<Preset>(preset));
        for (int crf = 0; crf < 51; crf += 3) {
          const double bits = predict_bits(load, kModelSize, crf + 3);
          ck_assert(bits > 0 && bits <= predict_bits(load, kModelSize, crf));
          const double error = predict_error(load, kModelSize, crf).coded;
          ck_assert(error > 0 && error <= predict_error(load, kModelSize, crf + 3).coded);
        }
      }
    }
  }
}

ELEMENT_TEST(the_finest_steps_cost_a_bit_for_most_samples_and_end_at_qp_0) {
  const auto bits_a_pixel = [](float offset, double crf) {
    const BufferPtr buffer = even_frame(FrameType::kIdr, 800, kModelSize, offset);
    return predict_bits(load_of(buffer), kModelSize, crf) / kModelSize.width / kModelSize.height;
  };
  expect_near(bits_a_pixel(0, 0) - bits_a_pixel(0, 6), 1.25, 0.5);
  expect_near(bits_a_pixel(-30, 0), bits_a_pixel(-30, 3), 1e-4);
}

ELEMENT_TEST(colour_adds_bits_that_fall_with_the_crf) {
  for (const FrameType type : {FrameType::kIdr, FrameType::kP, FrameType::kB}) {
    const FrameLoad load = load_of(even_frame(type, 0));
    for (const ColourLoad colour : {ColourLoad{10, 10, 14, 1.4}, ColourLoad{2, 8, 0.5, 0.06}}) {
      double before = INFINITY;
      for (int crf = 0; crf <= 30; crf += 3) {
        const double bits = predict_bits(load, kModelSize, crf, colour);
        ck_assert(bits > predict_bits(load, kModelSize, crf) && bits <= before);
        before = bits;
      }
    }
  }
}

ELEMENT_TEST(the_c_library_reads_colour_once_it_has_caps) {
  const auto bits_with = [](const char* format, bool has_pixels) {
    g_autoptr(GstClRateModel) model = gst_cl_rate_model_new(nullptr);
    const CapsPtr caps(gst_caps_from_string(video_caps(320, 180, format).c_str()));
    ck_assert(!gst_cl_rate_model_set_caps(model, CapsPtr(gst_caps_new_any()).get()));
    ck_assert(gst_cl_rate_model_set_caps(model, caps.get()));
    const BufferPtr buffer = even_frame(FrameType::kIdr, 10);
    if (has_pixels) {
      // A flat plane, and then noise.
      constexpr size_t kLuma = size_t{320} * 180;
      std::vector<guint8> samples(2 * kLuma, 128);
      std::generate(samples.begin() + kLuma, samples.end(), std::minstd_rand());
      gst_buffer_append_memory(buffer.get(), gst_allocator_alloc(nullptr, samples.size(), nullptr));
      gst_buffer_fill(buffer.get(), 0, samples.data(), samples.size());
    }
    g_autoptr(GstClRateFrame) frame = gst_cl_rate_model_add_frame(model, buffer.get());
    GstClRatePrediction prediction;
    gst_cl_rate_model_predict(model, frame, 0, 0, 23, &prediction);
    return prediction.bits;
  };
  const double plain = predict_bits(load_of(even_frame(FrameType::kIdr, 10)), kModelSize, 23);
  ck_assert(bits_with("I420", true) > 5 * plain);
  expect_near(bits_with("I420", false), plain);
  expect_near(bits_with("RGB16", true), plain);
}

ELEMENT_TEST(a_smaller_picture_takes_fewer_bits_and_loses_detail) {
  const FrameLoad load = load_of(even_frame(FrameType::kIdr, 800));
  const double share = predict_bits(load, {160, 90}, 23) / predict_bits(load, kModelSize, 23);
  ck_assert(share > 0.2 && share < 0.6);
  const LumaError whole = predict_error(load, kModelSize, 23);
  const LumaError half = predict_error(load, {160, 90}, 23);
  expect_near(whole.shown, whole.coded);
  ck_assert(half.shown > half.coded && half.shown > whole.shown);
}

ELEMENT_TEST(a_sampled_picture_is_predicted_as_a_small_one_is) {
  const auto bits_a_pixel = [](Size size) {
    const FrameLoad load = load_of(even_frame(FrameType::kIdr, 800, size, -4));
    return predict_bits(load, size, 23) / size.width / size.height;
  };
  expect_near(bits_a_pixel({3840, 2160}) / bits_a_pixel({321, 179}), 1, 0.01);
}

ELEMENT_TEST(a_curve_follows_the_formula_and_can_be_added_and_inverted) {
  const FrameLoad load = load_of(even_frame(FrameType::kIdr, 2000));
  RateCurve curve;
  expect_near(curve.at(23), 0);
  curve.add(RateCurve::bits_of(load, kModelSize));
  curve.add(RateCurve::bits_of(load, kModelSize), 2);
  for (const double crf : {3.0, 17.5, 23.0, 41.0}) {
    expect_near(curve.at(crf) / predict_steered_bits(load, kModelSize, crf), 3, 0.2);
    expect_near(curve.crf_for(curve.at(crf)), crf, 1e-6);
  }
  expect_near(curve.crf_for(0), 51);
  expect_near(curve.crf_for(1e12), 0);
}

/// The bits at CRF 23 that are foreseen for P-frames of each block cost in `coming`, after 20 like
/// `seen`.
std::vector<double> foreseen_bits(const BufferPtr& seen, std::initializer_list<int> coming) {
  FramePlan plan = plan_of(seen.get()).value_or(FramePlan{});
  const std::vector<FrameType> types(coming.size(), FrameType::kP);
  std::vector<uint64_t> costs;
  for (const int cost : coming) costs.push_back(uint64_t{20} * 12 * cost);
  plan.coming_types = types;
  plan.coming_costs = costs;
  Forecast forecast(Encoding::clx264enc(Preset::kMedium));
  for (int i = 0; i < 20; ++i) forecast.add(plan, kModelSize, kFrameDuration);
  std::vector<double> bits;
  for (const Demand& frame : forecast.demands(plan, 0.04)) bits.push_back(frame.bits.at(23));
  return bits;
}

ELEMENT_TEST(a_foreseen_frame_is_like_the_one_that_comes) {
  const auto model_bits = [](int cost) {
    const BufferPtr frame = even_frame(FrameType::kP, cost);
    LoadMeter meter(Encoding::clx264enc(Preset::kMedium));
    meter.next(plan_of(frame.get()), kFrameDuration);
    return predict_bits(meter.next(plan_of(frame.get()), kFrameDuration).value_or(FrameLoad{}),
                        kModelSize, 23);
  };
  const std::vector<double> bits = foreseen_bits(even_frame(FrameType::kP, 200), {200, 500});
  ck_assert_uint_eq(bits.size(), 2);
  expect_near(bits[0] / model_bits(200), 1, 0.05);
  ck_assert(bits[1] > 1.5 * bits[0]);
}

ELEMENT_TEST(a_shot_after_black_is_foreseen_as_ordinary_footage) {
  const double after_black = foreseen_bits(even_frame(FrameType::kP, 0), {90}).at(0);
  expect_near(after_black / Demand::typical(320 * 180, 0.04).bits.at(23), 1, 0.5);
}

ELEMENT_TEST(the_correction_learns_each_type_and_follows_a_change) {
  RateCorrection correction;
  expect_near(correction.factor(FrameType::kP), 1);
  for (const double factor : {3.0, 0.5}) {
    for (int i = 0; i < 100; ++i) {
      correction.learn(FrameType::kP, 4000, 4000 * factor);
      correction.learn(FrameType::kB, 2000, 2000 * factor / 2);
    }
    expect_near(correction.factor(FrameType::kP) / factor, 1, 0.1);
    expect_near(correction.factor(FrameType::kBRef) / factor, 0.5, 0.1);
  }
}

ELEMENT_TEST(the_c_library_predicts_and_corrects) {
  ck_assert(gst_cl_rate_model_new("abacus") == nullptr);
  g_autoptr(GstClRateModel) model = gst_cl_rate_model_new("Veryfast");
  ck_assert(gst_cl_rate_model_add_frame(model, BufferPtr(gst_buffer_new()).get()) == nullptr);
  const BufferPtr buffer = even_frame(FrameType::kIdr, 800);
  g_autoptr(GstClRateFrame) frame = gst_cl_rate_model_add_frame(model, buffer.get());

  GstClRatePrediction prediction;
  gst_cl_rate_model_predict(model, frame, 0, 0, 23, &prediction);
  expect_near(prediction.bits, predict_bits(load_of(buffer, Preset::kVeryfast), kModelSize, 23));
  ck_assert(prediction.psnr > 25 && prediction.psnr < 50);
  gst_cl_rate_model_correct(model, frame, 160, 90, 23, 12345);
  gst_cl_rate_model_predict(model, frame, 160, 90, 23, &prediction);
  expect_near(prediction.bits, 12345, 1);
  ck_assert(prediction.psnr < prediction.coded_psnr);
}

ELEMENT_TEST(the_analysis_measures_detail_that_half_resolution_hides) {
  for (const char* format : {"I420", "YUY2", "P010_10LE"}) {
    for (const int width : {2, 9, 100}) {
      const std::string caps = video_caps(width, 50, format);
      const HarnessPtr harness = make_harness("cllookahead backend=cpu depth=0", caps);
      const auto stripes = [](int x, int /*y*/) { return 100 + 10 * (x % 2); };
      const BufferPtr buffer(
          gst_harness_push_and_pull(harness.get(), make_frame(caps, 0, stripes).release()));
      GstClLookaheadFrameInfo plan;
      ck_assert(gst_buffer_get_cl_lookahead_frame_info(buffer.get(), &plan));
      // Second differences of 20 across, and of 0 down.
      expect_near(plan.detail, width > 2 ? 10 : 0);
      expect_near(plan.detail_energy, width > 2 ? 200 : 0);
    }
  }
}

ELEMENT_TEST(fine_detail_costs_bits_and_is_lost_in_scaling) {
  const BufferPtr buffer = even_frame(FrameType::kIdr, 800);
  gst_buffer_set_cl_lookahead_detail(buffer.get(), 3, 40);
  const FrameLoad soft = load_of(buffer);
  gst_buffer_set_cl_lookahead_detail(buffer.get(), 9, 360);
  const FrameLoad grainy = load_of(buffer);
  ck_assert(predict_bits(grainy, kModelSize, 18) > 1.3 * predict_bits(soft, kModelSize, 18));
  ck_assert(predict_error(grainy, {160, 90}, 18).shown >
            2 * predict_error(soft, {160, 90}, 18).shown);
}
