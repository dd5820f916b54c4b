#include "gst/log/timecode.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/text.hpp"

namespace cllookahead {
namespace {

constexpr int kMaxBase = 1000;

constexpr std::array<TimecodeRate, 10> kStandardRates = {
    {{24, true}, {24}, {25}, {30, true}, {30}, {48, true}, {48}, {50}, {60, true}, {60}}};

double mismatch(TimecodeRate rate, double fps) { return std::abs(fps / rate.fps() - 1); }

std::string text_of(const TimecodeLabel& label) {
  return format_text("%02" G_GINT64_FORMAT ":%02d:%02d%c%02d", label.seconds / 3600,
                     static_cast<int>(label.seconds / 60 % 60),
                     static_cast<int>(label.seconds % 60), label.drops ? ';' : ':', label.frames);
}

}  // namespace

std::optional<TimecodeRate> TimecodeRate::matching(double fps) {
  if (!(fps > 0.5 && fps < kMaxBase + 0.5)) return std::nullopt;
  const TimecodeRate whole{static_cast<int>(std::lround(fps))};
  for (const TimecodeRate rate : {whole, TimecodeRate{whole.base, true}}) {
    // The two lie 0.1% apart.
    if (mismatch(rate, fps) < 0.0003) return rate;
  }
  return std::nullopt;
}

TimecodeRate TimecodeRate::standard_near(double fps) {
  const auto off = [fps](TimecodeRate rate) { return mismatch(rate, fps); };
  const TimecodeRate nearest = std::ranges::min(kStandardRates, {}, off);
  if (off(nearest) < 0.02) return nearest;
  return {fps < 30 ? 30 : 60};
}

bool TimecodeRate::is_standard() const { return std::ranges::count(kStandardRates, *this) > 0; }

int64_t TimecodeRate::frame_at(double seconds) const { return std::llround(seconds * fps()); }

std::string TimecodeRate::name() const {
  std::array<char, G_ASCII_DTOSTR_BUF_SIZE> text{};
  return g_ascii_formatd(text.data(), text.size(), "%g", std::round(1000 * fps()) / 1000);
}

std::optional<TimecodeRate> parse_timecode_rate(const std::string& text) {
  if (text.empty()) return std::nullopt;
  char* rest = nullptr;
  double fps = g_ascii_strtod(text.c_str(), &rest);
  if (*rest == '/') fps /= g_ascii_strtod(rest + 1, &rest);
  const std::optional<TimecodeRate> rate = TimecodeRate::matching(fps);
  if (rate && *rest == '\0') return rate;
  throw ElementError(
      GST_LIBRARY_ERROR_SETTINGS,
      format_text("\"timecode-rate\" is a whole number up to %d, or 1000/1001 of one "
                  "as in 29.97 or 30000/1001, and \"%s\" is not.",
                  kMaxBase, text.c_str()));
}

bool TimecodeLabel::exists_at(TimecodeRate rate) const {
  if (frames >= rate.base) return false;
  if (!drops) return true;
  const bool is_dropped = seconds % 60 == 0 && seconds % 600 != 0 && frames < rate.base / 15;
  return rate.can_drop() && !is_dropped;
}

std::optional<TimecodeLabel> SourceTimecode::label_at(TimecodeRate rate) const {
  const TimecodeRate own{base, true};
  TimecodeLabel found = label;
  found.drops = found.drops && own.can_drop();
  if (frames_later < 0 || !found.exists_at(own)) return std::nullopt;
  found = Timecodes(own, found).label(frames_later);
  found.seconds %= kSecondsPerDay;
  found.frames = static_cast<int>(int64_t{found.frames} * rate.base / base);
  found.drops = found.drops && rate.can_drop();
  return found;
}

std::optional<TimecodeLabel> parse_timecode(const std::string& text) {
  if (!g_regex_match_simple(R"(^([01]\d|2[0-3])([:;][0-5]\d){2}[:;]\d{2,3}$)", text.c_str(),
                            G_REGEX_RAW, GRegexMatchFlags{})) {
    return std::nullopt;
  }
  const auto number_at = [&](size_t place) { return std::stoi(text.substr(place)); };
  return TimecodeLabel{3600 * number_at(0) + 60 * number_at(3) + number_at(6), number_at(9),
                       text[8] == ';'};
}

std::optional<TimecodeLabel> parse_start_timecode(const std::string& text) {
  const std::optional<TimecodeLabel> label = parse_timecode(text);
  if (label || text.empty()) return label;
  throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                     "\"start-timecode\" is HH:MM:SS:FF, or HH:MM:SS;FF for drop-frame, and \"" +
                         text + "\" is neither.");
}

Timecodes::Timecodes(TimecodeRate rate, const TimecodeLabel& label, int64_t frames_later)
    : rate_(rate) {
  if (!label.exists_at(rate)) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                       format_text("\"start-timecode\" is %s, which no frame has at %s frames a "
                                   "second. Only 29.97 and 59.94 have drop-frame timecode (;).",
                                   text_of(label).c_str(), rate.name().c_str()));
  }
  if (label.drops) dropped_ = rate.base / 15;
  const int64_t minutes = label.seconds / 60;
  const int64_t count =
      label.seconds * rate.base + label.frames - dropped_ * (minutes - minutes / 10);
  start_ = std::max<int64_t>(count + frames_later, 0);
}

TimecodeLabel Timecodes::label(int64_t frame) const {
  const int64_t count = start_ + frame;
  const int64_t short_minute = 60 * rate_.base - dropped_;
  const int64_t ten_minutes = 10 * short_minute + dropped_;
  const int64_t short_minutes_begun =
      9 * (count / ten_minutes) +
      std::max<int64_t>(count % ten_minutes - dropped_, 0) / short_minute;
  const int64_t labels = count + dropped_ * short_minutes_begun;
  return {labels / rate_.base, static_cast<int>(labels % rate_.base), drops()};
}

std::string Timecodes::text(int64_t frame) const { return text_of(label(frame)); }

}  // namespace cllookahead
