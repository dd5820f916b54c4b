#include "gst/lib/bin/encoder_bin.hpp"

#include <gst/pbutils/missing-plugins.h>

#include "gst/lib/bin/formats.hpp"
#include "gst/lib/common/gpu_memory.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/neighbours/memory_choice.hpp"

namespace cllookahead::bin {

namespace {

EncoderBin& self_of(gpointer object) { return BinElement::state_of(object); }

auto current_properties(gpointer bin) { return locked_copy(bin, self_of(bin).properties); }

/// Runs `work(properties)` in the streaming thread, without losing a change that comes meanwhile.
void with_properties(GstObject* bin, const auto& work) {
  auto used = current_properties(bin);
  work(*used);
  for (auto now = current_properties(bin); now != used; now = current_properties(bin)) {
    used = now;
    self_of(bin).chain.follow(*used);
  }
}

bool can_change_while_playing(const GParamSpec* spec) {
  return (spec->flags & GST_PARAM_MUTABLE_PLAYING) != 0 || g_str_equal(spec->name, "qos") ||
         g_str_equal(spec->name, "min-force-key-unit-interval");
}

/// Returns false if the stock element would ignore the change in this state.
bool store(GObject* bin, guint id, const GParamSpec* spec, const GValue* value) {
  const ObjectLock lock(bin);
  if (GST_STATE(bin) > GST_STATE_READY && !can_change_while_playing(spec)) return false;
  StockProperties& properties = self_of(bin).edit_properties();
  properties.set(id, value);
  properties.given.insert(spec->name);
  return true;
}

void set_property(GObject* bin, guint id, const GValue* value, GParamSpec* spec) {
  guarded(bin, false, [&] {
    if (!store(bin, id, spec, value)) {
      CL_WRITE_LOG(GST_LEVEL_WARNING, bin, "%s can only be set in NULL or READY", spec->name);
    } else if (can_change_while_playing(spec)) {
      self_of(bin).chain.follow(*current_properties(bin));
    }
    return true;
  });
}

void get_property(GObject* bin, guint id, GValue* value, GParamSpec*) {
  current_properties(bin)->get(id, value);
}

GstStateChangeReturn change_state(GstElement* bin, GstStateChange transition) {
  Chain& chain = self_of(bin).chain;
  if (const char* missing = chain.missing();
      missing && transition == GST_STATE_CHANGE_NULL_TO_READY) {
    gst_element_post_message(bin, gst_missing_element_message_new(bin, missing));
    post_report(bin, GST_MESSAGE_ERROR, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                format_text("The element %s is not installed.", missing).c_str());
    return GST_STATE_CHANGE_FAILURE;
  }
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) chain.start();
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(BinElement::parent_class())->change_state(bin, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) chain.stop();
  return result;
}

void handle_message(GstBin* bin, GstMessage* raw_message) {
  MessagePtr message(raw_message);
  if (self_of(bin).chain.is_needless_warning(raw_message)) return;
  BinElement::parent_class()->handle_message(bin, message.release());
}

gboolean sink_event(GstPad* pad, GstObject* bin, GstEvent* raw_event) {
  EventPtr event(raw_event);
  return guarded(bin, FALSE, [&]() -> gboolean {
    Chain& chain = self_of(bin).chain;
    if (chain.take(raw_event)) return TRUE;
    if (GST_EVENT_TYPE(raw_event) == GST_EVENT_CAPS) {
      GstCaps* caps = nullptr;
      gst_event_parse_caps(raw_event, &caps);
      with_properties(bin, [&](const StockProperties& properties) {
        event.reset(gst_event_new_caps(chain.configure(caps, properties).get()));
      });
    }
    return gst_pad_event_default(pad, bin, event.release());
  });
}

/// Decoders pass on the plan that an earlier encoder has followed, which is not meant for this one.
void drop_spent_plan(BufferPtr& frame) {
  GstClLookaheadFrameInfo plan;
  if (!gst_buffer_get_cl_lookahead_frame_info(frame.get(), &plan) || !plan.has_coded_type) return;
  frame.reset(gst_buffer_make_writable(frame.release()));
  for (const char* name : {GST_CL_LOOKAHEAD_FRAME_META_NAME, GST_CL_LOOKAHEAD_BLOCK_META_NAME}) {
    if (GstCustomMeta* meta = gst_buffer_get_custom_meta(frame.get(), name)) {
      gst_buffer_remove_meta(frame.get(), &meta->meta);
    }
  }
}

GstFlowReturn sink_chain(GstPad* pad, GstObject* bin, GstBuffer* raw_frame) {
  BufferPtr frame(raw_frame);
  return guarded(bin, GST_FLOW_ERROR, [&] {
    Chain& chain = self_of(bin).chain;
    frame = chain.in_system_memory(std::move(frame));
    drop_spent_plan(frame);
    if (chain.awaits_frame()) {
      with_properties(
          bin, [&](const StockProperties& properties) { chain.inspect(frame.get(), properties); });
    }
    chain.prepare_for(frame.get());
    return gst_proxy_pad_chain_default(pad, bin, frame.release());
  });
}

// The converter would answer for the format that it is set to now.
gboolean sink_query(GstPad* pad, GstObject* bin, GstQuery* query) {
  return guarded(bin, FALSE, [&]() -> gboolean {
    GstCaps* asked = nullptr;
    if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
      gst_query_parse_caps(query, &asked);
      CapsPtr caps = self_of(bin).chain.acceptable_caps();
      if (asked != nullptr) {
        caps.reset(gst_caps_intersect_full(caps.get(), asked, GST_CAPS_INTERSECT_FIRST));
      }
      gst_query_set_caps_result(query, caps.get());
      prefer_system_memory(query, pad, nullptr);
      return TRUE;
    }
    if (GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS) {
      gst_query_parse_accept_caps(query, &asked);
      gst_query_set_accept_caps_result(
          query, gst_caps_can_intersect(asked, self_of(bin).chain.acceptable_caps().get()));
      return TRUE;
    }
    if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
      gst_query_parse_allocation(query, &asked, nullptr);
      // Such frames are downloaded at once, so the elements' pools and delays do not apply.
      if (asked != nullptr && is_gpu_memory(asked)) {
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
        return TRUE;
      }
    }
    return gst_pad_query_default(pad, bin, query);
  });
}

