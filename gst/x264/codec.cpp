#include "gst/x264/codec.hpp"

#include <algorithm>
#include <mutex>

#include "gst/lib/common/element.hpp"
#include "gst/x264/levels.hpp"
#include "gst/x264/parameters.hpp"
#include "gst/x264/vbv_guard.hpp"

namespace cllookahead::x264 {

namespace {

using namespace encode;

/// By FrameType.
constexpr std::array kTypes = {X264_TYPE_IDR, X264_TYPE_I, X264_TYPE_P, X264_TYPE_BREF,
                               X264_TYPE_B};

int picture_structure(const Fields& fields) {
  if (!fields.interlaced) return PIC_STRUCT_PROGRESSIVE;
  if (fields.repeats_first) {
    return fields.top_first ? PIC_STRUCT_TOP_BOTTOM_TOP : PIC_STRUCT_BOTTOM_TOP_BOTTOM;
  }
  return fields.top_first ? PIC_STRUCT_TOP_BOTTOM : PIC_STRUCT_BOTTOM_TOP;
}

/// libx264 reads the messages only when it writes the frame, and frees them then.
x264_sei_t caption_messages(const Picture& picture) {
  constexpr int kRegisteredUserData = 4;
  x264_sei_t sei{0, g_new(x264_sei_payload_t, picture.captions.size()), g_free};
  for (const std::vector<uint8_t>& caption : picture.captions) {
    sei.payloads[sei.num_payloads++] = {
        static_cast<int>(caption.size()), kRegisteredUserData,
        static_cast<uint8_t*>(g_memdup2(caption.data(), caption.size()))};
  }
  return sei;
}

class X264Codec final : public Codec {
 public:
  explicit X264Codec(const CodecSetup& setup);

  [[nodiscard]] const CodecFacts& facts() const override { return facts_; }
  std::optional<Packet> encode(const CodecInput& input) override;
  std::optional<Packet> flush() override;
  bool change_rate(const CodecSetup& setup) override;

 private:
  ParameterSets parameter_sets();
  void note_parameters();
  std::optional<Packet> call(x264_picture_t* picture);
  static void log(void* self, int level, const char* format, va_list arguments) noexcept;
  [[noreturn]] void fail(const std::string& what, Origin origin = Origin::current());

