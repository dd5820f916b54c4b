// Collects the shots, and keeps a file with all of them up to date. A timeline cannot be appended
// to: its tracks each list every clip, and a variable rate is known only after many frames.
#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/staged_file.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/log/line_file.hpp"
#include "gst/log/shot_divider.hpp"

namespace cllookahead {
namespace {

namespace fs = std::filesystem;

/// Saves are at least a second apart, and at least this many times as long as one takes.
constexpr int kMinSaveSpacing = 100;

bool is_descriptor(const std::string& path) {
  return g_regex_match_simple("^/(dev/(std|fd/)|proc/)", path.c_str(), G_REGEX_RAW,
                              GRegexMatchFlags{}) != FALSE;
}

/// Editors prefer a plain path, but other programs parse every reference as a URI. So a path is
/// written only if it means the same when parsed as one.
bool is_same_as_uri(const char* path) {
  return g_utf8_validate(path, -1, nullptr) &&
         !g_regex_match_simple(R"([%#?;\\\p{Cc}\p{Zl}\p{Zp}]|\s$)", path, GRegexCompileFlags{},
                               GRegexMatchFlags{});
}

Medium medium_at(const std::string& address) {
  const Owned<GUri, g_uri_unref> uri(g_uri_parse(address.c_str(), G_URI_FLAGS_ENCODED, nullptr));
  if (!uri) return {};
  const StringPtr path(g_uri_unescape_string(g_uri_get_path(uri.get()), nullptr));
  // Such as appsrc:// and fd://0.
  if (!path || *path == '\0') return {};
  const bool is_file = g_str_equal(g_uri_get_scheme(uri.get()), "file");
  if (is_file && is_descriptor(path.get())) return {};

  const StringPtr name(g_filename_display_basename(path.get()));
  if (is_file && is_same_as_uri(path.get())) return {name.get(), path.get()};
  // Timelines are shared with others, so leave out any password.
  const StringPtr shown(g_uri_to_string_partial(uri.get(), G_URI_HIDE_USERINFO));
  const StringPtr escaped(g_uri_escape_string(
      shown.get(), G_URI_RESERVED_CHARS_GENERIC_DELIMITERS "!$&'()*+,=%", FALSE));
  return {name.get(), escaped.get()};
}

std::optional<Medium> named_medium(const std::string& media) {
  if (media.empty()) return std::nullopt;
  Medium medium = medium_at(uri_of_media(media));
  if (medium.name.empty()) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS, "\"media\" is not the path or URI of a file.");
  }
  return medium;
}

std::string checked_reel(const std::string& reel) {
  if (reel.empty() || reel.size() > 32 ||
      !std::ranges::all_of(reel, [](char character) { return g_ascii_isgraph(character); })) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                       "\"reel\" needs 1 to 32 ASCII characters, and no space.");
  }
  return reel;
}

class TimelineFormat final : public LogFormat {
 public:
  TimelineFormat(TimelineText text, const LogSettings& settings, const MediaClock& clock,
                 gpointer element)
      : text_(text),
        chosen_medium_(named_medium(settings.media)),
        empty_timeline_{.reel = checked_reel(settings.reel),
                        .audio_track = settings.audio_track,
                        .max_scene_length = settings.max_scene_length},
        finds_audio_(!settings.audio_track_is_set),
        keeps_frame_starts_(settings.format == Format::kKeyframes),
        path_(settings.location),
        clock_(clock),
        element_(element) {}

  std::string header() override {
    replaces_file_ = fs::is_regular_file(path_) && !descriptor_at(path_);
    if (replaces_file_) path_ = fs::canonical(path_);
    save();
    return {};
  }

  std::string add(const LogRecord& record) override {
    if (clock_.runs_backward()) {
      throw ElementError(GST_STREAM_ERROR_FORMAT,
                         "A timeline or a list of scenes needs video that plays forward.");
    }
    if (!record.place.is_shown) return {};
    if (!record.place.follows || record.place.stream != stream_) keep(divider_.finish());
    stream_ = record.place.stream;
    keep(divider_.add(record, {}));
    if (keeps_frame_starts_) frame_starts_.push_back(record.place.span.start);
    // The first save shows at once whether the settings suit the video.
    if (frames_since_flush_++ == 0) unsaved_ = true;
    if (unsaved_ && clock_.rate_is_settled() && g_get_monotonic_time() >= next_save_) save();
    return {};
  }

  std::string finish() override {
    keep(divider_.finish());
    if (unsaved_) save();
    return {};
  }

  void flush() override {
    // A paused pipeline shows one frame before the application can seek. It makes no clip.
    if (std::exchange(frames_since_flush_, 0) == 1) divider_.finish();
  }

  std::string footer() override { return replaces_file_ ? "" : whole_text(); }

 private:
  struct StreamShot {
    Shot shot;
    size_t stream;
  };

  void keep(std::optional<Shot> shot) {
    if (!shot) return;
    shots_.push_back({std::move(*shot), stream_});
    unsaved_ = true;
  }

