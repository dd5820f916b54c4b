#include "gst/x265/codec.hpp"

#include <gst/pbutils/codec-utils.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <map>
#include <utility>

#include "gst/lib/common/text.hpp"
#include "gst/x265/parameters.hpp"
#include "gst/x265/units.hpp"

namespace cllookahead::x265 {

namespace {

using namespace encode;

/// By FrameType.
constexpr std::array kTypes = {X265_TYPE_IDR, X265_TYPE_I, X265_TYPE_P, X265_TYPE_BREF,
                               X265_TYPE_B};

std::span<uint8_t> unit_of(const x265_nal& nal) {
  constexpr int kLengthBytes = 4;
  return {nal.payload + kLengthBytes, nal.payload + nal.sizeBytes};
}

/// The two kilobytes of text with libx265's settings, which it repeats with the parameter sets.
bool is_settings_text(const x265_nal& nal) {
  constexpr int kUnregisteredUserData = 5;
  return nal.type == NAL_UNIT_PREFIX_SEI && unit_of(nal)[2] == kUnregisteredUserData;
}

/// For the picture as libx265 has padded it.
OffsetGrid grid_of(const x265_param& param, const GstVideoInfo& video) {
  const int size = param.rc.qgSize == 8 ? 8 : 16;
  return {{video.width, video.height},
          (param.sourceWidth + size - 1) / size,
          (param.sourceHeight + size - 1) / size,
          size};
}

bool level_holds(const Declared& declared, const Rates& rates) {
  const auto level = std::ranges::find(kH265Levels, declared.level, &Level::number);
  // libx265 has more levels, up to one with no limits.
  return level == std::end(kH265Levels) || TieredLevel{&*level, declared.high_tier}.holds(rates);
}

/// Whether rate control has nothing to decide, given that offsets have replaced `qcomp`.
bool codes_frames_at_crf(const x265_param& param) {
  const auto& rc = param.rc;
  return rc.rateControlMode == X265_RC_CRF && rc.vbvBufferSize == 0 && rc.zoneCount == 0 &&
         !rc.bStatRead && !rc.bStatWrite;
}

/// libx265 has no log callback, and does not name these two causes among its errors.
std::string refusal_of(const x265_param& param) {
  const std::optional<TieredLevel> level = find_level(param, rates_of(param));
  if (param.maxCUSize == 16 && !(level && holds_stream(*level, param, rates_of(param)))) {
    return "This size or rate needs H.265 level 5 or more, which allows neither ctu=16 nor a "
           "picture with a side below 32.";
  }
  constexpr int kUsualMostReferences = 6;
  return std::string("libx265 refuses these settings. ") +
         (param.maxNumReferences > kUsualMostReferences
              ? "H.265 allows 6 references beside a pyramid of B-frames, and 8 without B-frames."
              : "It gives its reason on standard error, unless its log-level is none.");
}

class X265Codec final : public Codec {
 public:
  explicit X265Codec(const CodecSetup& setup);

  [[nodiscard]] const CodecFacts& facts() const override { return facts_; }
  std::optional<Packet> encode(const CodecInput& input) override;
  std::optional<Packet> flush() override { return call(nullptr); }
  bool change_rate(const CodecSetup& setup) override;

 private:
  void settle_tier(std::span<const x265_nal> nals) const;
  ParameterSets parameter_sets();
  void grow_buffer(GstClockTime duration);
  void follow_frame_rate(GstClockTime duration);
  bool reconfigure();
  std::optional<Packet> call(x265_picture* picture);
  void pack(std::span<const x265_nal> nals, int64_t number);

