#include "gst/lib/bin/chain.hpp"

#include <algorithm>

#include "engine/lookahead/settings.hpp"
#include "gst/lib/bin/download.hpp"
#include "gst/lib/bin/formats.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/lib/common/gpu_memory.hpp"
#include "gst/lib/common/video_info.hpp"
#include "gst/lib/encode/bin_context.hpp"
#include "gst/lib/neighbours/downstream.hpp"
#include "gst/lib/neighbours/upstream.hpp"

namespace cllookahead::bin {

namespace {

bool takes_size(GstPad* pad, const GstVideoInfo& video) {
  const CapsPtr size(gst_caps_new_simple("video/x-raw", "width", G_TYPE_INT, video.width, "height",
                                         G_TYPE_INT, video.height, nullptr));
  return gst_caps_can_intersect(CapsPtr(gst_pad_get_pad_template_caps(pad)).get(), size.get());
}

void link_children(const Child& from, const Child& to) {
  gst_pad_link_full(from.source_pad(), to.sink_pad(), GST_PAD_LINK_CHECK_NOTHING);
}

void unlink_children(const Child& from, const Child& to) {
  gst_pad_unlink(from.source_pad(), to.sink_pad());
}

}  // namespace

// gst_bin_get_by_name() also looks inside, so no child has a name that an application might use.
Chain::Chain(GstBin* bin, const Stock& stock, GstPad* sink_pad, GstPad* source_pad)
    : bin_(bin),
      stock_(stock),
      sink_pad_(sink_pad),
      source_pad_(source_pad),
      converter_(bin, "videoconvert", "clconvert"),
      raw_filter_(bin, "capsfilter", "clrawcaps"),
      analysis_(bin, kAnalysisFactory, kAnalysisFactory),
      encoder_(bin, stock.encoder, stock.encoder),
      coded_filter_(bin, "capsfilter", "clcodedcaps") {
  if (missing() != nullptr) return;
  converter_.set("qos", FALSE);  // The stock encoders drop no frame.
  // The encoder reads the plan itself, and would announce each of these events downstream.
  analysis_.set("force-key-units", FALSE);
  analysis_.set("encoder-workaround", FALSE);
  link_children(converter_, raw_filter_);
  link_children(raw_filter_, encoder_);
  stop();
  link_children(encoder_, coded_filter_);
  gst_ghost_pad_set_target(GST_GHOST_PAD(sink_pad), converter_.sink_pad());
  gst_ghost_pad_set_target(GST_GHOST_PAD(source_pad), coded_filter_.source_pad());
}

const char* Chain::missing() const {
  for (const Child* child : {&converter_, &raw_filter_, &analysis_, &encoder_}) {
    if (child->element() == nullptr) return child->factory();
  }
  return nullptr;
}

CapsPtr Chain::acceptable_caps() const {
  if (missing() != nullptr) return sink_template_caps();
  return bin::acceptable_caps(stock_, encoder_.element(), source_pad_);
}

bool Chain::is_needless_warning(GstMessage* message) const {
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_WARNING ||
      GST_MESSAGE_SRC(message) != GST_OBJECT_CAST(analysis_.element())) {
    return false;
  }
  GError* cause = nullptr;
  gst_message_parse_warning(message, &cause, nullptr);
  const ErrorPtr warning(cause);
  const bool shortens_window =
      g_error_matches(cause, GST_CORE_ERROR, GST_CORE_ERROR_PAD) && !analysis_.was_set("depth");
  const bool finds_no_device =
      g_error_matches(cause, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED) &&
      is_analysis_starting_ && !analysis_.was_set("device");
  if (!shortens_window && !finds_no_device) return false;
  CL_INFO(bin_, "%s", cause->message);
  return true;
}

void Chain::follow(const StockProperties& properties) {
  if (missing() != nullptr) return;
  encoder_.set_default("qos", static_cast<gboolean>(properties.qos));
  encoder_.set_default("min-force-key-unit-interval", properties.min_force_key_unit_interval);
  const std::optional<GstVideoInfo> video = locked_copy(bin_, video_);
  if (video) set_rate(properties.translate(*video, source_pad_).options.rate);
}