GstPad* add_sink_pad(GstBin* bin) {
  GstPad* pad = add_ghost_pad(&bin->element, "sink");
  gst_pad_set_event_function(pad, sink_event);
  gst_pad_set_query_function(pad, sink_query);
  gst_pad_set_chain_function(pad, sink_chain);
  gst_pad_set_chain_list_function(pad, nullptr);  // A list then comes frame by frame.
  return pad;
}

void init_bin_class(GstBinClass* bin_class) {
  const auto& [text, stock, formats] = BinElement::data_of<BinDefinition>(bin_class);
  GObjectClass* object_class = G_OBJECT_CLASS(bin_class);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  stock.defaults.install(object_class);
  GST_ELEMENT_CLASS(bin_class)->change_state = change_state;
  bin_class->handle_message = handle_message;
  describe_element(bin_class, text);
  add_pad_templates(bin_class, sink_template_caps(), formats.source_caps());
}

}  // namespace

EncoderBin::EncoderBin(GstBin* bin)
    : properties(stock_of(bin).defaults.copy()),
      chain{bin, stock_of(bin), add_sink_pad(bin), add_ghost_pad(&bin->element, "src")} {}

GType define_bin(const char* type_name, const BinDefinition& definition) {
  static constexpr GInterfaceInfo kPresets{init_preset_interface};
  const GType type = BinElement::define<init_bin_class>(GST_TYPE_BIN, type_name, &definition);
  if (!g_type_is_a(type, GST_TYPE_PRESET))
    g_type_add_interface_static(type, GST_TYPE_PRESET, &kPresets);
  return type;
}

}  // namespace cllookahead::bin
