/**
 * SECTION:element-clratecontrol
 *
 * A bin around any video encoder, which sets its bitrate from what `cllookahead` sees coming: for
 * an average, for a quality, or as one channel of a pool that shares a rate.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! cllookahead ! \
 *     clratecontrol encoder="vp9enc deadline=1 cpu-used=8" bitrate=1500 ! \
 *     webmmux ! filesink location=out.webm
 * ]|
 */
#include "gst/lib/common/element.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/ratecontrol/controlled_stream.hpp"

namespace cllookahead::control {
namespace {

struct ControlState {
  explicit ControlState(GstBin* bin)
      : sink_pad(add_ghost_pad(&bin->element, "sink")),
        source_pad(add_ghost_pad(&bin->element, "src")) {}

  /// These are under the object lock.
  ControlledStream::Snapshot current;
  ObjectPtr<GstElement> encoder;
  std::shared_ptr<SharedPool> pool;
  bool has_new_pool_buffer = false;  ///< `pool-buffer` was set, and no pool has got it yet.

  /// Made and destroyed in state changes.
  std::unique_ptr<ControlledStream> stream;
  GstPad* sink_pad;
  GstPad* source_pad;
};

using ControlElement = Subclass<GstBin, GstBinClass, ControlState>;

constexpr unsigned kHighestKilobits = 2'000'000;

ControlState& state_of(gpointer element) { return ControlElement::state_of(element); }

PropertyTable<RateControlSettings> make_properties() {
  constexpr int kPlaying = GST_PARAM_MUTABLE_PLAYING;
  PropertyTable<RateControlSettings> table;
  table.add(
      {"bitrate", "Bitrate", "The average in kbit/s; beside crf, a ceiling (0 = unset)", kPlaying},
      &RateControlSettings::bitrate, 0U, kHighestKilobits);
  table.add({"min-bitrate", "Lowest bitrate", "In kbit/s, in every mode", kPlaying},
            &RateControlSettings::min_bitrate, 0U, kHighestKilobits);
  table.add({"max-bitrate", "Highest bitrate", "In kbit/s, in every mode (0 = no limit)", kPlaying},
            &RateControlSettings::max_bitrate, 0U, kHighestKilobits);
  table.add({"crf", "Quality",
             "The quality to keep, on x264's scale (-1 = unset, or 23 without a bitrate or pool)",
             kPlaying},
            &RateControlSettings::crf, -1.0, 51.0);
  table.add({"pool", "Pool", "All elements of the process with this name share pool-bitrate"},
            &RateControlSettings::pool);
  table.add({"weight", "Weight",
             "In a pool, each doubling gives about 3 dB more than the others get", kPlaying},
            &RateControlSettings::weight, 0.01, 100.0);
  table.add(
      {"message-interval", "Message interval",
       "Milliseconds of video between messages with the rate and quality (0 = none)", kPlaying},
      &RateControlSettings::message_interval, 0U, G_MAXUINT);
  table.add({"bitrate-property", "Bitrate property",
             "The encoder's property for its bitrate, if the encoder is not a known one"},
            &RateControlSettings::bitrate_property);
  table.add({"bitrate-unit", "Bitrate unit",
             "Bits a second in one unit of that property (0 = as known, or else 1000)"},
            &RateControlSettings::bitrate_unit, 0U, 1'000'000U);
  table.add({"keyframes-only", "Keyframes only",
             "Change the bitrate only at keyframes, for an encoder that a change restarts"},
            &RateControlSettings::keyframes_only);
  table.add({"pool-bitrate", "Pool's bitrate",
             "In kbit/s, for the whole pool; the last value set on any channel holds", kPlaying},
            &RateControlSettings::pool_bitrate, 0U, kHighestKilobits);
  table.add({"pool-buffer", "Pool's buffer",
             "The buffer of the pool's link in milliseconds; shared like pool-bitrate", kPlaying},
            &RateControlSettings::pool_buffer, 100U, 60'000U);
  return table;
}

const PropertyTable<RateControlSettings>& properties() {
  static const auto table = make_properties();
  return table;
}

/// A bin with no encoder takes any raw video, and can be linked; it fails when it starts.
void set_encoder(GstElement* element, GstElement* given) {
  ControlState& state = state_of(element);
  ObjectPtr<GstElement> encoder(given != nullptr ? GST_ELEMENT(gst_object_ref_sink(given))
                                                 : nullptr);
  if (locked_copy(element, GST_STATE(element)) > GST_STATE_READY) {
    post_warning(element, GST_LIBRARY_ERROR_SETTINGS, "\"encoder\" cannot change while playing.");
    return;
  }
  ObjectPtr<GstElement> old;
  {
    const ObjectLock lock(element);
    old = std::move(state.encoder);
  }
  gst_ghost_pad_set_target(GST_GHOST_PAD(state.sink_pad), nullptr);
  gst_ghost_pad_set_target(GST_GHOST_PAD(state.source_pad), nullptr);
  if (old) {
    gst_element_set_state(old.get(), GST_STATE_NULL);
    gst_bin_remove(GST_BIN(element), old.get());
  }
  if (!encoder || !gst_bin_add(GST_BIN(element), encoder.get())) return;
  for (GstPad* pad : {state.sink_pad, state.source_pad}) {
    const ObjectPtr<GstPad> target(gst_element_get_static_pad(encoder.get(), GST_PAD_NAME(pad)));
    if (target) gst_ghost_pad_set_target(GST_GHOST_PAD(pad), target.get());
  }
  const ObjectLock lock(element);
  state.encoder = std::move(encoder);
}

/// Under the object lock.
void update_pool(ControlState& state) {
  RateControlSettings& settings = state.current.settings;
  state.pool = settings.pool.empty() ? nullptr : SharedPool::named(settings.pool);
  if (!state.pool) return;
  // 0 means unset, so that it cannot stop a pool that runs.
  if (const unsigned rate = std::exchange(settings.pool_bitrate, 0); rate > 0) {
    state.pool->set_rate(kBitsPerKilobit * rate);
  }
  const unsigned buffer = std::exchange(settings.pool_buffer, RateControlSettings().pool_buffer);
  if (std::exchange(state.has_new_pool_buffer, false)) state.pool->set_buffer(buffer / 1000.0);
}

void set_property(GObject* object, guint id, const GValue* value, GParamSpec* spec) {
  if (id == properties().next_id()) {
    return set_encoder(GST_ELEMENT(object), GST_ELEMENT(g_value_get_object(value)));
  }
  ControlState& state = state_of(object);
  const ObjectLock lock(object);
  properties().set(state.current.settings, id, value);
  if (g_str_equal(spec->name, "pool-buffer")) state.has_new_pool_buffer = true;
  update_pool(state);
  ++state.current.revision;
}

void get_property(GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
  const ControlState& state = state_of(object);
  const ObjectLock lock(object);
  if (id == properties().next_id()) return g_value_set_object(value, state.encoder.get());
  RateControlSettings settings = state.current.settings;
  if (state.pool) {
    settings.pool_bitrate = std::lround(state.pool->link().rate / kBitsPerKilobit);
    settings.pool_buffer = std::lround(state.pool->link().buffer * 1000);
  }
  properties().get(settings, id, value);
}

void install_properties(GObjectClass* object_class) {
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  properties().install(object_class);
  constexpr int kFlags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
  g_object_class_install_property(
      object_class, properties().next_id(),
      g_param_spec_object("encoder", "Encoder", "The video encoder, or a bin that has one",
                          GST_TYPE_ELEMENT, static_cast<GParamFlags>(kFlags)));
}

/// Returns false after posting an error.
bool start(GstElement* element) {
  return guarded(element, false, [&] {
    ControlState& state = state_of(element);
    GstElement* encoder = nullptr;
    std::shared_ptr<SharedPool> pool;
    {
      const ObjectLock lock(element);
      if (!state.encoder) {
        throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                           "There is no encoder. Set \"encoder\", as in encoder=\"x264enc\".");
      }
      if (state.current.settings.pool_bitrate > 0) {
        throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                           "\"pool-bitrate\" needs a name in \"pool\".");
      }
      encoder = state.encoder.get();
      pool = state.pool;
    }
    state.stream = std::make_unique<ControlledStream>(element, encoder, std::move(pool), [element] {
      const ObjectLock lock(element);
      return state_of(element).current;
    });
    return true;
  });
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  ControlState& state = state_of(element);
  const bool starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  const bool stops = transition == GST_STATE_CHANGE_PAUSED_TO_READY;
  if (starts && !start(element)) return GST_STATE_CHANGE_FAILURE;
  if (stops && state.stream) state.stream->leave_pool();
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(ControlElement::parent_class())->change_state(element, transition);
  if (stops || (starts && result == GST_STATE_CHANGE_FAILURE)) state.stream.reset();
  return result;
}

void init_class(GstBinClass* klass) {
  install_properties(G_OBJECT_CLASS(klass));
  GST_ELEMENT_CLASS(klass)->change_state = change_state;

  describe_element(
      klass, {"clratecontrol", "Lookahead rate control", "Codec/Encoder/Video/Bin",
              "Steers any encoder's bitrate from cllookahead, and shares one rate among channels"});
  add_pad_templates(klass, CapsPtr(gst_caps_from_string("video/x-raw(ANY)")),
                    CapsPtr(gst_caps_new_any()));
}

}  // namespace

GST_ELEMENT_REGISTER_DEFINE(clratecontrol, "clratecontrol", GST_RANK_NONE,
                            ControlElement::define<init_class>(GST_TYPE_BIN, "GstClRateControl"))

}  // namespace cllookahead::control