CapsPtr Chain::configure(GstCaps* input_caps, const StockProperties& properties) {
  on_gpu_ = is_gpu_memory(input_caps);
  CapsPtr caps = as_system_memory(input_caps);
  properties.overrule_caps(caps.get());
  GstVideoInfo video;
  if (!gst_video_info_from_caps(&video, caps.get())) {
    throw ElementError(GST_CORE_ERROR_NEGOTIATION, "The caps do not describe raw video.");
  }
  // The elements deal with a change of scan type or colours while they run.
  if (input_ && has_same_frames(*input_, video)) return caps;
  const GstVideoInfo input = video;
  input_.reset();
  if (video_) drain();

  coded_filter_.set("caps", static_cast<GstCaps*>(nullptr));
  const GstVideoFormat format = coded_format(*video.finfo);
  CL_INFO(bin_, "coding %s as %s", video.finfo->name, gst_video_format_to_string(format));
  video.finfo = gst_video_format_get_info(format);
  const CapsPtr raw(
      gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, video.finfo->name, nullptr));
  raw_filter_.set("caps", raw.get());
  const Translation translation = properties.translate(video, source_pad_);
  coded_filter_.set("caps", translation.coded_caps.get());

  Conditions found = find_conditions(sink_pad_, video);
  if (video_) found.upstream_plan = conditions_.upstream_plan;  // A frame has shown the real one.
  found.analysable = takes_size(analysis_.sink_pad(), video);
  conditions_ = found;
  {
    const ObjectLock lock(bin_);
    video_ = video;
  }
  use_route(choose(translation));
  awaits_frame_ = true;
  input_ = input;
  return caps;
}

GstVideoFormat Chain::coded_format(const GstVideoFormatInfo& input) {
  const GstVideoFormat wanted = choose_format(stock_, input, encoder_.element(), source_pad_);
  if (!video_ || !headers_are_fixed(source_pad_)) return wanted;
  if (gst_video_format_get_info(wanted)->depth[0] > video_->finfo->depth[0]) {
    kept_depth_.post(bin_, GST_STREAM_ERROR_FORMAT,
                     "The video's bit depth rises, but this recording keeps its first one. "
                     "MPEG-TS can change it.");
  }
  return format_for_fixed_headers(stock_, *video_->finfo, input, wanted);
}

bool Chain::take(GstEvent* event) {
  if (!GST_EVENT_IS_SERIALIZED(event)) return false;  // It may come on any thread.
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) awaits_frame_ = true;
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) forget_keyframes();
  if (!needs_keyframes()) return false;
  // A request that only repeats the plan waits for its frame's number, as timestamps may change.
  const std::optional<KeyframeRequest> request = parse_keyframe_request(event);
  return request && request->planned_frame && planned_requests_.add(event);
}

void Chain::inspect(GstBuffer* frame, const StockProperties& properties) {
  awaits_frame_ = false;
  const std::optional<encode::PlanOutline> plan = encode::outline_of(plan_of(frame));
  if (!input_ || !video_) return;
  // A file after a live source keeps the short window, as a longer one would stall the output.
  const bool turns_live = conditions_.is_file && !upstream_is_file(sink_pad_);
  if (!turns_live && !plan && !conditions_.upstream_plan) return;
  if (turns_live) conditions_.is_file = false;
  conditions_.upstream_plan = plan;
  Route route = choose(properties.translate(*video_, source_pad_));
  const bool holds_too_many = turns_live && route_.planner != Route::kLibrary;
  if (!holds_too_many && route.planner == route_.planner &&
      route.keeps_upstream_keyframes == route_.keeps_upstream_keyframes) {
    return;
  }
  drain();
  use_route(std::move(route));
}

BufferPtr Chain::in_system_memory(BufferPtr frame) const {
  return on_gpu_ && input_ ? download(frame.get(), *input_) : std::move(frame);
}