  [[nodiscard]] Clip clip_of(const StreamShot& kept, TimecodeRate rate, const Clip* before) const {
    const Shot& shot = kept.shot;
    const double origin = chosen_medium_ ? 0 : clock_.streams()[kept.stream].start;
    const auto frame_at = [&](double seconds) { return rate.frame_at(seconds - origin); };
    Clip clip{.shot = shot.number,
              .span = shot.span,
              .frames = shot.frames,
              .medium = chosen_medium_ ? 0 : kept.stream,
              .in = frame_at(shot.span.start),
              .out = frame_at(shot.span.end),
              .transition = shot.transition};
    // A fade that opens a stream has no clip to come from.
    const int64_t blend_start = frame_at(shot.transition_span.start);
    if (shot.transition_frames > 0 && before != nullptr && before->medium == clip.medium &&
        before->out == clip.in && before->in < blend_start) {
      clip.blend_before = clip.in - blend_start;
      clip.blend_after = frame_at(shot.transition_span.end) - clip.in;
    }
    return clip;
  }

  [[nodiscard]] EditTimeline timeline() const {
    EditTimeline timeline = empty_timeline_;
    if (!clock_.streams().empty()) timeline.timecodes = clock_.timecodes();
    timeline.rate_is_guessed = clock_.rate_is_guessed();
    timeline.video_start = clock_.video_start();
    timeline.caps_fps = clock_.first_fps();
    timeline.frame_starts = frame_starts_;
    if (finds_audio_)
      timeline.audio_track = std::ranges::any_of(clock_.streams(), &MediaStream::has_audio);
    for (size_t stream = 0; !chosen_medium_ && stream < clock_.streams().size(); ++stream) {
      timeline.media.push_back(medium_at(clock_.streams()[stream].uri));
      timeline.media.back().timecodes = clock_.timecodes(stream);
      timeline.media.back().is_silent = finds_audio_ && !clock_.streams()[stream].has_audio;
    }
    if (timeline.media.empty()) timeline.media = {chosen_medium_.value_or(Medium{})};
    timeline.media.front().timecodes = timeline.timecodes;
    for (const StreamShot& kept : shots_) {
      const Clip* before = timeline.clips.empty() ? nullptr : &timeline.clips.back();
      timeline.clips.push_back(clip_of(kept, timeline.timecodes.rate(), before));
    }
    return timeline;
  }

  std::string whole_text() {
    Warnings warnings;
    if (clock_.missed_first_frame()) {
      warnings.emplace_back(
          "A seek came before the first frame, so times count from stream time 0, which in MPEG-TS "
          "is earlier. Seek once the pipeline has prerolled.");
    }
    std::string text = text_(timeline(), warnings);
    for (const std::string& warning : warnings) {
      if (posted_warnings_.insert(warning).second)
        post_warning(element_, GST_STREAM_ERROR_FORMAT, warning);
    }
    return text;
  }

  void save() {
    unsaved_ = false;
    const int64_t begun = g_get_monotonic_time();
    const std::string text = whole_text();
    if (replaces_file_) {
      StagedFile file(path_);
      file.write(std::as_bytes(std::span(text)));
      file.publish();
    }
    if (shots_.empty()) return;
    const int64_t took = g_get_monotonic_time() - begun;
    next_save_ = begun + std::max<int64_t>(G_USEC_PER_SEC, kMinSaveSpacing * took);
  }

  TimelineText text_;
  std::optional<Medium> chosen_medium_;  ///< From "media". It stands for all streams, end to end.
  EditTimeline empty_timeline_;
  bool finds_audio_;
  bool keeps_frame_starts_;
  std::string path_;
  const MediaClock& clock_;
  gpointer element_;

  ShotDivider divider_;
  size_t stream_ = 0;
  uint64_t frames_since_flush_ = 0;
  std::vector<StreamShot> shots_;
  std::vector<double> frame_starts_;
  bool replaces_file_ = false;
  bool unsaved_ = false;
  int64_t next_save_ = 0;
  std::set<std::string> posted_warnings_;
};

}  // namespace

void add_editing_warnings(const EditTimeline& timeline, Warnings& warnings) {
  const auto is_unknown = [&](const Clip& clip) {
    return timeline.media[clip.medium].name.empty();
  };
  if (std::ranges::any_of(timeline.clips, is_unknown)) {
    warnings.emplace_back(
        "Upstream does not tell which file it reads, so the clips name none. Set \"media\".");
  }
  if (timeline.rate_is_guessed) {
    warnings.push_back(format_text(
        "The frame rate is variable, unknown or has no timecode, so times are rounded to %s frames "
        "a second. Set \"timecode-rate\" to the rate that your editor shows for the file.",
        timeline.timecodes.rate().name().c_str()));
  }
}

std::unique_ptr<LogFormat> make_timeline_format(TimelineText text, const LogSettings& settings,
                                                const MediaClock& clock, gpointer element) {
  return std::make_unique<TimelineFormat>(text, settings, clock, element);
}

}  // namespace cllookahead
