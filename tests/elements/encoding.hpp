// Feeds an encoder plans written by the test, and reads frame types from its bitstream.
#pragma once

#include <gst/base/gstbitreader.h>

#include <algorithm>
#include <string_view>

#include "tests/elements/tested_codec.hpp"

namespace cllookahead::test {

inline constexpr int kWidth = 64;
inline constexpr int kHeight = 48;

/// A plan is a letter a frame, in the order of GstClLookaheadFrameType, as in x264's qpfiles.
/// A '-' is a frame without metas.
inline constexpr std::string_view kLetters = "IiPBb";

inline int noise(int x, int y, int seed) {
  guint32 hash = (x * 73856093U) ^ (y * 19349663U) ^ (seed * 83492791U);
  hash = (hash ^ (hash >> 13)) * 0x5bd1e995U;
  return 64 + static_cast<int>(hash >> 25);
}

inline std::string bytes_of(GstBuffer* buffer) {
  std::string bytes(gst_buffer_get_size(buffer), '\0');
  gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
  return bytes;
}

inline guint32 read_exp_golomb(GstBitReader& reader) {
  int zeros = 0;
  while (gst_bit_reader_get_bits_uint8_unchecked(&reader, 1) == 0) ++zeros;
  return (1U << zeros) - 1 + gst_bit_reader_get_bits_uint32_unchecked(&reader, zeros);
}

/// The letter for a NAL unit, or 0 if it is no slice.
inline char h264_type(GstBitReader unit) {
  const int header = gst_bit_reader_get_bits_uint8_unchecked(&unit, 8);
  if ((header & 0x1f) == 5) return 'I';
  if ((header & 0x1f) != 1) return 0;
  read_exp_golomb(unit);  // The first macroblock.
  const char type = "Pbi"[read_exp_golomb(unit) % 5];
  return type == 'b' && (header & 0x60) != 0 ? 'B' : type;
}

inline char h265_type(GstBitReader unit) {
  const int kind = gst_bit_reader_get_bits_uint16_unchecked(&unit, 16) >> 9;
  if (kind >= 16) return kind <= 21 ? 'I' : 0;
  gst_bit_reader_skip_unchecked(&unit, 1);  // Whether it is the first slice.
  read_exp_golomb(unit);                    // The parameter set.
  const char type = "bPi"[read_exp_golomb(unit)];
  return type == 'b' && kind % 2 == 1 ? 'B' : type;
}

/// The letter for the first slice of a byte-stream access unit.
inline char coded_type(GstBuffer* buffer) {
  const std::string bytes = bytes_of(buffer);
  for (size_t at = 0; (at = bytes.find(std::string_view("\0\0\1", 3), at)) != bytes.npos; at += 3) {
    GstBitReader unit;
    gst_bit_reader_init(&unit, reinterpret_cast<const guint8*>(&bytes[at + 3]),
                        bytes.size() - at - 3);
    if (const char type = codec().is_x264 ? h264_type(unit) : h265_type(unit)) return type;
  }
  return '?';
}

/// An encoder that is fed by hand.
struct Encoding {
  explicit Encoding(const std::string& properties = "", const char* wanted = "",
                    std::string input = video_caps(kWidth, kHeight))
      : harness(
            make_harness(codec().element + " threads=1 speed-preset=veryfast " + properties, "")),
        caps(std::move(input)) {
    want(wanted);
    gst_harness_set_src_caps_str(harness.get(), caps.c_str());
    metas.frame.bframes = 4;
    metas.frame.b_pyramid = TRUE;
    metas.frame.depth = 60;
    metas.frame.propagation_strength = 2;
  }

  void want(const std::string& fields) const {
    gst_harness_set_sink_caps_str(harness.get(), (codec().media + fields).c_str());
  }