void Chain::prepare_for(GstBuffer* frame) {
  if (!needs_keyframes()) return;
  constexpr GstClockTime kNextFrame = GST_CLOCK_TIME_NONE;
  const std::optional<FramePlan> plan = frame_plan_of(frame);
  const bool is_first = !planned_types_;
  if (is_first) planned_types_.emplace();
  planned_types_->push(plan, false);
  const std::optional<KeyframeRequest> due =
      planned_requests_.take_due(kNextFrame, plan ? plan->number : G_MAXUINT64);
  if (!due && (!planned_types_->is_at_keyframe() || is_first)) return;
  gst_element_send_event(analysis_.element(), gst_video_event_new_downstream_force_key_unit(
                                                  kNextFrame, kNextFrame, kNextFrame,
                                                  due && due->all_headers, due ? due->count : 0));
}

void Chain::forget_keyframes() {
  planned_requests_.clear();
  planned_types_.reset();
}

/// The analysis replaces upstream's plan, so it must be asked for that plan's keyframes.
bool Chain::needs_keyframes() const {
  return route_.keeps_upstream_keyframes && route_.planner == Route::kAnalysis;
}

/// Sends on the frames that are held, which belong to the old settings.
void Chain::drain() const {
  gst_pad_peer_query(raw_filter_.source_pad(), QueryPtr(gst_query_new_drain()).get());
}

void Chain::stop() {
  if (missing() != nullptr) return;
  stop_analysis();
  // gst_parse_bin_from_description() would take a free pad inside for one of the bin's ends.
  relink(true);
  coded_filter_.set("caps", static_cast<GstCaps*>(nullptr));
  input_.reset();
  route_ = {};
  ignored_options_ = kept_depth_ = {};
  const ObjectLock lock(bin_);
  video_.reset();
}

Route Chain::choose(const Translation& translation) {
  conditions_.analysis_wanted = analysis_.has_user_settings();
  return choose_route(translation, conditions_);
}

void Chain::use_route(Route route) {
  constexpr const char* kPlanners[] = {"the library", "the analysis", "upstream"};
  CL_INFO(bin_, "%s looks ahead: %s", kPlanners[route.planner], route.reason.c_str());
  if (!route.ignored_options.empty()) {
    ignored_options_.post(bin_, GST_LIBRARY_ERROR_SETTINGS,
                          "\"" + route.ignored_options +
                              "\" has no effect, because a plan comes from upstream. Set scenecut, "
                              "key-int-min, b-adapt or b-bias on that cllookahead.");
  }

  if (route.planner == Route::kAnalysis) {
    set_up_analysis(route);
    if (analysis_.was_set("segment-duration")) route.options.in_bin.restarts_interval = false;
    if (analysis_.was_set("key-int-max")) route.options.key_int_max = 0;
  }
  set_up_encoder(route.options);
  use_analysis(route.planner == Route::kAnalysis);
  forget_keyframes();
  route_ = std::move(route);
}

void Chain::set_up_analysis(const Route& route) {
  const LibraryLookahead& library = route.analysis;
  constexpr int kNoAdaptation = 0;
  constexpr int kTrellis = 2;
  gboolean was_batching = FALSE;
  g_object_get(analysis_.element(), "batching", &was_batching, nullptr);
  if (was_batching != gboolean{route.batching}) use_analysis(false);  // It is read at the start.
  analysis_.set_default("batching", gboolean{route.batching});
  analysis_.set_default("depth", route.depth);
  analysis_.set_default("bframes", library.bframes);
  analysis_.set_default("b-adapt", library.fixed_b_runs ? kNoAdaptation : kTrellis);
  analysis_.set_default("b-pyramid", static_cast<gboolean>(library.b_pyramid));
  analysis_.set_default("b-bias", std::clamp(library.b_bias, -90, 100));
  analysis_.set_default("scenecut", std::clamp(library.scenecut, 0, 100));
  gboolean at_transitions = FALSE;
  if (analysis_.was_set("transition-keyframes")) {
    g_object_get(analysis_.element(), "transition-keyframes", &at_transitions, nullptr);
  }
  analysis_.set_default("transition-keyframes", at_transitions);  // The stock encoders have none.
  analysis_.set_default("keyframes-by", at_transitions ? KeyframesBy::kShots : KeyframesBy::kCost);
  analysis_.set_default("key-int-max", library.key_int_max);
  int longest = 0;
  g_object_get(analysis_.element(), "key-int-max", &longest, nullptr);
  analysis_.set_default("key-int-min",
                        std::min(library.key_int_min, longest != 0 ? longest : G_MAXINT));
  analysis_.set_default("propagation-strength", library.propagates ? 2.0 : 0.0);
  constexpr int kAnyBackend = 0;
  constexpr int kCpuBackend = 2;
  const bool is_tight = conditions_.lacks_address_space;
  analysis_.set_default("backend",
                        is_tight && !analysis_.was_set("device") ? kCpuBackend : kAnyBackend);
  analysis_.set_default("threads", is_tight ? 1 : std::min(library.threads, 256));
}