  Parameters opened_with_;
  const x265_api& api_;
  std::unique_ptr<x265_encoder, void (*)(x265_encoder*)> handle_;
  ParamPtr parameters_;  ///< As libx265 adjusted them on opening, with the newest rate.
  CodecFacts facts_;
  double buffer_ = 0;  ///< The kbit that libx265 has been told of so far.
  int header_bytes_ = 0;
  bool has_variable_rate_;
  double recent_seconds_ = 0;  ///< A fading mean of the frames' durations.
  double rate_scale_ =
      1;  ///< That mean, when last acted on, over the duration that libx265 assumes.
  std::vector<float> offsets_;
  /// By frame. libx265's own user data would overrun a recycled frame's shorter message.
  std::map<int64_t, std::vector<Bytes>> captions_;
  Bytes access_unit_;
};

X265Codec::X265Codec(const CodecSetup& setup)
    : opened_with_(setup),
      api_(opened_with_.api()),
      handle_(nullptr, api_.encoder_close),
      parameters_(allocate_param(api_)),
      has_variable_rate_(has_variable_rate(setup.input->info) &&
                         !opened_with_.has_own_frame_rate()) {
  const GstVideoInfo& video = setup.input->info;
  x265_param& wanted = opened_with_.native();
  facts_.picture = {opened_with_.format().raw.layout, wanted.sourceWidth, wanted.sourceHeight};
  errno = 0;
  handle_.reset(api_.encoder_open(&wanted));
  if (!handle_ && errno == ENOMEM) throw std::bad_alloc();
  if (!handle_) {
    throw ElementError(GST_STREAM_ERROR_ENCODE, refusal_of(wanted));
  }
  // libx265 copies its zones into an array that must be there already.
  if (wanted.rc.zoneCount > 0) parameters_->rc.zones = x265_zone_alloc(wanted.rc.zoneCount, 0);
  api_.encoder_parameters(handle_.get(), parameters_.get());
  const x265_param& actual = *parameters_;

  const ParameterSets sets = parameter_sets();
  const Bytes declared = sets.profile_tier_level();
  facts_.declared = {actual.bframes, actual.bBPyramid && actual.bframes > 1, declared.back() / 3,
                     (declared.front() & kHighTierBit) != 0};
  facts_.declared.block_qps =
      actual.rc.aqMode != X265_AQ_NONE || actual.bAQMotion || rates_of(actual).has_vbv();
  facts_.preset = setup.options.preset();
  facts_.takes_types = setup.plan.has_value();
  facts_.key_int_max = opened_with_.key_int_max();
  // It fills its lookahead and a run beyond that, and each frame thread holds a frame.
  const bool looks_ahead = actual.bframes > 0 || actual.lookaheadDepth > 0;
  facts_.delay = (looks_ahead ? actual.lookaheadDepth + actual.bframes + 2 : 0) +
                 (!looks_ahead && actual.frameNumThreads == 1 ? 0 : actual.frameNumThreads);
  facts_.is_in_pass = actual.rc.bStatRead || actual.rc.bStatWrite;
  facts_.warning = opened_with_.warning();
  if (opened_with_.has_own_frame_rate()) {
    facts_.frame_duration = gst_util_uint64_scale_ceil(GST_SECOND, actual.fpsDenom, actual.fpsNum);
  }
  facts_.rates = opened_with_.rates();
  buffer_ = facts_.rates.buffer;
  if (opened_with_.is_steered()) {
    facts_.steering = {actual.rc.rfConstant,
                       {facts_.rates.first_fill(actual.rc.vbvBufferInit), 8.0 * header_bytes_}};
  }
  if (facts_.steering || actual.rc.rateControlMode == X265_RC_CRF) {
    facts_.quantizer = {actual.rc.rfConstant, 1.0 * actual.rc.qpMin, 1.0 * actual.rc.qpMax,
                        facts_.steering ? !facts_.rates.has_vbv() : codes_frames_at_crf(actual)};
    facts_.quantizer.level = actual.rc.rfConstant;
  }
  facts_.grid = grid_of(actual, video);
  facts_.offsets = opened_with_.offset_rules();
  facts_.headers = decoder_configuration(sets, actual.internalCsp, api_.bit_depth);
  facts_.caps =
      kFormats.stream_caps(opened_with_.format(), facts_.headers,
                           gst_codec_utils_h265_caps_set_level_tier_and_profile, declared);
  // With blocks of 8 it copies offsets for whole blocks of 16, more than it reads.
  offsets_.resize(static_cast<size_t>(facts_.grid.columns + 1) * (facts_.grid.rows + 1));
}

// libx265 declares the main tier whenever the first rate fits it.
void X265Codec::settle_tier(std::span<const x265_nal> nals) const {
  if (!opened_with_.needs_high_tier()) return;
  for (const x265_nal& nal : nals) {
    if (nal.type == NAL_UNIT_VPS || nal.type == NAL_UNIT_SPS) declare_high_tier(unit_of(nal));
  }
}

ParameterSets X265Codec::parameter_sets() {
  x265_nal* nals = nullptr;
  uint32_t count = 0;
  header_bytes_ = api_.encoder_headers(handle_.get(), &nals, &count);
  if (header_bytes_ < 0) throw ElementError(GST_STREAM_ERROR_ENCODE, "libx265 wrote no headers.");
  settle_tier(std::span(nals, count));
  ParameterSets sets;
  for (const x265_nal& nal : std::span(nals, count)) {
    const auto unit = unit_of(nal);
    if (nal.type == NAL_UNIT_VPS) sets.video.assign(unit.begin(), unit.end());
    if (nal.type == NAL_UNIT_SPS) sets.sequence.assign(unit.begin(), unit.end());
    if (nal.type == NAL_UNIT_PPS) sets.picture.assign(unit.begin(), unit.end());
  }
  return sets;
}

std::optional<Packet> X265Codec::encode(const CodecInput& input) {
  if (has_variable_rate_ && facts_.rates != Rates{}) follow_frame_rate(input.duration);
  if (buffer_ < facts_.rates.buffer) grow_buffer(input.duration);
  x265_picture picture;
  api_.picture_init(parameters_.get(), &picture);
  for (int i = 0; const Plane& plane : input.picture->planes) {
    picture.planes[i] = plane.data;
    picture.stride[i++] = plane.stride;
  }
  picture.pts = input.number;
  if (input.type) picture.sliceType = kTypes[index_of(*input.type)];
  if (!input.qps.offsets.empty()) {
    std::ranges::copy(input.qps.offsets, offsets_.begin());
    picture.quantOffsets = offsets_.data();
    if (input.qps.slice_qp) picture.forceqp = *input.qps.slice_qp + 1;  // 0 is none.
  }
  captions_[input.number] = input.picture->captions;
  return call(&picture);
}

std::optional<Packet> X265Codec::call(x265_picture* picture) {
  x265_nal* nals = nullptr;
  uint32_t count = 0;
  x265_picture coded;
  api_.picture_init(parameters_.get(), &coded);
#if X265_BUILD >= 210 && X265_BUILD < 213
  x265_picture* output[MAX_SCALABLE_LAYERS] = {&coded};  // Only x265 4.0 wants one for each layer.
#else
  x265_picture* output = &coded;
#endif
  const int frames = api_.encoder_encode(handle_.get(), &nals, &count, picture, output);
  if (frames < 0) {
    throw ElementError(GST_STREAM_ERROR_ENCODE,
                       "libx265 could not encode a frame, most likely for lack of memory.");
  }
  if (frames == 0) return std::nullopt;
  const std::span units(nals, count);
  settle_tier(units);
  pack(units, coded.pts);
  const bool keyframe = std::ranges::any_of(units, [](const x265_nal& nal) {
    return nal.type >= NAL_UNIT_CODED_SLICE_BLA_W_LP && nal.type <= NAL_UNIT_CODED_SLICE_CRA;
  });
  Packet packet{access_unit_, coded.pts,
                static_cast<FrameType>(std::ranges::find(kTypes, coded.sliceType) - kTypes.begin()),
                keyframe};
  for (const x265_nal& nal : units) {
    if (nal.type < NAL_UNIT_VPS) packet.slice_bytes += nal.sizeBytes;
  }
  if (facts_.steering && facts_.rates.has_vbv()) {
    packet.guard_qp = coded.frameData.rateFactor - facts_.steering->crf;
  }
  return packet;
}

void X265Codec::pack(std::span<const x265_nal> nals, int64_t number) {
  const bool byte_stream = opened_with_.format().byte_stream;
  std::vector<Bytes> captions = std::move(captions_.at(number));
  captions_.erase(number);
  access_unit_.clear();
  for (const x265_nal& nal : nals) {
    const bool is_parameter_set = nal.type >= NAL_UNIT_VPS && nal.type <= NAL_UNIT_PPS;
    if ((is_parameter_set && !byte_stream) || (number > 0 && is_settings_text(nal))) continue;
    if (nal.type < NAL_UNIT_VPS) {  // Captions come before the first slice.
      for (const Bytes& caption : std::exchange(captions, {}))
        append_unit(access_unit_, user_data_unit(caption), byte_stream);
    }
    append_unit(access_unit_, unit_of(nal), byte_stream);
  }
}

bool X265Codec::change_rate(const CodecSetup& setup) {
  Parameters parameters(setup);
  const x265_param& wanted = parameters.native();
  const Rates rates = parameters.rates();
  const bool can_follow = wanted.rc.rateControlMode == X265_RC_CRF ||
                          (rates.is_constant() && facts_.rates.is_constant());
  if (!can_follow || wanted.rc.rateControlMode != parameters_->rc.rateControlMode ||
      rates.mode() != facts_.rates.mode() || rates.has_vbv() != facts_.rates.has_vbv() ||
      parameters_->bEmitHRDSEI || (rates.has_vbv() && !level_holds(facts_.declared, rates))) {
    return false;
  }
  facts_.rates = rates;
  if (rates.mode() == RateMode::kQuality) {
    parameters_->rc.rfConstant = wanted.rc.rfConstant;
    facts_.quantizer.crf_qp = facts_.quantizer.level = wanted.rc.rfConstant;
  }
  buffer_ = std::min<double>(buffer_, rates.buffer);
  return reconfigure();
}

// A buffer that grew at once would be nearly empty, and libx265 would starve the frames to fill it.
// A much higher rate rises with it, as the buffer must hold two frames.
void X265Codec::grow_buffer(GstClockTime duration) {
  constexpr double kShare = 0.25;
  const double earned = 1.0 * facts_.rates.peak * facts_.rates.usable(duration) / GST_SECOND;
  buffer_ = std::min<double>(buffer_ + kShare * std::min(earned, buffer_), facts_.rates.buffer);
  reconfigure();
}

// libx265 gives every frame the same time, so its rates must scale with the frames' true durations.
void X265Codec::follow_frame_rate(GstClockTime duration) {
  constexpr double kFramesRemembered = 8;
  constexpr double kTolerance = 0.05;
  const double seconds = static_cast<double>(facts_.rates.usable(duration)) / GST_SECOND;
  recent_seconds_ += (seconds - recent_seconds_) / (recent_seconds_ > 0 ? kFramesRemembered : 1);
  const double scale = recent_seconds_ * parameters_->fpsNum / parameters_->fpsDenom;
  if (std::abs(scale / rate_scale_ - 1) < kTolerance) return;
  rate_scale_ = scale;
  reconfigure();
}

// In x265 3.5 to 4.2 a plain reconfiguration succeeds and changes nothing: it moves the encoder to
// a second copy of the parameters, while rate control goes on reading the first. A call that also
// changes `forceFlush` returns before that move. So one such call sets the flag, with another CRF
// so that it counts as a change of rate, and a second clears it before any frame is taken.
bool X265Codec::reconfigure() {
  x265_param& param = *parameters_;
  const auto scaled = [this](int rate) {
    return rate == 0 ? 0 : static_cast<int>(std::clamp(std::round(rate * rate_scale_), 1.0, 2e6));
  };
  const Rates& asked = facts_.rates;
  const double least_frames =
      asked.has_vbv() ? std::min(kLeastBufferedFrames, buffered_frames(param, asked)) : 0;
  set_rates(
      param,
      within_buffer(param, {scaled(asked.bitrate), scaled(asked.peak), static_cast<int>(buffer_)},
                    least_frames));
  const double crf = std::exchange(param.rc.rfConstant, param.rc.rfConstant > 25 ? 0.5 : 50.5);
  param.forceFlush = 1;
  const bool set = api_.encoder_reconfig(handle_.get(), &param) == 0;
  param.rc.rfConstant = crf;
  param.forceFlush = 0;
  return api_.encoder_reconfig(handle_.get(), &param) == 0 && set;
}

/// libx265's VBV looks ahead only over frames whose types are left to it. Given the plan's, it
/// would code at the CRF until its buffer runs low, and then starve whichever frames come next.
/// All passes follow the plan, since the statistics only fit a pass with the same offsets.
std::unique_ptr<Codec> open_codec(const CodecSetup& wanted) {
  CodecSetup setup = wanted;
  Parameters planned(setup);
  const x265_param& param = planned.native();
  const bool has_vbv = planned.rates().has_vbv();
  const bool has_ceiling = planned.offset_rules() && planned.rates().mode() == RateMode::kQuality &&
                           has_vbv && !param.rc.bStatRead && !param.rc.bStatWrite;
  // That VBV does not count the text with its settings, which alone can empty a small buffer.
  if (has_ceiling || (planned.is_steered() && has_vbv)) {
    setup.options.option_string.insert(0, "info=0:");
  }
  if (has_ceiling) {
    setup.plan.reset();
    setup.is_given_keyframes = true;
    // The plan's limits still hold, but runs longer than the preset's would code worse.
    const int bframes = std::min(param.bframes, Parameters(setup).native().bframes);
    setup.options.option_string +=
        format_text(":bframes=%d:b-pyramid=%d", bframes, param.bBPyramid);
  }
  return std::make_unique<X265Codec>(setup);
}

}  // namespace

const CodecLibrary kLibrary = {
    .name = "x265",
    .version = X265_BUILD,
    .marks_fields = false,
    .propagates_on_types = false,
    .formats = kFormats,
    .check = [](const CodecSetup& setup) { const Parameters checked(setup); },
    .open = open_codec};

}  // namespace cllookahead::x265
