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

struct ControlState {
  /// These are under the object lock.
  ControlledStream::Snapshot current;
  ObjectPtr<GstElement> encoder;
  std::shared_ptr<SharedPool> pool;
  /// Values for the pool that came before its name.
  std::optional<unsigned> early_pool_bitrate, early_pool_buffer;

  /// Made and destroyed in state changes.
  std::unique_ptr<ControlledStream> stream;
  GstPad* sink_pad = nullptr;
  GstPad* source_pad = nullptr;
};

}  // namespace cllookahead::control

struct GstClRateControl {
  GstBin parent;
  cllookahead::control::ControlState state;
};

struct GstClRateControlClass {
  GstBinClass parent_class;
};

G_DEFINE_TYPE(GstClRateControl, gst_cl_rate_control, GST_TYPE_BIN)
GST_ELEMENT_REGISTER_DEFINE(clratecontrol, "clratecontrol", GST_RANK_NONE,
                            gst_cl_rate_control_get_type())

namespace cllookahead::control {
namespace {

constexpr unsigned kHighestKilobits = 2'000'000;
constexpr unsigned kDefaultPoolBuffer = 1000;

/// Those that are not in the table, counted from its next id.
enum OwnProperty { kEncoder, kPoolBitrate, kPoolBuffer };

ControlState& state_of(gpointer element) { return static_cast<GstClRateControl*>(element)->state; }

PropertyTable<Settings> make_properties() {
  constexpr int kPlaying = GST_PARAM_MUTABLE_PLAYING;
  PropertyTable<Settings> table;
  table.add(
      {"bitrate", "Bitrate", "The average in kbit/s; beside crf, a ceiling (0 = unset)", kPlaying},
      &Settings::bitrate, 0U, kHighestKilobits);
  table.add({"min-bitrate", "Lowest bitrate", "In kbit/s, in every mode", kPlaying},
            &Settings::min_bitrate, 0U, kHighestKilobits);
  table.add({"max-bitrate", "Highest bitrate", "In kbit/s, in every mode (0 = no limit)", kPlaying},
            &Settings::max_bitrate, 0U, kHighestKilobits);
  table.add({"crf", "Quality",
             "The quality to keep, on x264's scale (-1 = unset, or 23 without a bitrate or pool)",
             kPlaying},
            &Settings::crf, -1.0, 51.0);
  table.add({"pool", "Pool", "All elements of the process with this name share pool-bitrate"},
            &Settings::pool);
  table.add({"weight", "Weight",
             "In a pool, each doubling gives about 3 dB more than the others get", kPlaying},
            &Settings::weight, 0.01, 100.0);
  table.add(
      {"message-interval", "Message interval",
       "Milliseconds of video between messages with the rate and quality (0 = none)", kPlaying},
      &Settings::message_interval, 0U, G_MAXUINT);
  table.add({"bitrate-property", "Bitrate property",
             "The encoder's property for its bitrate, if the encoder is not a known one"},
            &Settings::bitrate_property);
  table.add({"bitrate-unit", "Bitrate unit",
             "Bits a second in one unit of that property (0 = as known, or else 1000)"},
            &Settings::bitrate_unit, 0U, 1'000'000U);
  table.add({"keyframes-only", "Keyframes only",
             "Change the bitrate only at keyframes, for an encoder that a change restarts"},
            &Settings::keyframes_only);
  return table;
}

const PropertyTable<Settings>& properties() {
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
  const std::string& name = state.current.settings.pool;
  state.pool = name.empty() ? nullptr : SharedPool::named(name);
  if (!state.pool) return;
  // 0 is no value, so that it cannot stop a pool that runs.
  if (const unsigned rate = std::exchange(state.early_pool_bitrate, {}).value_or(0); rate > 0) {
    state.pool->set_rate(kBitsAKilobit * rate);
  }
  if (const auto buffer = std::exchange(state.early_pool_buffer, {})) {
    state.pool->set_buffer(*buffer / 1000.0);
  }
}

void set_property(GObject* object, guint id, const GValue* value, GParamSpec* /*spec*/) {
  const guint first_own = properties().next_id();
  if (id == first_own + kEncoder) {
    set_encoder(GST_ELEMENT(object), GST_ELEMENT(g_value_get_object(value)));
    return;
  }
  ControlState& state = state_of(object);
  const ObjectLock lock(object);
  if (id < first_own) {
    properties().set(state.current.settings, id, value);
  } else {
    (id == first_own + kPoolBitrate ? state.early_pool_bitrate : state.early_pool_buffer) =
        g_value_get_uint(value);
  }
  update_pool(state);
  ++state.current.revision;
}

void get_property(GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
  const guint first_own = properties().next_id();
  ControlState& state = state_of(object);
  const ObjectLock lock(object);
  if (id < first_own) {
    properties().get(state.current.settings, id, value);
  } else if (id == first_own + kEncoder) {
    g_value_set_object(value, state.encoder.get());
  } else if (id == first_own + kPoolBitrate) {
    g_value_set_uint(value, state.pool ? std::lround(state.pool->link().rate / kBitsAKilobit)
                                       : state.early_pool_bitrate.value_or(0));
  } else {
    g_value_set_uint(value, state.pool ? std::lround(state.pool->link().buffer * 1000)
                                       : state.early_pool_buffer.value_or(kDefaultPoolBuffer));
  }
}

void install_properties(GObjectClass* object_class) {
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  properties().install(object_class);
  const auto flags = [](int mutability) {
    return static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | mutability);
  };
  const guint first_own = properties().next_id();
  g_object_class_install_property(
      object_class, first_own + kEncoder,
      g_param_spec_object("encoder", "Encoder", "The video encoder, or a bin that has one",
                          GST_TYPE_ELEMENT, flags(GST_PARAM_MUTABLE_READY)));
  g_object_class_install_property(
      object_class, first_own + kPoolBitrate,
      g_param_spec_uint("pool-bitrate", "Pool's bitrate",
                        "In kbit/s, for the whole pool; the last value set on any channel holds", 0,
                        kHighestKilobits, 0, flags(GST_PARAM_MUTABLE_PLAYING)));
  g_object_class_install_property(
      object_class, first_own + kPoolBuffer,
      g_param_spec_uint("pool-buffer", "Pool's buffer",
                        "The buffer of the pool's link in milliseconds; shared like pool-bitrate",
                        100, 60'000, kDefaultPoolBuffer, flags(GST_PARAM_MUTABLE_PLAYING)));
}

void start(GstElement* element) {
  ControlState& state = state_of(element);
  GstElement* encoder = nullptr;
  {
    const ObjectLock lock(element);
    encoder = state.encoder.get();
  }
  if (encoder == nullptr) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                       "There is no encoder. Set \"encoder\", as in encoder=\"x264enc\".");
  }
  if (locked_copy(element, state.early_pool_bitrate).value_or(0) > 0) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS, "\"pool-bitrate\" needs a name in \"pool\".");
  }
  std::shared_ptr<SharedPool> pool = locked_copy(element, state.pool);
  state.stream = std::make_unique<ControlledStream>(element, encoder, std::move(pool), [element] {
    const ObjectLock lock(element);
    return state_of(element).current;
  });
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  ControlState& state = state_of(element);
  const bool starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  const bool stops = transition == GST_STATE_CHANGE_PAUSED_TO_READY;
  if (starts && !guarded(element, false, [&] { return start(element), true; })) {
    return GST_STATE_CHANGE_FAILURE;
  }
  if (stops && state.stream) state.stream->leave_pool();
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_cl_rate_control_parent_class)->change_state(element, transition);
  if (stops || (starts && result == GST_STATE_CHANGE_FAILURE)) state.stream.reset();
  return result;
}

