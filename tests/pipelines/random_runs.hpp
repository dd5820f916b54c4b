// The elements under seeded random abuse, and the means to follow frames through them.
// $CLLOOKAHEAD_ABUSE_RUNS sets the number of runs of each test for each element,
// $CLLOOKAHEAD_ABUSE_SEED the first seed, and $CLLOOKAHEAD_ABUSE_ELEMENT the only element to try.
#pragma once

#include <array>
#include <mutex>
#include <numeric>
#include <string_view>

#include "tests/pipelines/pipeline.hpp"

namespace cllookahead::test {

class Dice {
 public:
  explicit Dice(guint32 seed) : state_(g_rand_new_with_seed(seed)) {}
  int below(int limit) { return g_rand_int_range(state_.get(), 0, limit); }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  Owned<GRand, g_rand_free> state_;
};

struct Subject {
  const char* factory;
  const char* settings;
  bool encodes = false;  ///< Then frames leave in coding order, and those outside the segment go.
  int plan_depth = 5;    ///< Of the cllookahead before it. With 0 there is none.
  /// Properties that stay, since other values would rightly end in an error.
  std::array<std::string_view, 3> fixed = {};

  [[nodiscard]] bool is(std::string_view name) const { return factory == name; }
};

#ifdef CLLOOKAHEAD_HAVE_X264
inline constexpr Subject kPooledChannel{
    .factory = "clratecontrol",
    .settings = "pool=p pool-bitrate=300 encoder=\"clx264enc speed-preset=superfast threads=1\"",
    .encodes = true,
    .fixed = {"bitrate", "crf"}};
#endif

inline constexpr Subject kSubjects[] = {
    {.factory = "cllookahead", .settings = "backend=cpu threads=2 depth=12", .plan_depth = 0},
    {"clfirstpass", "location=stats"},
    {"cllookaheadlog", "location=/dev/null"},
#ifdef CLLOOKAHEAD_HAVE_OVERLAY
    {"cllookaheadoverlay", ""},
#endif
    {"clmotion", "backend=cpu threads=1"},
#ifdef CLLOOKAHEAD_HAVE_X264
    {.factory = "clx264enc",
     .settings = "speed-preset=superfast threads=1",
     .encodes = true,
     .fixed = {"psy-tune"}},
    // A bin analyses for itself, does so beside a shallow plan, and follows a deep one.
    {"clx264bin", "speed-preset=veryfast rc-lookahead=30 threads=1", true, 0},
    {"clx264bin", "speed-preset=veryfast rc-lookahead=30 threads=1", true, 5},
    {"clx264bin", "speed-preset=veryfast threads=1", true, 20},
    {.factory = "clratecontrol",
     .settings = "bitrate=100 encoder=\"clx264bin speed-preset=superfast threads=1\"",
     .encodes = true,
     .fixed = {"pool-bitrate"}},
    kPooledChannel,
#endif
#ifdef CLLOOKAHEAD_HAVE_X265
    {.factory = "clx265enc",
     .settings = "speed-preset=ultrafast threads=1",
     .encodes = true,
     .fixed = {"psy-tune"}},
    {"clx265bin", "speed-preset=superfast option-string=rc-lookahead=30", true, 0},
    {"clx265bin", "speed-preset=superfast", true, 20},
#endif
};

inline std::string launch_of(const Subject& subject) {
  std::string alone = format_text("%s name=subject %s", subject.factory, subject.settings);
  if (subject.plan_depth == 0) return alone;
  return format_text("cllookahead backend=cpu threads=1 depth=%d ! ", subject.plan_depth) + alone;
}

inline int from_environment(const char* name, int otherwise) {
  const char* text = g_getenv(name);
  return text != nullptr ? static_cast<int>(g_ascii_strtoll(text, nullptr, 10)) : otherwise;
}

/// Each run has an empty working folder.
inline void for_each_seed(const std::function<void(Dice&)>& run) {
  const int first = from_environment("CLLOOKAHEAD_ABUSE_SEED", 1);
  const int count = from_environment("CLLOOKAHEAD_ABUSE_RUNS", 8);
  fail_unless(count > 0, "CLLOOKAHEAD_ABUSE_RUNS must be 1 or more");
  const std::filesystem::path home = std::filesystem::current_path();
  g_print("seeds");
  for (int seed = first; seed < first + count; ++seed) {
    g_print(" %d", seed);
    const TemporaryFolder folder;
    std::filesystem::current_path(folder.path);
    Dice dice(seed);
    run(dice);
    std::filesystem::current_path(home);
  }
  g_print("\n");
}

inline void for_each_run(const std::function<void(const Subject&, Dice&)>& run) {
  const char* only = g_getenv("CLLOOKAHEAD_ABUSE_ELEMENT");
  int subjects = 0;
  for (const Subject& subject : kSubjects) {
    if (only != nullptr && !subject.is(only)) continue;
    fail_unless(ObjectPtr<GstElementFactory>(gst_element_factory_find(subject.factory)) != nullptr,
                "%s was built, but is not found", subject.factory);
    g_print("%s, ", launch_of(subject).c_str());
    for_each_seed([&](Dice& dice) { run(subject, dice); });
    ++subjects;
  }
  fail_unless(subjects > 0, "CLLOOKAHEAD_ABUSE_ELEMENT names none of the elements");
}

/// The element's own numbers, switches and choices, whether or not they are meant to change while
/// playing. The back end stays, so that no device is needed.
inline std::vector<GParamSpec*> settings_of(const Subject& subject, GstElement* element) {
  guint count = 0;
  const Owned<GParamSpec*, g_free> all(
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count));
  std::vector<GParamSpec*> settings(all.get(), all.get() + count);
  std::erase_if(settings, [&](const GParamSpec* spec) {
    return !g_str_has_prefix(g_type_name(spec->owner_type), "GstCl") ||
           g_str_equal(spec->name, "backend") ||
           std::ranges::count(subject.fixed, spec->name) > 0 || spec->value_type == G_TYPE_STRING ||
           G_IS_PARAM_SPEC_OBJECT(spec) || (spec->flags & G_PARAM_WRITABLE) == 0;
  });
  return settings;
}