void Chain::set_up_encoder(const encode::Options& options) {
  set_rate(options.rate);
  encoder_.set_default("speed-preset", options.speed_preset);
  encoder_.set_default("tune", options.tune);
  encoder_.set_default("psy-tune", options.psy_tune);
  encoder_.set_default("key-int-max", options.key_int_max);
  const std::string all =
      without_options(options.option_string + ":" + encoder_.user_options(), {});
  CL_INFO(bin_, "the encoder's options: %s", all.c_str());
  encoder_.set("option-string", all.c_str());
  gst_element_set_context(encoder_.element(), encode::bin_context(options.in_bin).get());
}

void Chain::set_rate(encode::RateOptions rate) {
  GstElement* encoder = encoder_.element();
  if (encoder_.was_set("crf")) g_object_get(encoder, "crf", &rate.crf, nullptr);
  if (encoder_.was_set("vbv-buf-capacity")) {
    g_object_get(encoder, "vbv-buf-capacity", &rate.vbv_buf_capacity, nullptr);
  }
  // Beside a CRF the bitrate is a ceiling, which means nothing without a buffer.
  if (rate.crf >= 0 && rate.vbv_buf_capacity == 0) rate.bitrate = 0;
  const ContextPtr context = encode::bin_context(rate);
  for (const char* property : {"crf", "bitrate", "vbv-buf-capacity"}) {
    if (!encoder_.was_set(property)) continue;
    gst_structure_remove_field(gst_context_writable_structure(context.get()), property);
  }
  gst_element_set_context(encoder, context.get());
}

void Chain::use_analysis(bool use) {
  if (use == is_analysis_linked_) return;
  if (use) {
    gst_element_set_locked_state(analysis_.element(), FALSE);
    is_analysis_starting_ = true;
    const bool has_started = gst_element_sync_state_with_parent(analysis_.element());
    is_analysis_starting_ = false;
    if (!has_started) {
      stop_analysis();
      throw ElementError(GST_CORE_ERROR_STATE_CHANGE, "The analysis could not start.");
    }
  }
  relink(use);
  if (!use) stop_analysis();
}

// No data flows meanwhile, as this is the thread that would bring it. The sticky events are sent
// again over a new link.
void Chain::relink(bool through_analysis) {
  if (std::exchange(is_analysis_linked_, through_analysis) == through_analysis) return;
  if (through_analysis) {
    unlink_children(raw_filter_, encoder_);
    link_children(analysis_, encoder_);
    link_children(raw_filter_, analysis_);
  } else {
    unlink_children(raw_filter_, analysis_);
    unlink_children(analysis_, encoder_);
    link_children(raw_filter_, encoder_);
  }
}

/// It stays in the bin, where its properties can be reached, but holds no device or memory.
void Chain::stop_analysis() {
  gst_element_set_locked_state(analysis_.element(), TRUE);
  gst_element_set_state(analysis_.element(), GST_STATE_NULL);
}

}  // namespace cllookahead::bin
