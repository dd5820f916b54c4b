#include "gst/ratecontrol/encoder_properties.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <span>

#include "gst/lib/neighbours/encoder_workaround.hpp"

namespace cllookahead::control {

namespace {

std::string text_of(const GValue* value) {
  if (GST_VALUE_HOLDS_STRUCTURE(value)) {
    const GstStructure* structure = gst_value_get_structure(value);
    return structure != nullptr ? StringPtr(gst_structure_to_string(structure)).get() : "";
  }
  const StringPtr text(G_VALUE_HOLDS_STRING(value) ? g_value_dup_string(value)
                                                   : gst_value_serialize(value));
  return text ? text.get() : "";
}

}  // namespace

GParamSpec* spec_of(GstElement* element, const char* property) {
  return g_object_class_find_property(G_OBJECT_GET_CLASS(element), property);
}

std::string property_text(GstElement* element, const char* property) {
  const GParamSpec* spec = spec_of(element, property);
  if (spec == nullptr) return {};
  ScopedValue value(spec->value_type);
  g_object_get_property(G_OBJECT(element), property, &value);
  return text_of(&value);
}

unsigned property_number(GstElement* element, const char* property) {
  return std::max<gint64>(g_ascii_strtoll(property_text(element, property).c_str(), nullptr, 10),
                          0);
}

std::string changed_properties(GstElement* element) {
  guint count = 0;
  const Owned<GParamSpec*, g_free> specs(
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count));
  // Some classes start out with other values than the defaults that they state.
  const ObjectPtr<GstElement> fresh(GST_ELEMENT(
      g_object_ref_sink(g_object_new(G_OBJECT_TYPE(element), "name", "defaults", nullptr))));
  std::string list;
  for (GParamSpec* spec : std::span(specs.get(), count)) {
    if ((spec->flags & G_PARAM_READWRITE) != G_PARAM_READWRITE ||
        g_type_is_a(GST_TYPE_VIDEO_ENCODER, spec->owner_type)) {
      continue;
    }
    const std::string text = property_text(element, spec->name);
    if (text != property_text(fresh.get(), spec->name))
      list.append(list.empty() ? "" : " ").append(spec->name).append("=" + text);
  }
  return list;
}

PropertyLoan::~PropertyLoan() {
  for (const auto& [property, value] : originals_) {
    g_object_set_property(G_OBJECT(element()), property.c_str(), &value);
  }
}

GParamSpec* PropertyLoan::borrow(const char* property) {
  GParamSpec* spec = spec_of(element(), property);
  if (spec == nullptr) return nullptr;
  const auto [place, is_new] = originals_.try_emplace(property, spec->value_type);
  if (is_new) g_object_get_property(G_OBJECT(element()), property, &place->second);
  return spec;
}

void PropertyLoan::set(const char* property, const std::string& text) {
  if (borrow(property) != nullptr) {
    gst_util_set_object_arg(G_OBJECT(element()), property, text.c_str());
  }
}

void PropertyLoan::set(const char* property, double number) {
  GParamSpec* spec = borrow(property);
  if (spec == nullptr) return;
  ScopedValue wanted(G_TYPE_DOUBLE);
  ScopedValue value(spec->value_type);
  g_value_set_double(&wanted, std::min<double>(number, G_MAXINT));
  g_value_transform(&wanted, &value);
  g_param_value_validate(spec, &value);
  g_object_set_property(G_OBJECT(element()), property, &value);
}

void PropertyLoan::set_default(const char* property, const char* text) {
  GParamSpec* spec = spec_of(element(), property);
  if (spec == nullptr) return;
  ScopedValue value(spec->value_type);
  g_object_get_property(G_OBJECT(element()), property, &value);
  if (g_param_value_defaults(spec, &value)) set(property, text);
}

void PropertyLoan::force(const char* property, const std::string& text) {
  // These elements reconfigure their library for any write.
  if (text == property_text(element(), property)) return;
  if (GParamSpec* spec = borrow(property)) set_while_playing(element(), spec, text.c_str());
}

std::string PropertyLoan::original(const char* property) const {
  const auto found = originals_.find(property);
  return found != originals_.end() ? text_of(&found->second) : property_text(element(), property);
}

}  // namespace cllookahead::control
