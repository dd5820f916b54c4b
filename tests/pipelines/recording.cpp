// Files recorded with the encoders are whole and look right, at any rate and through any change.
// $CLLOOKAHEAD_ABUSE_RUNS and $CLLOOKAHEAD_ABUSE_SEED also steer the random runs here.
#include "tests/pipelines/recording.hpp"

#include "tests/pipelines/random_runs.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

ELEMENT_TEST(slow_frame_rates_look_as_good_as_one_a_second) {
  Recording recording{.framerate = "1/1", .frames = 16, .preset = "faster"};
  const double at_one = recording.by_ours().worst();
  fail_unless(at_one > 35, "%.1f dB", at_one);
  for (const char* rate : {"9/10", "1/2", "1/300"}) {
    recording.framerate = rate;
    const double worst = recording.by_ours().worst();
    fail_unless(worst > at_one - 0.5, "%.1f dB at %s, against %.1f", worst, rate, at_one);
  }
  recording.rate = {.bitrate = 10'000};  // A frame's time holds more bits than an int.
  const double worst = recording.by_ours().worst();
  fail_unless(worst > 30, "%.1f dB", worst);
}

ELEMENT_TEST(pauses_at_a_variable_rate_do_no_damage) {
  for (const GstClockTime pause : {1500 * GST_MSECOND, 5 * GST_SECOND, 3600 * GST_SECOND}) {
    for (const Rate rate : {Rate{23}, Rate{-1, 100}}) {
      Recording recording{.framerate = "0/1", .preset = "faster", .rate = rate};
      recording.adjust = spaced_by([](int) { return kFrameDuration; });
      const Recorded steady = recording.by_stock();
      recording.adjust = spaced_by([&](int i) { return i % 15 == 14 ? pause : kFrameDuration; });
      const Recorded ours = recording.by_ours();
      // At a bitrate, the stock encoder dips around a pause too, so there is also a fixed floor.
      EXPECT_TEXT(damage(ours, {steady, recording.by_stock()}), "");
      fail_unless(ours.worst() > 34, "%.1f dB", ours.worst());
    }
  }
}

ELEMENT_TEST(slides_without_durations_get_the_quality_of_their_time_on_screen) {
  Recording slides{.framerate = "0/1", .frames = 16};
  slides.adjust = spaced_by([](int) { return 2 * GST_SECOND; });
  const Recorded timed = Recording{.framerate = "1/2", .frames = 16}.by_ours();
  fail_unless(slides.by_ours().worst() > timed.worst() - 1.5);
}

ELEMENT_TEST(offsets_may_come_and_go_where_nothing_else_gives_blocks_a_qp) {
  for (const auto& [first, then] : {std::pair{"depth=0", "depth=10"}, {"depth=10", "depth=0"}}) {
    const Recorded recorded = Recording{
        .analysis = first,
        .encoder = "option-string=aq-mode=0:bframes=0",
        .changes = {{20, "analysis",
                     then}}}.by_ours();
    fail_unless(recorded.worst() > 25, "%.1f dB", recorded.worst());
  }
}

ELEMENT_TEST(changes_while_recording_keep_the_headers) {
  struct Case {
    Rate rate;
    std::vector<Change> changes;
    const char* warning;
  };
  const Case cases[] = {
      {{23}, {{10, "encoder", "crf=20"}, {25, "analysis", "depth=15"}}, ""},
      {{23}, {{20, "encoder", "crf=-1 bitrate=70"}}, ""},
      {{23}, {{20, "analysis", "bframes=1"}}, ""},
      {{23}, {{20, "analysis", "bframes=0"}, {30, "analysis", "bframes=3"}}, ""},
      {{23}, {{20, "analysis", "depth=0"}}, ""},
      {{23}, {{20, "analysis", "bframes=9"}}, "runs of 3 B-frames"},
      {{23}, {{20, "encoder", "crf=0"}}, codec().is_x264 ? "need new stream headers" : ""},
      {{-1, 100}, {{20, "encoder", "bitrate=5000"}, {30, "analysis", "depth=15"}}, "level-bitrate"},
      {{-1, 100, 0}, {{20, "encoder", "bitrate=5000"}}, "level-bitrate"},
      {{-1, 100, 0}, {{20, "encoder", "crf=20"}, {21, "encoder", "bitrate=0"}}, "is a ceiling"},
  };
  for (const Container& container : containers()) {
    for (const auto& [rate, changes, warning] : cases) {
      g_print("%s: %s\n", container.muxer, changes[0].properties.c_str());
      const Recorded recorded =
          Recording{.frames = 36, .container = container, .rate = rate, .changes = changes}
              .by_ours();
      fail_unless(recorded.worst() > 25, "%.1f dB", recorded.worst());
      if (g_str_equal(container.muxer, kTransportStream.muxer)) continue;
      fail_unless_equals_int(recorded.levels.size(), 1);
      expect_texts(recorded.warnings, warning, *warning == '\0', __FILE__, __LINE__);
      if (*warning != '\0') EXPECT_MENTION(recorded.warnings, " until ");
    }
  }
}

ELEMENT_TEST(a_lowest_qp_above_the_crf_limits_blocks_and_not_the_plans_base) {
  const auto quality_at = [](int crf) {
    const Recorded recorded =
        Recording{.frames = 24, .rate = {crf}, .encoder = "option-string=qpmin=28"}.by_ours();
    return std::reduce(recorded.psnr.begin(), recorded.psnr.end()) / 24;
  };
  fail_unless(quality_at(18) > quality_at(28) + 1);
}

ELEMENT_TEST(a_slice_qp_of_our_own_leaves_the_quality_of_a_crf) {
  if (codec().is_x264) return;  // x264 takes the slice's QP from its first block.
  for (const int crf : {2, 28, 50}) {
    const auto quality = [&](const char* options) {
      const Recorded recorded =
          Recording{.frames = 16, .rate = {crf}, .encoder = options}.by_ours();
      return std::reduce(recorded.psnr.begin(), recorded.psnr.end()) / 16;
    };
    // With a zone, even one that changes nothing, the slice's QP is left to x265.
    const double gap = quality("") - quality("option-string=zones=0,99,b=1");
    fail_unless(std::abs(gap) < 0.7, "%.2f dB at CRF %d", gap, crf);
  }
}

ELEMENT_TEST(a_crf_far_above_its_ceiling_starves_no_frame_and_keeps_the_buffer) {
  const Film shimmering = [](int index, int x, int y) {
    return (15 * texture(0, x + index, y) + texture(2 + 2 * index, x, y)) / 16;
  };
  const Recording recording{.width = 160,
                            .height = 96,
                            .frames = 75,
                            .film = shimmering,
                            .preset = "faster",
                            .rate = {14, 30, 1000},
                            .analysis = "depth=40"};
  const Recorded recorded = recording.by_ours();
  fail_unless(recorded.worst() > 28, "%.1f dB", recorded.worst());
  double fill = 30'000;
  for (const double bits : recorded.bits) {
    fail_unless(bits <= fill, "%.0f bits with %.0f in the buffer", bits, fill);
    fill = std::min(fill - bits + 30'000 / 25.0, 30'000.0);
  }
}

ELEMENT_TEST(a_keyframe_that_takes_half_the_buffer_starves_no_frame_after_it) {
  // Fine detail that stays makes the keyframe dear, and the band that changes needs bits after it.
  const Film film = [](int index, int x, int y) {
    return y < 80 ? texture(0, 8 * x, 8 * y) : texture(1 + index, x, y);
  };
  // x265's text of its settings counts as part of that keyframe.
  const Recorded recorded = Recording{.width = 160,
                                      .height = 96,
                                      .frames = 25,
                                      .film = film,
                                      .rate = {-1, 45, 600},
                                      .encoder = codec().is_x264 ? "" : "option-string=info=1"}
                                .by_ours();
  fail_unless(recorded.bits[0] > 45.0 * 600 / 2);
  fail_unless(recorded.worst() > recorded.psnr[0] - 2, "%.1f dB after %.1f", recorded.worst(),
              recorded.psnr[0]);
}

ELEMENT_TEST(not_even_a_transport_stream_turns_lossless_midway) {
  if (!codec().is_x264) return;  // x265 has no CRF that is lossless.
  const Recorded recorded =
      Recording{.frames = 36,
                .container = kTransportStream,
                .rate = {23},
                .analysis = "depth=10 scenecut=0",
                .changes = {{20, "encoder", "crf=0"}, {25, "analysis", "depth=15"}}}
          .by_ours();
  EXPECT_MENTION(recorded.warnings, "stays lossy until ");
  fail_unless(recorded.mean_bits(30, 35) < 2 * recorded.mean_bits(1, 8));
}

ELEMENT_TEST(a_byte_stream_that_a_parser_packs_keeps_its_headers_too) {
  const Recorded recorded =
      Recording{.before_parser = codec().media + ",stream-format=byte-stream ! queue",
                .rate = {-1, 100},
                .changes = {{20, "encoder", "bitrate=5000"}}}
          .by_ours();
  fail_unless_equals_int(recorded.levels.size(), 1);
}

ELEMENT_TEST(a_higher_bitrate_gets_a_level_that_holds_it) {
  Recording recording{.film = [](int index, int x, int y) { return texture(index, 5 * x, 7 * y); },
                      .container = kTransportStream,
                      .rate = {-1, 50},
                      .analysis = "depth=10 scenecut=0",
                      .changes = {{20, "encoder", "bitrate=8000"}}};
  const Recorded in_band = recording.by_ours();
  EXPECT_TEXT(in_band.warnings, "");
  EXPECT_TEXT(listed(in_band.keyframes), "0 20");
  EXPECT_TEXT(in_band.levels.back(), codec().is_x264 ? "3" : "3.1");

  recording.container = kMp4;
  recording.encoder = "level-bitrate=8000";
  const Recorded with_room = recording.by_ours();
  EXPECT_TEXT(with_room.warnings, "");
  EXPECT_TEXT(listed(with_room.keyframes), "0");
  EXPECT_TEXT(with_room.levels.front(), in_band.levels.back());
  fail_unless(with_room.mean_bits(38, 48) > 5 * with_room.mean_bits(1, 8));
}

ELEMENT_TEST(a_new_start_in_mid_plan_finds_its_quantizer_as_the_first_does) {
  Recording recording{.film = shots(), .container = kTransportStream, .rate = {-1, 30, 0}};
  const double first = recording.by_ours().psnr[0];
  // libx264 takes a new average as it runs, but not a new VBV.
  recording.changes = {{21, "encoder", codec().is_x264 ? "vbv-buf-capacity=5000" : "bitrate=31"}};
  const Recorded restarted = recording.by_ours();
  EXPECT_TEXT(listed(restarted.keyframes), "0 21");
  fail_unless(restarted.psnr[21] > first - 3, "%.1f dB after %.1f", restarted.psnr[21], first);
}

ELEMENT_TEST(each_frame_keeps_its_fields) {
  if (!codec().is_x264) return;  // HEVC has no coding of two fields in a frame.
  constexpr guint kTop = GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF;
  constexpr guint kBottom = GST_VIDEO_BUFFER_FLAG_INTERLACED;
  const std::pair<const char*, std::vector<guint>> cases[] = {
      {"interleaved", {kBottom}},
      {"interleaved", {kTop}},
      {"interleaved,field-order=bottom-field-first", {kBottom}},
      {"mixed", {kBottom}},
      {"mixed", {kTop, kBottom, 0, kBottom, 0, kTop, kTop}},
  };
  for (const auto& [mode, cycle] : cases) {
    const auto flags_of = [&cycle = cycle](size_t index) { return cycle[index % cycle.size()]; };
    const Recorded recorded = Recording{
        .more_caps = std::string(",interlace-mode=") + mode,
        .frames = 20,
        .adjust = [&](int index, GstBuffer* frame) { GST_BUFFER_FLAGS(frame) |= flags_of(index); },
        .changes = {{8, "encoder",
                     "crf=15"}}}.by_ours();
    for (size_t i = 0; i < recorded.flags.size(); ++i) {
      fail_unless((recorded.flags[i] & kTop) == flags_of(i), "%s, frame %zu", mode, i);
    }
    fail_unless(recorded.psnr.back() > recorded.psnr[1] + 2);
  }
}

ELEMENT_TEST(motion_tells_a_field_order_that_nothing_states) {
  if (!codec().is_x264) return;
  for (const int first_line : {0, 1}) {
    const Film film = [first_line](int index, int x, int y) {
      return texture(0, x + 2 * index + (y + first_line) % 2, y);
    };
    const Recording recording{
        .more_caps = ",interlace-mode=interleaved", .frames = 10, .film = film};
    for (const guint flags : recording.by_ours().flags) {
      fail_unless(((flags & GST_VIDEO_BUFFER_FLAG_TFF) != 0) == (first_line == 0));
    }
  }
}

namespace {

Rate random_rate(Dice& dice, double pixels_a_second) {
  const int kbit =
      std::clamp<int>(pixels_a_second * dice.one_of({0.2, 0.6, 3.0}) / 1000, 2, 100'000);
  const int crf = 16 + dice.below(20);
  return dice.one_of<Rate>({{crf}, {-1, kbit}, {-1, kbit, 2000}, {-1, kbit, 0}, {crf, kbit}});
}

/// Returns the mean number of frames a second.
double choose_timing(Recording& recording, Dice& dice) {
  const auto [frames, seconds] = dice.one_of<std::pair<int, int>>({{1, 300},
                                                                   {1, 7},
                                                                   {9, 10},
                                                                   {1, 1},
                                                                   {2, 1},
                                                                   {5, 1},
                                                                   {25, 1},
                                                                   {30000, 1001},
                                                                   {120, 1},
                                                                   {1000, 1},
                                                                   {0, 1},
                                                                   {0, 1},
                                                                   {0, 1}});
  recording.framerate = format_text("%d/%d", frames, seconds);
  if (frames > 0) return static_cast<double>(frames) / seconds;
  const GstClockTime usual = dice.one_of({5, 40, 40, 500}) * GST_MSECOND;
  std::vector<GstClockTime> distances(recording.frames, usual);
  for (GstClockTime& distance : distances) {
    if (dice.below(6) == 0) distance = dice.one_of({2, 20, 100, 1400, 5000}) * GST_MSECOND;
  }
  recording.adjust = spaced_by([distances](int index) { return distances[index]; });
  return static_cast<double>(GST_SECOND) / usual;
}

}  // namespace

ELEMENT_TEST(random_recordings_are_as_good_as_the_stock_encoders) {
  const int first = from_environment("CLLOOKAHEAD_ABUSE_SEED", 1);
  std::string failures;
  for (int seed = first; seed < first + from_environment("CLLOOKAHEAD_ABUSE_RUNS", 24); ++seed) {
    Dice dice(seed);
    Recording recording{.width = 64 + 2 * dice.below(50), .height = 64 + 4 * dice.below(12)};
    const double rate = choose_timing(recording, dice);
    const double pixels_a_second = rate * recording.width * recording.height;
    if (codec().is_x264) {
      recording.more_caps =
          dice.one_of({"", "", "", ",interlace-mode=interleaved", ",interlace-mode=mixed"});
    }
    recording.container = containers()[dice.below(containers().size())];
    recording.preset = dice.one_of({"superfast", "veryfast", "faster", "medium"});
    recording.analysis =
        dice.one_of({"depth=0", "depth=10", "depth=30 bframes=8", "depth=20 bframes=0"});
    std::vector rates{recording.rate = random_rate(dice, pixels_a_second)};
    std::string story = format_text(
        "seed %d: %dx%d at %s%s, %s, %s, %s, %s", seed, recording.width, recording.height,
        recording.framerate.c_str(), recording.more_caps.c_str(), recording.container.muxer,
        recording.preset.c_str(), recording.analysis.c_str(), recording.rate.for_ours().c_str());
    for (int frame = 5 + dice.below(60); frame < recording.frames; frame += 1 + dice.below(40)) {
      if (dice.below(2) == 0) {
        rates.push_back(random_rate(dice, pixels_a_second));
        recording.changes.push_back({frame, "encoder", rates.back().for_ours()});
      } else {
        recording.changes.push_back(
            {frame, "analysis",
             dice.one_of({"bframes=0", "bframes=7", "depth=4", "b-pyramid=false"})});
      }
      story += format_text("; at %d %s", frame, recording.changes.back().properties.c_str());
    }
    g_print("%s\n", story.c_str());

    std::vector<Recorded> stock;
    stock.reserve(rates.size());
    for (const Rate& each : rates) stock.push_back(recording.by_stock(each));
    const std::string found = damage(recording.by_ours(), stock);
    if (found.empty()) continue;
    g_print("  %s\n", found.c_str());
    failures += format_text("seed %d: %s; ", seed, found.c_str());
  }
  EXPECT_TEXT(failures, "");
}
