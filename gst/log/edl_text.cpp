// A CMX 3600 edit decision list. A transition goes from the medium to itself at the same timecode,
// so the list marks it and still plays exactly the medium's frames.
#include <algorithm>
#include <utility>

#include "gst/lib/common/text.hpp"
#include "gst/log/edit_timeline.hpp"

namespace cllookahead {
namespace {

/// Event numbers and the lengths of transitions have three digits.
constexpr int kMaxEdlNumber = 999;
constexpr int kMaxTitleLength = 70;

/// The format has no quoting, so whatever could end a line becomes a space.
std::string on_one_line(const std::string& text) {
  const Owned<GRegex, g_regex_unref> breaks(
      g_regex_new(R"([\p{Cc}\p{Zl}\p{Zp}])", GRegexCompileFlags{}, GRegexMatchFlags{}, nullptr));
  const StringPtr line(
      g_regex_replace_literal(breaks.get(), text.c_str(), -1, 0, " ", GRegexMatchFlags{}, nullptr));
  return line.get();
}

std::string edl_header(const EditTimeline& timeline) {
  std::string title = on_one_line(timeline.title());
  if (g_utf8_strlen(title.c_str(), -1) > kMaxTitleLength) {
    title.resize(g_utf8_offset_to_pointer(title.c_str(), kMaxTitleLength) - title.c_str());
  }
  return format_text("TITLE: %s\r\nFCM: %sDROP FRAME\r\n", title.c_str(),
                     timeline.timecodes.drops() ? "" : "NON-");
}

/// Unlike a clip, an event starts where the transition into it does.
std::vector<Clip> events_of(const std::vector<Clip>& clips) {
  std::vector<Clip> events;
  for (Clip clip : clips) {
    if (clip.blend_frames() > kMaxEdlNumber) clip.blend_before = clip.blend_after = 0;
    if (clip.blend_frames() > 0) {
      clip.in -= clip.blend_before;
      events.back().out = clip.in;
    }
    if (clip.in < clip.out) events.push_back(clip);
  }
  return events;
}

std::string medium_notes(const Medium& medium, const std::string& name, bool is_transition) {
  if (name.empty()) return {};
  std::string notes = "* FROM CLIP NAME: " + name + "\r\n";
  if (is_transition) notes += "* TO CLIP NAME: " + name + "\r\n";
  // Given the more common "FROM CLIP" or "FROM FILE", Premiere calls the clip UNKNOWN.
  return notes + "* OTIO REFERENCE FROM: " + medium.reference + "\r\n";
}

}  // namespace

std::string edl_text(const EditTimeline& timeline, Warnings& warnings) {
  const Timecodes& timecodes = timeline.timecodes;
  std::vector<std::string> names;
  names.reserve(timeline.media.size());
  for (const Medium& medium : timeline.media) names.push_back(on_one_line(medium.name));

  std::string text = edl_header(timeline);
  int number = 0;
  int64_t recorded = 0;
  int64_t latest = 0;  // In seconds.
  const auto add_line = [&](const std::string& edit, const Clip& event, int64_t out) {
    const Timecodes& source = timeline.media[event.medium].timecodes;
    const int64_t in = event.in;
    const int64_t record_in = std::exchange(recorded, recorded + out - in);
    text += format_text("%03d  %-8s V     %-8s %s %s %s %s\r\n", number, timeline.reel.c_str(),
                        edit.c_str(), source.text(in).c_str(), source.text(out).c_str(),
                        timecodes.text(record_in).c_str(), timecodes.text(recorded).c_str());
    latest = std::max({latest, source.label(out).seconds, timecodes.label(recorded).seconds});
  };
  for (const Clip& event : events_of(timeline.clips)) {
    ++number;
    text += "\r\n";
    const int blend = static_cast<int>(event.blend_frames());
    // A transition's first line names what it comes from, and has no length.
    add_line("C", event, blend > 0 ? event.in : event.out);
    if (blend > 0) {
      add_line(format_text("%-4s %03d", event.is_wipe() ? "W001" : "D", blend), event, event.out);
    }
    text += medium_notes(timeline.media[event.medium], names[event.medium], blend > 0);
  }

  add_editing_warnings(timeline, warnings);
  if (!timecodes.rate().is_standard()) {
    warnings.push_back(format_text(
        "Few editors read an EDL at %s frames a second. Set \"timecode-rate\" to the timeline's "
        "rate, or use the otio format.",
        timecodes.rate().name().c_str()));
  }
  if (number > kMaxEdlNumber) {
    warnings.emplace_back(
        "The EDL has more than the 999 events of CMX 3600, and numbers them on. If your editor "
        "refuses it, use the otio format.");
  }
  if (latest >= kSecondsPerDay) {
    warnings.emplace_back(
        "The EDL's timecodes pass 24 hours, and count on. If your editor refuses it, use the otio "
        "format.");
  }
  return text;
}

}  // namespace cllookahead
