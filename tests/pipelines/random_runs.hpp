// The elements under seeded random abuse, and the means to follow frames through them.
// $CLLOOKAHEAD_ABUSE_RUNS sets the number of runs of each test for each element, and
// $CLLOOKAHEAD_ABUSE_SEED the first seed.
#pragma once

#include <mutex>
#include <numeric>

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
};

inline constexpr Subject kSubjects[] = {
    {"cllookahead", "backend=cpu threads=2 depth=12"},
    {"cllookaheadlog", "location=/dev/null"},
#ifdef CLLOOKAHEAD_HAVE_OVERLAY
    {"cllookaheadoverlay", ""},
#endif
    {"clmotion", "backend=cpu threads=1"},
#ifdef CLLOOKAHEAD_HAVE_X264
    {"clx264enc", "speed-preset=superfast threads=1", true},
#endif
#ifdef CLLOOKAHEAD_HAVE_X265
    {"clx265enc", "speed-preset=ultrafast threads=1", true},
#endif
};

/// The subject, behind a cllookahead if it is not one.
inline std::string launch_of(const Subject& subject) {
  const bool reads_metas = !g_str_equal(subject.factory, "cllookahead");
  return format_text("%s%s name=subject %s",
                     reads_metas ? "cllookahead backend=cpu threads=1 depth=5 ! " : "",
                     subject.factory, subject.settings);
}

inline int from_environment(const char* name, int otherwise) {
  const char* text = g_getenv(name);
  return text != nullptr ? static_cast<int>(g_ascii_strtoll(text, nullptr, 10)) : otherwise;
}

inline void for_each_run(const std::function<void(const Subject&, Dice&)>& run) {
  const int first = from_environment("CLLOOKAHEAD_ABUSE_SEED", 1);
  const int count = from_environment("CLLOOKAHEAD_ABUSE_RUNS", 8);
  fail_unless(count > 0, "CLLOOKAHEAD_ABUSE_RUNS must be 1 or more");
  for (const Subject& subject : kSubjects) {
    fail_unless(ObjectPtr<GstElementFactory>(gst_element_factory_find(subject.factory)) != nullptr,
                "%s was built, but is not found", subject.factory);
    g_print("%s, seeds", subject.factory);
    for (int seed = first; seed < first + count; ++seed) {
      g_print(" %d", seed);
      Dice dice(seed);
      run(subject, dice);
    }
    g_print("\n");
  }
}

/// The element's own numbers, switches and choices, whether or not they are meant to change while
/// playing. The back end stays, so that no device is needed, and so does psy-tune, which may
/// contradict tune.
inline std::vector<GParamSpec*> settings_of(GstElement* element) {
  guint count = 0;
  const Owned<GParamSpec*, g_free> all(
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count));
  std::vector<GParamSpec*> settings(all.get(), all.get() + count);
  std::erase_if(settings, [](const GParamSpec* spec) {
    return !g_str_has_prefix(g_type_name(spec->owner_type), "GstCl") ||
           g_str_equal(spec->name, "backend") || g_str_equal(spec->name, "psy-tune") ||
           spec->value_type == G_TYPE_STRING || (spec->flags & G_PARAM_WRITABLE) == 0;
  });
  return settings;
}

inline void change_a_property(GstElement* element, Dice& dice) {
  const std::vector<GParamSpec*> settings = settings_of(element);
  GParamSpec* spec = settings[dice.below(settings.size())];
  GValue value = G_VALUE_INIT;
  GValue typed = G_VALUE_INIT;
  int number = dice.one_of({0, 1, 2, 3, 8, 16, 30});
  // Other values of these two would rightly end a later start, or a smaller picture, with an error.
  if (g_str_equal(spec->name, "block-size")) number = dice.one_of({16, 8, 4});
  if (g_str_has_prefix(spec->name, "region-")) number %= 8;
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