  /// The next frame, as frame `number` of `plan`.
  BufferPtr frame(std::string_view plan, size_t number) {
    BufferPtr buffer = make_frame(
        caps, pushed, [&](int x, int y) { return paint(x, y, static_cast<int>(number)); });
    ++pushed;
    if (plan[number] == '-') return buffer;
    metas.frame.frame_number = number;
    metas.frame.frame_type = static_cast<GstClLookaheadFrameType>(kLetters.find(plan[number]));
    metas.coming_types.clear();
    for (const char letter : plan.substr(number + 1, plan.find('-', number) - number - 1)) {
      metas.coming_types.push_back(kLetters.find(letter));
    }
    metas.coming_costs.resize(metas.coming_types.size());
    metas.attach_to(buffer.get());
    return buffer;
  }

  void push(BufferPtr buffer) const {
    fail_unless_equals_int(gst_harness_push(harness.get(), buffer.release()), GST_FLOW_OK);
  }

  Encoding& play(std::string_view plan, size_t begin = 0, size_t end = std::string_view::npos) {
    for (size_t i = begin; i < std::min(end, plan.size()); ++i) push(frame(plan, i));
    return *this;
  }

  Encoding& pick(std::string_view plan, std::initializer_list<size_t> numbers) {
    for (const size_t number : numbers) push(frame(plan, number));
    return *this;
  }

  /// Ends the stream and collects the frames, in coding order.
  Encoding& finish() {
    gst_harness_push_event(harness.get(), gst_event_new_eos());
    while (GstBuffer* buffer = gst_harness_try_pull(harness.get())) output.emplace_back(buffer);
    return *this;
  }

  /// Ends the stream, and gives the coded types in display order.
  std::string types() {
    finish();
    std::ranges::stable_sort(output, {}, [](const BufferPtr& buffer) { return buffer->pts; });
    std::string letters;
    for (const BufferPtr& buffer : output) {
      letters += coded_type(buffer.get());
      fail_unless((letters.back() != 'I') ==
                  GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_DELTA_UNIT));
    }
    return letters;
  }

  std::string bitstream() {
    std::string bytes;
    for (const BufferPtr& buffer : finish().output) bytes += bytes_of(buffer.get());
    return bytes;
  }

  [[nodiscard]] bool has_caps(const std::string& fields) const {
    const CapsPtr actual(gst_pad_get_current_caps(harness->sinkpad));
    const CapsPtr expected(gst_caps_from_string((codec().media + "," + fields).c_str()));
    return actual && gst_caps_is_subset(actual.get(), expected.get());
  }

  void check_decoding_times() const {
    for (size_t i = 0; i < output.size(); ++i) {
      fail_unless(GST_BUFFER_DTS_IS_VALID(output[i].get()) && output[i]->dts <= output[i]->pts);
      fail_unless(i == 0 || output[i - 1]->dts < output[i]->dts);
    }
  }

  void check_error(const char* words) const {
    const std::string text = pop_report(harness.get());
    fail_unless(text.find(words) != text.npos, "\"%s\" lacks \"%s\"", text.c_str(), words);
  }

  [[nodiscard]] int count_warnings() const {
    int count = 0;
    while (pop_message(harness.get(), GST_MESSAGE_WARNING)) ++count;
    return count;
  }

  HarnessPtr harness;
  std::string caps;
  SampleMetas metas{kWidth, kHeight};
  std::function<int(int x, int y, int number)> paint = [](int x, int y, int number) {
    return noise((x + number) / 4, y / 4, 0);
  };
  int pushed = 0;
  std::vector<BufferPtr> output;
};

/// A macro, so that a failure names its line.
#define CHECK_TYPES(encoding, expected)                          \
  do {                                                           \
    const std::string actual = (encoding).types();               \
    fail_unless(actual == (expected), "got %s", actual.c_str()); \
  } while (false)

inline constexpr char kPlan[] = "IbBbPbPPbbBbPiBbPIbBP";

inline GstEvent* upstream_request(GstClockTime running_time) {
  return gst_video_event_new_upstream_force_key_unit(running_time, TRUE, 1);
}

}  // namespace cllookahead::test