void finalize(GObject* object) {
  std::destroy_at(&state_of(object));
  G_OBJECT_CLASS(gst_cl_rate_control_parent_class)->finalize(object);
}

}  // namespace
}  // namespace cllookahead::control

static void gst_cl_rate_control_class_init(GstClRateControlClass* klass) {
  using namespace cllookahead;
  control::install_properties(G_OBJECT_CLASS(klass));
  G_OBJECT_CLASS(klass)->finalize = control::finalize;
  GST_ELEMENT_CLASS(klass)->change_state = control::change_state;

  describe_element(
      GST_ELEMENT_CLASS(klass),
      {"clratecontrol", "Lookahead rate control", "Codec/Encoder/Video/Bin",
       "Steers any encoder's bitrate from cllookahead, and shares one rate among channels"});
  add_pad_templates(GST_ELEMENT_CLASS(klass), CapsPtr(gst_caps_from_string("video/x-raw(ANY)")),
                    CapsPtr(gst_caps_new_any()));
}

static void gst_cl_rate_control_init(GstClRateControl* self) {
  using namespace cllookahead::control;
  std::construct_at(&self->state);
  self->state.sink_pad = cllookahead::add_ghost_pad(GST_ELEMENT(self), "sink");
  self->state.source_pad = cllookahead::add_ghost_pad(GST_ELEMENT(self), "src");
}
