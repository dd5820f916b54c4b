#include "gst/lib/common/element.hpp"

namespace cllookahead {
namespace {

GQuark category_key() {
  static const GQuark key = g_quark_from_static_string("cllookahead-debug-category");
  return key;
}

}  // namespace

void describe_element(gpointer element_class, const ElementText& text) {
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(element_class), text.long_name,
                                        text.classification, text.description,
                                        "The cllookahead project");
  GstDebugCategory* category = nullptr;
  GST_DEBUG_CATEGORY_INIT(category, text.name, 0, text.long_name);
  g_type_set_qdata(G_TYPE_FROM_CLASS(element_class), category_key(), category);
}

void add_pad_templates(gpointer element_class, const CapsPtr& sink, const CapsPtr& source) {
  const auto add = [&](const char* name, GstPadDirection direction, GstCaps* caps) {
    GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    gst_element_class_add_pad_template(GST_ELEMENT_CLASS(element_class),
                                       gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
  };
  add("sink", GST_PAD_SINK, sink.get());
  add("src", GST_PAD_SRC, source.get());
}

void add_pad_templates(gpointer element_class, const char* caps) {
  const CapsPtr parsed(gst_caps_from_string(caps));
  add_pad_templates(element_class, parsed, parsed);
}

GstPad* add_ghost_pad(GstElement* bin, const char* name) {
  GstPad* pad =
      gst_ghost_pad_new_no_target_from_template(name, gst_element_get_pad_template(bin, name));
  gst_element_add_pad(bin, pad);
  return pad;
}

GstDebugCategory* category_of(gpointer element) {
  gpointer own = g_type_get_qdata(G_TYPE_FROM_INSTANCE(element), category_key());
  return own != nullptr ? static_cast<GstDebugCategory*>(own) : GST_CAT_DEFAULT;
}

}  // namespace cllookahead