inline void change_a_property(const Subject& subject, GstElement* element, Dice& dice) {
  std::vector<GParamSpec*> settings = settings_of(subject, element);
  // Among a bin's many properties, the few that act at once would hardly ever be drawn.
  if (GST_IS_BIN(element) && dice.below(2) == 0) {
    std::erase_if(settings, [](auto* spec) { return !(spec->flags & GST_PARAM_MUTABLE_PLAYING); });
  }
  GParamSpec* spec = settings[dice.below(settings.size())];
  const std::string_view name = spec->name;
  GValue value = G_VALUE_INIT;
  GValue typed = G_VALUE_INIT;
  int number = dice.one_of({0, 1, 2, 3, 8, 16, 30});
  // Other values of these would rightly end a later start, or a smaller picture, with an error.
  if (name == "block-size") number = dice.one_of({16, 8, 4});
  if (name.starts_with("region-")) number %= 8;
  if (name == "min-bitrate") number %= 2;
  if (name == "max-bitrate" || name == "pool-bitrate") number *= 100;
  g_value_set_int(g_value_init(&value, G_TYPE_INT), number);
  if (!g_value_transform(&value, g_value_init(&typed, spec->value_type))) return;
  g_param_value_validate(spec, &typed);
  g_object_set_property(G_OBJECT(element), spec->name, &typed);
}

inline std::string random_caps(Dice& dice, const char* other_rate = "0/1") {
  const char* format = dice.one_of({"I420", "NV12", "Y444", "I420_10LE"});
  const int width = 16 + 2 * dice.below(40);
  const int height = 16 + 2 * dice.below(24);
  return format_text("video/x-raw,format=%s,width=%d,height=%d,framerate=%s", format, width, height,
                     dice.one_of({"25/1", "25/1", other_rate}));
}

/// Follows the frames through an element by a serial number, which every element keeps as a meta.
class Ledger {
 public:
  Ledger() : kind_(gst_caps_new_empty_simple("timestamp/x-serial")) {}

  void enter(GstBuffer* buffer) {
    const std::lock_guard lock(mutex_);
    gst_buffer_add_reference_timestamp_meta(buffer, kind_.get(), entered_++, GST_CLOCK_TIME_NONE);
  }
  void leave(GstBuffer* buffer) {
    const GstReferenceTimestampMeta* serial =
        gst_buffer_get_reference_timestamp_meta(buffer, kind_.get());
    fail_unless(serial != nullptr);
    const std::lock_guard lock(mutex_);
    left_.push_back(serial->timestamp);
  }

  /// Checks what left since the last check: nothing stale, nothing twice, and all in order.
  void settle(const Subject& subject, bool may_have_lost) {
    const std::lock_guard lock(mutex_);
    if (subject.encodes) std::ranges::sort(left_);
    std::vector<int> expected(entered_ - first_);
    std::iota(expected.begin(), expected.end(), first_);
    if (may_have_lost)
      std::erase_if(expected,
                    [&](int serial) { return !std::ranges::binary_search(left_, serial); });
    EXPECT_TEXT(listed(left_), listed(expected));
    left_.clear();
    first_ = entered_;
  }

 private:
  CapsPtr kind_;
  std::mutex mutex_;
  int first_ = 0;
  int entered_ = 0;
  std::vector<int> left_;
};

}  // namespace cllookahead::test
