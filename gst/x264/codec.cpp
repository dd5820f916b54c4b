#include "gst/x264/codec.hpp"

#include "gst/common/errors.hpp"

#define GST_CAT_DEFAULT clx264enc_debug

namespace cllookahead::x264 {

namespace {

bool limits_rate(const x264_param_t& param) {
  return param.rc.i_vbv_buffer_size > 0 && param.rc.i_vbv_max_bitrate > 0 &&
         param.rc.i_vbv_max_bitrate < kBoundlessVbv;
}

bool is_constant_bitrate(const x264_param_t& param) {
  return limits_rate(param) && param.rc.i_vbv_max_bitrate <= param.rc.i_bitrate;
}

}  // namespace

Codec::Codec(x264_param_t wanted, GstElement* element) : element_(element) {
  wanted.pf_log = log;
  wanted.p_log_private = this;
  handle_.reset(x264_encoder_open(&wanted));
  if (!handle_) fail("libx264 refuses these settings");
  x264_encoder_parameters(handle_.get(), &parameters_);
}

int Codec::longest_delay() const { return x264_encoder_maximum_delayed_frames(handle_.get()); }

bool Codec::has_delayed_frames() const { return x264_encoder_delayed_frames(handle_.get()) > 0; }

ParameterSets Codec::parameter_sets() {
  constexpr int kPrefixBytes = 4;  // A long start code or a length.
  x264_nal_t* nals = nullptr;
  int count = 0;
  if (x264_encoder_headers(handle_.get(), &nals, &count) < 0) fail("libx264 wrote no headers");
  ParameterSets sets;
  for (const x264_nal_t& nal : std::span(nals, count)) {
    if (nal.i_type != NAL_SPS && nal.i_type != NAL_PPS) continue;
    (nal.i_type == NAL_SPS ? sets.sps : sets.pps)
        .assign(nal.p_payload + kPrefixBytes, nal.p_payload + nal.i_payload);
  }
  return sets;
}

std::optional<Packet> Codec::encode(x264_picture_t* picture) {
  x264_nal_t* nals = nullptr;
  int count = 0;
  x264_picture_t encoded;
  const int size = x264_encoder_encode(handle_.get(), &nals, &count, picture, &encoded);
  if (size < 0) fail("libx264 could not encode a frame");
  if (size == 0) return std::nullopt;
  return Packet{{nals[0].p_payload, static_cast<size_t>(size)},
                encoded.i_pts,
                encoded.i_dts,
                encoded.b_keyframe != 0};
}

bool Codec::change_rate(const x264_param_t& wanted) {
  // A running libx264 takes a new CRF, short of lossless, or a new constant bitrate.
  const bool can_follow = wanted.rc.i_rc_method == X264_RC_CRF
                              ? wanted.rc.f_rf_constant >= 1
                              : is_constant_bitrate(wanted) && is_constant_bitrate(parameters_);
  if (!can_follow || wanted.rc.i_rc_method != parameters_.rc.i_rc_method ||
      limits_rate(wanted) != limits_rate(parameters_) ||
      parameters_.i_nal_hrd != X264_NAL_HRD_NONE) {
    return false;
  }
  parameters_.rc.f_rf_constant = wanted.rc.f_rf_constant;
  parameters_.rc.i_bitrate = wanted.rc.i_bitrate;
  if (limits_rate(wanted)) {
    parameters_.rc.i_vbv_max_bitrate = wanted.rc.i_vbv_max_bitrate;
    parameters_.rc.i_vbv_buffer_size = wanted.rc.i_vbv_buffer_size;
  }
  return x264_encoder_reconfig(handle_.get(), &parameters_) == 0;
}

void Codec::log(void* self, int level, const char* format, va_list arguments) noexcept {
  auto& codec = *static_cast<Codec*>(self);
  StringPtr text(g_strchomp(g_strdup_vprintf(format, arguments)));
  GST_CAT_LEVEL_LOG(GST_CAT_DEFAULT, level <= X264_LOG_WARNING ? GST_LEVEL_WARNING : GST_LEVEL_INFO,
                    codec.element_, "libx264: %s", text.get());
  if (level == X264_LOG_ERROR) {
    const std::lock_guard lock(codec.error_mutex_);
    codec.last_error_ = std::move(text);
  }
}

void Codec::fail(const std::string& what) {
  const std::lock_guard lock(error_mutex_);
  throw ElementError(GST_STREAM_ERROR_ENCODE,
                     what + (last_error_ ? std::string(": ") + last_error_.get() : "") + ".");
}

}  // namespace cllookahead::x264
