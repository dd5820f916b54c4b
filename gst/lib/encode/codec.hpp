// What a coding library must offer in order to follow a plan. Failures throw ElementError.
#pragma once

#include <gst/video/video.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/plan/rate_control.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/frame_clock.hpp"
#include "gst/lib/encode/caps.hpp"
#include "gst/lib/encode/options.hpp"
#include "gst/lib/encode/picture.hpp"
#include "gst/lib/encode/plan_outline.hpp"

namespace cllookahead::encode {

/// The libraries ignore offsets with AQ off, and take a strength of 0 to mean off.
inline constexpr double kNegligibleAqStrength = 1e-6;
/// The time that intra refresh takes for a picture, where no keyframe interval is set.
inline constexpr int kDefaultRefreshFrames = 250;

/// For settings that are malformed or contradict the caps.
[[noreturn]] inline void refuse(const std::string& text, Origin origin = Origin::current()) {
  throw ElementError(GST_LIBRARY_ERROR_SETTINGS, text, origin);
}

/// What a stream's headers declare, of the things that can change while playing.
struct Declared {
  int bframes = 0;
  bool b_pyramid = false;
  int level = 0;  ///< In the codec's own numbers.
  bool high_tier = false;
  bool lossless = false;
  bool block_qps = true;  ///< Whether blocks may have other QPs than their slice.
};

/// All that a codec is opened from. It borrows the input and the pad.
struct CodecSetup {
  Options options;
  const GstVideoCodecState* input = nullptr;
  GstPad* source_pad = nullptr;     ///< Its peer chooses profile, level and stream format.
  std::optional<PlanOutline> plan;  ///< Without one, the library's own lookahead stays on.
  bool is_given_keyframes = false;  ///< Then that lookahead adds none unless the user asks.
  std::optional<Declared> keep;     ///< Overrules the plan and cuts the rates down.
};

/// Of a codec that codes at one CRF, and gets each frame's level through the offsets.
struct Steering {
  double crf = 0;
  RateControl::Start start;
};

/// As the library settled them on opening.
struct CodecFacts {
  PictureFormat picture;
  Declared declared;
  Preset preset = Preset::kMedium;
  bool takes_types = false;  ///< If not, it looks ahead itself.
  unsigned key_int_max = 0;  ///< That the plan must be held to; 0 for any.
  int delay = 0;             ///< The most frames that it holds.
  bool is_in_pass = false;   ///< It reads or writes statistics, which count its frames.
  bool refreshes = false;    ///< It can answer a request with intra refresh.
  Rates rates;
  /// Of every frame, if the user has given the library a frame rate of its own.
  std::optional<GstClockTime> frame_duration;
  std::optional<Steering> steering;  ///< If it leaves the bitrate to RateControl.
  Quantizer quantizer;
  OffsetGrid grid;
  std::optional<OffsetRules> offsets;  ///< Empty if the plan's offsets are not to be used.
  CapsPtr caps;                        ///< The codec's own fields.
  std::vector<uint8_t> headers;        ///< The parameter sets.
  std::string warning;                 ///< Of a setting that it could not keep, or empty.
};

struct CodecInput {
  int64_t number = 0;  ///< From 0, in display order.
  const Picture* picture = nullptr;
  GstClockTime duration = 0;      ///< Above 0.
  std::optional<FrameType> type;  ///< Empty leaves it to the library.
  FrameQps qps;                   ///< On the codec's grid, or empty.
  bool starts_refresh = false;
};

struct Packet {
  std::span<const uint8_t> bytes;  ///< Valid until the codec's next call.
  int64_t number = 0;
  FrameType type = FrameType::kP;
  bool keyframe = false;
  size_t slice_bytes = 0;
  double guard_qp = 0;  ///< What the library's VBV has added to the CRF.
};

/// One opening of a library.
class Codec {
 public:
  virtual ~Codec() = default;

  [[nodiscard]] virtual const CodecFacts& facts() const = 0;
  /// Copies all that it needs of `input`.
  virtual std::optional<Packet> encode(const CodecInput& input) = 0;
  /// The next delayed frame, if there is one. No picture may follow.
  virtual std::optional<Packet> flush() = 0;
  /// Takes over the rate options of `wanted`. Returns false if that needs a new opening.
  virtual bool change_rate(const CodecSetup& wanted) = 0;
};

struct CodecLibrary {
  const char* name;
  unsigned version;
  bool marks_fields;         ///< Its headers tell interlaced video from progressive.
  bool propagates_on_types;  ///< It finds QP offsets itself for frames whose types it is given.
  const CodecFormats& formats;
  /// Throws for settings that are malformed or contradict the caps.
  void (*check)(const CodecSetup& setup);
  std::unique_ptr<Codec> (*open)(const CodecSetup& setup);
};

}  // namespace cllookahead::encode
