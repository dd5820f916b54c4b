#include "tests/pipelines/beside_stock_trial.hpp"

#include "tests/pipelines/beside_stock_settings.hpp"
#include "tests/pipelines/recording.hpp"

namespace cllookahead::test {
namespace {

constexpr int kLargestAnalysedSide = 8192;

bool is_among(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

void choose_size(Dice& dice, Stretch& stretch) {
  using Size = std::pair<int, int>;
  Size size = dice.one_of<Size>({{64, 64}, {64, 48}, {48, 32}, {96, 64}, {80, 44}, {66, 70}});
  const int kind = dice.below(100);
  if (kind < 10) {
    size = dice.one_of<Size>({{2, 2}, {8, 8}, {16, 16}, {16, 16}, {18, 22}, {32, 16}, {33, 35}});
  } else if (kind < 20) {
    size = dice.one_of<Size>({{1920, 24},
                              {640, 16},
                              {1280, 32},
                              {4096, 16},
                              {4400, 64},
                              {8200, 16},
                              {16, 1088},
                              {32, 4400}});
  } else if (kind < 24) {
    size = dice.one_of<Size>({{176, 144}, {176, 144}, {320, 180}, {720, 576}});
  }
  std::tie(stretch.width, stretch.height) = size;
}

const char* random_format(Dice& dice) {
  if (chance(dice, 65)) return "I420";
  return dice.one_of({"NV12", "YV12", "Y42B", "Y444", "I420_10LE", "I422_10LE", "Y444_10LE",
                      "I420_12LE", "P010_10LE", "YUY2", "BGRx", "GRAY8"});
}

const char* random_rate(Dice& dice) {
  if (chance(dice, 70)) return dice.one_of({"25/1", "25/1", "30/1", "30000/1001", "60/1"});
  return dice.one_of({"0/1", "0/1", "1/2", "5/1", "240/1", "1000/1", "90000/1"});
}

/// Sets one aspect of the caps at random.
void vary(Dice& dice, Stretch& stretch) {
  switch (dice.below(9)) {
    case 0:
    case 1:
      stretch.scan = dice.one_of({stretch.scan.empty() ? ",interlace-mode=interleaved" : "",
                                  ",interlace-mode=mixed",
                                  ",interlace-mode=interleaved,field-order=top-field-first",
                                  ",interlace-mode=interleaved,field-order=bottom-field-first"});
      break;
    case 2:
      stretch.colorimetry =
          dice.one_of({",colorimetry=bt601", ",colorimetry=bt709", ",colorimetry=bt2020",
                       ",colorimetry=bt2100-pq", ",colorimetry=(string)1:4:0:0"});
      break;
    case 3:
      stretch.siting = dice.one_of({",chroma-site=jpeg", ",chroma-site=mpeg2", ",chroma-site=dv"});
      break;
    case 4:
      stretch.rate = random_rate(dice);
      break;
    case 5:
      stretch.aspect = dice.one_of({"16/15", "64/45", "4/3", "10/11"});
      break;
    case 6:
      stretch.hdr = format_text(
          ",mastering-display-info=(string)35400:14600:8500:39850:6550:2300:15635:16450:10000000:1"
          ",content-light-level=(string)%d:400",
          dice.one_of({600, 1000, 4000}));
      break;
    case 7:
      choose_size(dice, stretch);
      break;
    default:
      stretch.format = dice.one_of({"I420", "NV12", "Y444", "I420_10LE", "YUY2"});
  }
}

int most_pixels(const std::vector<Stretch>& stretches) {
  int most = 0;
  for (const Stretch& stretch : stretches) most = std::max(most, stretch.width * stretch.height);
  return most;
}

std::vector<Stretch> random_stretches(Dice& dice) {
  Stretch stretch;
  stretch.format = random_format(dice);
  stretch.rate = random_rate(dice);
  choose_size(dice, stretch);
  for (int left = dice.one_of({0, 0, 1, 2}); left > 0; --left) vary(dice, stretch);

  std::vector stretches{stretch};
  for (int changes = dice.one_of({0, 0, 0, 1, 1, 2, 3}); changes > 0; --changes) {
    for (int left = dice.one_of({1, 1, 2}); left > 0; --left) vary(dice, stretch);
    stretches.push_back(stretch);
  }

  // Only a stream that outlasts the stock element's delay can show a longer one.
  const int frames = codec().is_x264 ? dice.one_of({1, 5, 30, 60, 75, 75, 90, kMostTrialFrames})
                                     : dice.one_of({1, 5, 20, 40, 40, 50, 50, 120});
  const int affordable = (codec().is_x264 ? 500'000 : 200'000) / most_pixels(stretches);
  const int each = std::max<int>(std::min(frames, std::max(affordable, 2)) / stretches.size(), 1);
  for (Stretch& one : stretches) one.frames = each;
  // Some changes come within the first frames, as when a decoder finds pulldown flags.
  if (stretches.size() > 1 && chance(dice, 25)) {
    stretches[0].frames = std::min(each, 1 + dice.below(3));
    stretches[1].frames += each - stretches[0].frames;
  }
  return stretches;
}

TrialSource random_stored_source(Dice& dice, const Trial& trial, TrialSource::Kind kind) {
  const std::string first =
      kind == TrialSource::kFile ? "filesrc name=source location=input" : "fdsrc name=source";
  const Stretch& only = trial.stretches[0];
  if (trial.stretches.size() == 1 && only.rate != "0/1") {
    // Matroska tells its length even through a pipe.
    if (is_among(only.format, {"I420", "YV12", "YUY2"}) && chance(dice, 40))
      return {kind, "matroskamux", first + " ! matroskademux"};
    if (chance(dice, 40)) {
      return {kind, "identity",
              first + format_text(" ! rawvideoparse format=%d width=%d height=%d framerate=%s",
                                  gst_video_format_from_string(only.format.c_str()), only.width,
                                  only.height, only.rate.c_str())};
    }
  }
  return {kind, "gdppay", first + " ! gdpdepay"};  // The one raw format whose caps may change.
}

TrialSource random_source(Dice& dice, const Trial& trial) {
  const Stretch& only = trial.stretches[0];
  if (trial.stretches.size() == 1 && only.rate != "0/1" && chance(dice, 25)) {
    const auto kind = dice.one_of({TrialSource::kPattern, TrialSource::kPattern,
                                   TrialSource::kLivePattern, TrialSource::kEndlessPattern});
    std::string launch = "videotestsrc name=source pattern=black";
    if (kind != TrialSource::kEndlessPattern) launch += format_text(" num-buffers=%d", only.frames);
    if (kind == TrialSource::kLivePattern) launch += " is-live=true";
    return {kind, "", launch + " ! " + only.caps()};
  }
  const int kind = dice.below(100);
  if (kind < 45) return random_stored_source(dice, trial, TrialSource::kFile);
  if (kind < 62) return random_stored_source(dice, trial, TrialSource::kPipe);
  std::string launch = "appsrc name=source format=time";
  if (chance(dice, 40)) launch += " is-live=true";
  if (chance(dice, 40)) launch += " block=true max-bytes=20000";
  if (chance(dice, 25)) launch += " duration=600000000000";
  return {TrialSource::kApplication, "", launch};
}

void choose_filters(Dice& dice, const std::string& coded_fields, Trial& trial) {
  bool needs_converter = coded_fields.find("profile") != std::string::npos;
  bool analysable = true;
  int least_side = G_MAXINT;
  for (const Stretch& stretch : trial.stretches) {
    needs_converter |= !is_among(stretch.format, {"I420", "Y42B", "Y444", "I420_10LE"});
    analysable &= std::max(stretch.width, stretch.height) <= kLargestAnalysedSide &&
                  is_among(stretch.format, {"I420", "NV12", "Y42B", "Y444", "I420_10LE"});
    least_side = std::min({least_side, stretch.width, stretch.height});
  }
  if (analysable && least_side >= 16 && chance(dice, 25)) {
    trial.analysis = format_text(" ! cllookahead backend=cpu threads=1 depth=%d",
                                 dice.one_of({0, 1, 4, 8, 20, 40, 100}));
    if (least_side >= 32 && chance(dice, 25)) {
      trial.filters = dice.one_of({" ! videocrop left=8 top=4", " ! videocrop bottom=16"});
    } else if (chance(dice, 30)) {
      trial.filters = " ! videoscale ! video/x-raw,";
      trial.filters += dice.one_of({"width=48,height=32", "width=96,height=48",
                                    "width=64,height=64,pixel-aspect-ratio=1/1"});
    }
  }
  if (chance(dice, 20) || needs_converter) trial.filters += " ! videoconvert";
  if (chance(dice, 20)) trial.filters += " ! queue";
}

void choose_ending(Dice& dice, const std::string& coded_fields, Trial& trial) {
  const std::string parser = " ! " + codec().parser;
  const std::string decoder = " ! " + codec().decoder + " max-threads=1 name=decoder ! fakesink";
  const std::string writer = " ! filesink location=output";
  const std::string reader = "filesrc location=output";
  const std::string rtp = codec().is_x264 ? " ! rtph264" : " ! rtph265";
  if (!coded_fields.empty()) trial.ending = " ! " + codec().media + coded_fields;

  const int kind = dice.below(100);
  if (kind < 10) {
    trial.ending = " ! " + codec().media + coded_fields + ",stream-format=byte-stream" + writer;
    trial.playback = reader + parser + " name=parser" + decoder;
  } else if (kind < 15) {
    trial.ending += decoder;
  } else if (kind < 22) {
    trial.ending += parser + decoder;
  } else if (kind < 42) {
    if (chance(dice, 25)) trial.ending += parser;
    trial.ending += rtp + dice.one_of({"pay", "pay config-interval=-1", "pay mtu=200"});
    trial.ending += rtp + "depay" + parser + decoder;
  } else {
    const std::vector<Container> all = containers();
    const Container container = all[dice.below(all.size())];
    // x265enc has only a byte stream, which most muxers do not take.
    if (!codec().is_x264 || chance(dice, 65)) trial.ending += parser;
    trial.ending += std::string(" ! ") + container.muxer + writer;
    trial.playback = reader + " ! " + container.demuxer + parser + " name=parser" + decoder;
  }
}

}  // namespace

std::string Stretch::caps() const {
  const bool is_yuv = !is_among(format, {"BGRx", "GRAY8"});
  return format_text("video/x-raw,format=%s,width=%d,height=%d,framerate=%s,pixel-aspect-ratio=%s",
                     format.c_str(), width, height, rate.c_str(), aspect.c_str()) +
         scan + (is_yuv ? colorimetry + siting : "") + hdr;
}

Trial::Trial(guint32 seed) {
  Dice dice(seed);
  stretches = random_stretches(dice);
  shot_length = dice.one_of({3, 17, 37, kMostTrialFrames});
  start = dice.one_of<GstClockTime>({0, 0, 0, 10 * GST_SECOND});
  source = random_source(dice, *this);
  const std::string coded_fields = random_coded_fields(dice);
  choose_filters(dice, coded_fields, *this);
  properties = random_encoder_properties(dice, most_pixels(stretches) > 100'000);
  has_first_pass =
      codec().is_x264 && properties.find(" pass=") == std::string::npos && chance(dice, 6);
  for (int left = dice.one_of({0, 0, 0, 1, 2, 4}); left > 0; --left)
    interventions.push_back({dice.below(frames()), chance(dice, 40) ? random_bitrate(dice) : 0});
  choose_ending(dice, coded_fields, *this);
}

int Trial::frames() const {
  int sum = 0;
  for (const Stretch& stretch : stretches) sum += stretch.frames;
  return sum;
}

bool Trial::is_pass() const {
  return has_first_pass || properties.find(" pass=pass") != std::string::npos;
}

Trial Trial::at_steady_bitrate(int bitrate) const {
  Trial steady = *this;
  steady.properties += format_text(" bitrate=%d", bitrate);
  std::erase_if(steady.interventions, [](const Intervention& each) { return each.bitrate > 0; });
  return steady;
}

std::string Trial::launch(bool ours, const std::string& more_properties) const {
  const std::string bin = codec().is_x264 ? "clx264bin" : "clx265bin";
  return source.launch + (ours ? analysis : "") + filters + " ! " +
         (ours ? bin + " cllookahead::backend=cpu" : codec().stock) + " name=encoder" + properties +
         more_properties + ending;
}

std::string Trial::description() const {
  std::string text = "  " + launch(true) + '\n';
  if (has_first_pass) text += "  with pass=pass1, then with pass=pass2\n";
  for (const Stretch& stretch : stretches)
    text += format_text("  %d frames of %s\n", stretch.frames, stretch.caps().c_str());
  text += format_text("  from %d s on, with a cut every %d frames\n",
                      static_cast<int>(start / GST_SECOND), shot_length);
  for (const auto& [frame, bitrate] : interventions) {
    text += bitrate > 0 ? format_text("  at frame %d, bitrate=%d\n", frame, bitrate)
                        : format_text("  at frame %d, a keyframe request\n", frame);
  }
  return text;
}

}  // namespace cllookahead::test