  GstElement* element_;
  std::mutex error_mutex_;  ///< libx264 logs from its own threads.
  StringPtr last_error_;
  x264_param_t parameters_{};  ///< As libx264 adjusted them on opening.
  /// The same for a frame that has its bottom field first, and for one that has its top field.
  std::array<x264_param_t, 2> by_field_order_{};
  bool is_interlaced_;
  int colour_space_ = 0;
  int64_t clock_ = 0;
  std::optional<VbvGuard> guard_;
  CodecFacts facts_;
  Owned<x264_t, x264_encoder_close> handle_;  ///< Last, since it logs while closing.
};

X264Codec::X264Codec(const CodecSetup& setup)
    : element_(GST_PAD_PARENT(setup.source_pad)),
      is_interlaced_(GST_VIDEO_INFO_IS_INTERLACED(&setup.input->info)) {
  const GstVideoInfo& video = setup.input->info;
  Parameters wanted(setup);
  wanted.native().pf_log = log;
  wanted.native().p_log_private = this;
  handle_.reset(x264_encoder_open(&wanted.native()));
  if (!handle_) fail("libx264 refuses these settings");
  x264_encoder_parameters(handle_.get(), &parameters_);
  note_parameters();

  colour_space_ = wanted.format().raw.colour_space;
  facts_.picture = {wanted.format().raw.layout, parameters_.i_width, parameters_.i_height};
  facts_.declared = {parameters_.i_bframe, parameters_.i_bframe_pyramid != X264_B_PYRAMID_NONE,
                     parameters_.i_level_idc};
  facts_.declared.lossless = is_lossless(parameters_);
  facts_.preset = setup.options.preset();
  facts_.takes_types = setup.plan.has_value();
  facts_.key_int_max = wanted.key_int_max();
  facts_.delay = x264_encoder_maximum_delayed_frames(handle_.get());
  facts_.is_in_pass = parameters_.rc.b_stat_read || parameters_.rc.b_stat_write;
  facts_.refreshes = parameters_.b_intra_refresh && setup.options.in_bin.may_refresh;
  facts_.rates = wanted.is_steered() ? wanted.rates() : rates_of(parameters_);
  if (wanted.is_steered()) {
    facts_.steering = {parameters_.rc.f_rf_constant,
                       {facts_.rates.first_fill(parameters_.rc.f_vbv_buffer_init)}};
    // Each slice takes the others to keep to their plan.
    facts_.steering->start.is_guard_weak = parameters_.b_sliced_threads != 0;
    if (facts_.rates.has_vbv()) guard_.emplace(parameters_, setup.plan && setup.plan->depth > 0);
  }
  facts_.grid = {{video.width, video.height}, columns_of(parameters_), rows_of(parameters_)};
  facts_.offsets = wanted.offset_rules();
  const ParameterSets sets = parameter_sets();
  facts_.caps = stream_caps(wanted.format(), sets);
  facts_.headers = sets.sps;
  facts_.headers.insert(facts_.headers.end(), sets.pps.begin(), sets.pps.end());
}

void X264Codec::note_parameters() {
  if (parameters_.rc.i_rc_method == X264_RC_CRF) {
    facts_.quantizer.crf_qp = parameters_.rc.f_rf_constant + qp_shift(parameters_);
    facts_.quantizer.level = parameters_.rc.f_rf_constant;
    facts_.quantizer.min_qp = parameters_.rc.i_qp_min;
    if (facts_.steering) facts_.steering->crf = parameters_.rc.f_rf_constant;
  }
  by_field_order_.fill(parameters_);
  by_field_order_[0].b_tff = 0;
  by_field_order_[1].b_tff = 1;
}

ParameterSets X264Codec::parameter_sets() {
  constexpr int kPrefixBytes = 4;  // A long start code or a length.
  x264_nal_t* nals = nullptr;
  int count = 0;
  const int bytes = x264_encoder_headers(handle_.get(), &nals, &count);
  if (bytes < 0) fail("libx264 wrote no headers");
  if (facts_.steering) facts_.steering->start.header_bits = 8.0 * bytes;
  ParameterSets sets;
  for (const x264_nal_t& nal : std::span(nals, count)) {
    if (nal.i_type != NAL_SPS && nal.i_type != NAL_PPS) continue;
    (nal.i_type == NAL_SPS ? sets.sps : sets.pps)
        .assign(nal.p_payload + kPrefixBytes, nal.p_payload + nal.i_payload);
  }
  return sets;
}

std::optional<Packet> X264Codec::encode(const CodecInput& input) {
  x264_picture_t picture;
  x264_picture_init(&picture);
  picture.img.i_csp = colour_space_;
  for (const Plane& plane : input.picture->planes) {
    picture.img.plane[picture.img.i_plane] = plane.data;
    picture.img.i_stride[picture.img.i_plane++] = plane.stride;
  }
  picture.i_pts = clock_;
  // Read only at a variable rate. Its VBV sums would overflow once a frame's time held 4.6 Gbit.
  clock_ += static_cast<int64_t>(facts_.rates.usable(input.duration));
  picture.opaque = GSIZE_TO_POINTER(input.number);
  if (input.type) picture.i_type = kTypes[index_of(*input.type)];
  if (!input.qps.offsets.empty()) picture.prop.quant_offsets = input.qps.offsets.data();
  if (guard_ && input.type)
    guard_->force_qp(picture, *input.type, input.qps.offsets, facts_.quantizer);
  picture.extra_sei = caption_messages(*input.picture);
  if (input.starts_refresh) x264_encoder_intra_refresh(handle_.get());
  if (is_interlaced_) {
    // Decoders trust the order of the fields' numbers over the timing message, and libx264 takes
    // that from the parameters. It reads them when it codes the frame, so they have the newest
    // rate.
    picture.i_pic_struct = picture_structure(input.picture->fields);
    picture.param = &by_field_order_[input.picture->fields.top_first ? 1 : 0];
  }
  return call(&picture);
}

std::optional<Packet> X264Codec::flush() {
  while (x264_encoder_delayed_frames(handle_.get()) > 0) {
    if (auto packet = call(nullptr)) return packet;
  }
  return std::nullopt;
}

std::optional<Packet> X264Codec::call(x264_picture_t* picture) {
  x264_nal_t* nals = nullptr;
  int count = 0;
  x264_picture_t coded;
  const int size = x264_encoder_encode(handle_.get(), &nals, &count, picture, &coded);
  if (size < 0) fail("libx264 could not encode a frame");
  if (size == 0) return std::nullopt;
  Packet packet{{nals[0].p_payload, static_cast<size_t>(size)},
                static_cast<int64_t>(GPOINTER_TO_SIZE(coded.opaque)),
                static_cast<FrameType>(std::ranges::find(kTypes, coded.i_type) - kTypes.begin()),
                coded.b_keyframe != 0};
  for (const x264_nal_t& nal : std::span(nals, count)) {
    if (nal.i_type <= NAL_SLICE_IDR) packet.slice_bytes += nal.i_payload;
  }
  if (guard_) packet.guard_qp = guard_->added_qp(coded, packet.type, facts_.quantizer);
  return packet;
}

bool X264Codec::change_rate(const CodecSetup& setup) {
  Parameters parameters(setup);
  const x264_param_t& wanted = parameters.native();
  const Rates rates = parameters.rates();
  // A running libx264 takes a new CRF, short of lossless, or a new constant bitrate.
  const bool can_follow = wanted.rc.i_rc_method == X264_RC_CRF
                              ? !is_lossless(wanted)
                              : rates.is_constant() && facts_.rates.is_constant();
  if (!can_follow || wanted.rc.i_rc_method != parameters_.rc.i_rc_method ||
      rates.mode() != facts_.rates.mode() || rates.has_vbv() != facts_.rates.has_vbv() ||
      parameters_.i_nal_hrd != X264_NAL_HRD_NONE ||
      (!parameters.has_own_level() && !level_holds(parameters_, rates))) {
    return false;
  }
  x264_param_t changed = parameters_;
  changed.rc.f_rf_constant = wanted.rc.f_rf_constant;
  if (rates.has_vbv()) set_rates(changed, rates_of(wanted));
  if (x264_encoder_reconfig(handle_.get(), &changed) != 0) return false;
  parameters_ = changed;
  facts_.rates = rates;
  note_parameters();
  return true;
}

void X264Codec::log(void* self, int level, const char* format, va_list arguments) noexcept {
  auto& codec = *static_cast<X264Codec*>(self);
  StringPtr text(g_strchomp(g_strdup_vprintf(format, arguments)));
  CL_WRITE_LOG(level <= X264_LOG_WARNING ? GST_LEVEL_WARNING : GST_LEVEL_INFO, codec.element_,
               "libx264: %s", text.get());
  if (level == X264_LOG_ERROR) {
    const std::lock_guard lock(codec.error_mutex_);
    codec.last_error_ = std::move(text);
  }
}

// libx264 gives its log callback a reason for everything but a failed allocation or thread.
void X264Codec::fail(const std::string& what, Origin origin) {
  const std::lock_guard lock(error_mutex_);
  if (!last_error_) {
    throw ElementError(GST_RESOURCE_ERROR_NO_SPACE_LEFT,
                       "libx264 ran out of memory or could not start a thread. Fewer threads or a "
                       "faster speed-preset need less.",
                       origin);
  }
  const std::string report = what + ": " + last_error_.get();
  throw ElementError(GST_STREAM_ERROR_ENCODE, report + (report.ends_with('.') ? "" : "."), origin);
}

}  // namespace

const CodecLibrary kLibrary = {
    .name = "x264",
    .version = X264_BUILD,
    .marks_fields = true,
    .propagates_on_types = true,
    .formats = kFormats,
    .check = [](const CodecSetup& setup) { const Parameters checked(setup); },
    .open = [](const CodecSetup& setup) -> std::unique_ptr<Codec> {
      return std::make_unique<X264Codec>(setup);
    }};

}  // namespace cllookahead::x264
