// Seeded random pipelines, each with a stock encoder and then with the bin in its place. Wherever
// the stock element ends well, the bin must do as well. Elsewhere it may refuse, but not crash or
// hang.
//
// $CLLOOKAHEAD_BESIDE_RUNS sets the number of runs, and $CLLOOKAHEAD_BESIDE_SEED the first seed.
// A single run prints both outcomes; more than a few hundred need $CK_TIMEOUT_MULTIPLIER.
// $CLLOOKAHEAD_BESIDE_ITSELF=1 holds the stock element against itself, which shows whether a
// failure comes from chance.
#include <csignal>
#include <map>
#include <optional>

#include "tests/elements/tested_codec.hpp"
#include "tests/pipelines/beside_stock_run.hpp"
#include "tests/pipelines/random_runs.hpp"

namespace cllookahead::test {
namespace {

using Picture = TrialOutcome::Picture;

/// What went wrong, by kind.
using Faults = std::map<std::string, std::string>;

/// Containers count in milliseconds, and a lateness is the difference of two rounded times.
bool is_on_time(const Picture& picture) {
  return picture.lateness >= -2 * GST_MSECOND && picture.lateness <= 2 * GST_MSECOND;
}

/// A worse picture may as well have been paired with its neighbour.
bool is_recognizable(const Picture& picture) { return picture.psnr > 30; }

/// Frames that the stock element coded well, and a muxer or the decoder then lost.
int lost_downstream(const TrialOutcome& stock) { return std::max(stock.coded - stock.decoded, 0); }

bool shows(const TrialOutcome& outcome, int source) {
  return std::ranges::count(outcome.shown(), source, &Picture::source) > 0;
}

/// A plan moves bits between frames, so a picture is held against the stock element's worst nearby.
/// Where the bits do not suffice for that element either, it is chance which frames go short.
std::optional<double> worst_near(const Picture& picture, const TrialOutcome& stock) {
  constexpr int kReach = 4;
  std::optional<double> worst;
  for (const Picture& peer : stock.shown()) {
    if (std::abs(peer.source - picture.source) <= kReach || !is_recognizable(peer))
      worst = std::min(worst.value_or(peer.psnr), peer.psnr);
  }
  return worst;
}

bool is_damaged(const Picture& picture, const TrialOutcome& stock) {
  constexpr double kUndamagedDb = 32;
  constexpr double kMarginDb = 8;
  return picture.psnr < std::min(worst_near(picture, stock).value_or(0) - kMarginDb, kUndamagedDb);
}

void compare_pictures(const Trial& trial, const TrialOutcome& ours, const TrialOutcome& stock,
                      Faults& faults) {
  std::vector<Picture> damaged;
  std::ranges::copy_if(ours.shown(), std::back_inserter(damaged), [&](const Picture& picture) {
    // A pass keeps its first size, where the stock element starts again and spoils its statistics.
    if (trial.is_pass() && picture.psnr == 0 && trial.stretches.size() > 1) return false;
    return is_damaged(picture, stock) &&
           (lost_downstream(stock) == 0 || shows(stock, picture.source));
  });
  // The stock elements ignore some new bitrates, and the bin also gives one to the frames it holds.
  for (const Intervention& change : trial.interventions) {
    if (change.bitrate == 0 || damaged.empty()) continue;
    const TrialOutcome steady = run_trial(trial.at_steady_bitrate(change.bitrate), false);
    std::erase_if(damaged, [&](const Picture& picture) {
      return picture.source >= change.frame - ours.most_held() && worst_near(picture, steady) &&
             !is_damaged(picture, steady);
    });
  }
  if (damaged.empty()) return;
  faults["picture"] = format_text("frame %d has %.1f dB, against %.1f", damaged[0].source,
                                  damaged[0].psnr, worst_near(damaged[0], stock).value_or(0));
}

/// libx265 pads the corners of such a picture wrongly, so in either line some blocks decode amiss.
bool has_one_column_of_units(const Trial& trial) {
  return !codec().is_x264 && std::ranges::any_of(trial.stretches, [](const Stretch& stretch) {
    return stretch.width == 16 || stretch.width == 32;
  });
}

void compare_frames(const Trial& trial, const TrialOutcome& ours, const TrialOutcome& stock,
                    Faults& faults) {
  // Where the decoder complains of the stock element's stream, what it conceals is no frame.
  const int least = stock.decoder_error[0] == '\0'
                        ? stock.decoded
                        : std::ranges::count_if(stock.shown(), is_recognizable);
  if (ours.decoded < least || ours.decoded > std::max(stock.decoded, stock.entered)) {
    faults.emplace("frames", format_text("%d of %d frames decode, against %d", ours.decoded,
                                         stock.entered, stock.decoded));
    return;
  }
  const auto shown = ours.shown();
  for (const Picture& peer : stock.shown()) {
    if (is_recognizable(peer) && !shows(ours, peer.source)) {
      faults.emplace("frames", format_text("frame %d is lost", peer.source));
    }
  }
  if (!has_one_column_of_units(trial)) compare_pictures(trial, ours, stock, faults);

  const auto late = std::ranges::find_if(shown, [&](const Picture& picture) {
    return !is_on_time(picture) && (ours.decoded == ours.entered || is_recognizable(picture));
  });
  if (late != shown.end() && !stock.shown().empty() &&
      std::ranges::all_of(stock.shown(), is_on_time)) {
    faults.emplace("times", format_text("decoded frame %d is %.1f ms late", late->source,
                                        static_cast<double>(late->lateness) / GST_MSECOND));
  }
}

/// New caps may have drained the stock element, which shows its delay again only once it is full.
bool is_refilling(const Trial& trial, const TrialOutcome& stock, int frame) {
  int change = 0;
  for (const Stretch& stretch : trial.stretches) {
    change += stretch.frames;
    if (change > frame) break;
    // The frames that x265enc drops at a new bitrate seem to be held for ever.
    const int surplus = stock.held[frame] - (frame - change);
    if (surplus >= 0 && surplus <= stock.entered - stock.coded) return true;
  }
  return false;
}

void compare_delay(const Trial& trial, const TrialOutcome& ours, const TrialOutcome& stock,
                   Faults& faults) {
  for (int frame = 0; frame < stock.entered; ++frame) {
    if (ours.held[frame] > stock.most_held() && !is_refilling(trial, stock, frame)) {
      faults["delay"] = format_text("holds %d frames at frame %d, against %d", ours.held[frame],
                                    frame, stock.most_held());
    }
  }
}

/// After an error the pipeline stops while mp4mux's own thread finishes the file, which then may
/// copy caps that are gone. That happens by chance behind the stock element too.
bool is_race_in_mp4mux(const Trial& trial, const TrialOutcome& ours, const TrialOutcome& stock) {
  return ours.error[0] != '\0' && stock.error[0] != '\0' &&
         trial.description().find("mp4mux") != std::string::npos &&
         g_str_has_prefix(ours.critical.data(), "gst_mini_object_copy: ");
}

Faults faults_of(const Trial& trial, const TrialOutcome& ours, const TrialOutcome& stock) {
  if (ours.signal == SIGALRM) return {{"hang", "it does not end"}};
  if (ours.signal != 0) return {{"crash", g_strsignal(ours.signal)}};
  if (!ours.finished) return {{"crash", "the process exits"}};
  // Only the very same critical is the fault of an element that both lines have.
  if (ours.critical[0] != '\0' && ours.critical != stock.critical &&
      !is_race_in_mp4mux(trial, ours, stock))
    return {{"critical", ours.critical.data()}};
  if (!stock.ended_well()) return {};
  if (!ours.ended_well()) return {{"error", ours.error.data()}};

  Faults faults;
  const auto complain = [&](const char* kind, TrialOutcome::Text TrialOutcome::*text) {
    if ((ours.*text)[0] != '\0' && (stock.*text)[0] == '\0') faults[kind] = (ours.*text).data();
  };
  complain("playback", &TrialOutcome::playback_error);
  complain("decoder", &TrialOutcome::decoder_error);
  if (ours.corrupt > stock.corrupt + lost_downstream(stock))
    faults["corrupt"] = format_text("%d frames, against %d", ours.corrupt, stock.corrupt);
  if (!trial.source.is_file()) compare_delay(trial, ours, stock, faults);
  if (stock.times_kept && !ours.times_kept)
    faults["times"] = "the coded frames do not have the times of the raw ones";
  if (stock.dts_in_order && !ours.dts_in_order)
    faults["dts"] = "one is missing, goes back or is after its PTS";
  // What a decoder conceals in two streams that a muxer has damaged is a matter of chance.
  if (ours.decoder_error[0] == '\0' || stock.decoder_error[0] == '\0')
    compare_frames(trial, ours, stock, faults);
  return faults;
}

/// Whether a muxer with a thread of its own refuses new caps can depend on how far it has come.
bool stock_fails_by_chance(const Trial& trial) {
  constexpr int kTries = 10;
  for (int i = 0; i < kTries; ++i) {
    if (!run_trial(trial, false).ended_well()) return true;
  }
  return false;
}

}  // namespace

ELEMENT_TEST(the_bin_works_wherever_the_stock_element_does) {
  const int first = from_environment("CLLOOKAHEAD_BESIDE_SEED", 1);
  const int runs = from_environment("CLLOOKAHEAD_BESIDE_RUNS", codec().is_x264 ? 200 : 120);
  const bool with_bin = from_environment("CLLOOKAHEAD_BESIDE_ITSELF", 0) == 0;
  load_trial_elements();

  int counted = 0;
  int whole = 0;
  int unplayable = 0;
  int analysed = 0;
  int failed = 0;
  std::map<std::string, std::vector<int>> seeds_by_kind;
  for (int seed = first; seed < first + runs; ++seed) {
    const Trial trial(seed);
    const TrialOutcome stock = run_trial(trial, false);
    if (runs == 1) g_print("%sstock: %s", trial.description().c_str(), stock.summary().c_str());
    const TrialOutcome ours = run_trial(trial, with_bin);
    if (runs == 1) g_print("ours: %s", ours.summary().c_str());
    counted += stock.ended_well();
    whole += stock.decoded == trial.frames();
    unplayable += stock.coded > 0 && stock.decoded == 0;
    analysed += stock.ended_well() && ours.planned && trial.analysis.empty();

    Faults faults = faults_of(trial, ours, stock);
    if (faults.contains("error") && stock_fails_by_chance(trial)) faults.clear();
    // On a busy machine, a race in libx265's lookahead now and then holds a frame back.
    if (faults.contains("delay") && !codec().is_x264 &&
        !faults_of(trial, run_trial(trial, with_bin), stock).contains("delay"))
      faults.erase("delay");
    for (const auto& [kind, details] : faults) {
      g_print("seed %d, %s: %s\n", seed, kind.c_str(), details.c_str());
      seeds_by_kind[kind].push_back(seed);
    }
    if (faults.empty()) continue;
    if (runs > 1) g_print("%s", trial.description().c_str());
    ++failed;
  }

  g_print(
      "%d runs; %s ended well in %d, with every frame in %d; the bin analysed in %d; %d failed\n",
      runs, codec().stock.c_str(), counted, whole, analysed, failed);
  for (const auto& [kind, seeds] : seeds_by_kind)
    g_print("%s: %zu, at seeds %s\n", kind.c_str(), seeds.size(), listed(seeds).c_str());
  fail_unless(failed == 0, "%d runs failed", failed);

  // The test must not pass for want of anything to compare.
  fail_unless(counted > 0, "the stock element ended well in no run");
  if (runs < 100) return;
  fail_unless(whole >= runs / 3, "too few runs of the stock element decode");
  fail_unless(unplayable <= runs / 25, "%d recordings of the stock element do not play",
              unplayable);
  fail_unless(!with_bin || analysed >= runs / 8, "too few runs use the bin's analysis");
}

}  // namespace cllookahead::test
