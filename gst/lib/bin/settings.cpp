#include "gst/lib/bin/settings.hpp"

#include <algorithm>
#include <stdexcept>

#include "gst/lib/common/text.hpp"
#include "gst/lib/encode/options.hpp"

namespace cllookahead::bin {

namespace {

GParamFlags flags_of(const PropertyName& text) {
  return static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | text.mutability);
}

}  // namespace

GParamSpec* boolean_spec(const PropertyName& text, bool initial) {
  return g_param_spec_boolean(text.name, text.nick, text.blurb, initial, flags_of(text));
}

GParamSpec* int_spec(const PropertyName& text, int least, int most, int initial) {
  return g_param_spec_int(text.name, text.nick, text.blurb, least, most, initial, flags_of(text));
}

GParamSpec* uint_spec(const PropertyName& text, unsigned least, unsigned most, unsigned initial) {
  return g_param_spec_uint(text.name, text.nick, text.blurb, least, most, initial, flags_of(text));
}

GParamSpec* float_spec(const PropertyName& text, float least, float most, float initial) {
  return g_param_spec_float(text.name, text.nick, text.blurb, least, most, initial, flags_of(text));
}

GParamSpec* string_spec(const PropertyName& text, const char* initial) {
  return g_param_spec_string(text.name, text.nick, text.blurb, initial, flags_of(text));
}

GParamSpec* enum_spec(const PropertyName& text, const char* type_name, const GEnumValue* values,
                      int initial) {
  return g_param_spec_enum(text.name, text.nick, text.blurb,
                           g_enum_register_static(type_name, values), initial, flags_of(text));
}

GParamSpec* flags_spec(const PropertyName& text, const char* type_name, const GFlagsValue* values) {
  return g_param_spec_flags(text.name, text.nick, text.blurb,
                            g_flags_register_static(type_name, values), 0, flags_of(text));
}

GParamSpec* crf_spec() {
  const PropertyName text{
      "crf", "Constant rate factor",
      "Quality to keep, from 0 to 51, the worst; with a ceiling only if bitrate "
      "is set too (-1 = as the other properties say)",
      GST_PARAM_MUTABLE_PLAYING};
  return g_param_spec_double(text.name, text.nick, text.blurb, encode::kUnsetCrf, 51,
                             encode::kUnsetCrf, flags_of(text));
}

void add_base_class_properties(std::vector<Property>& properties) {
  const PropertyName interval{"min-force-key-unit-interval", "Least time between forced keyframes",
                              "A keyframe request waits until this many nanoseconds have passed "
                              "since the last keyframe"};
  properties.push_back({g_param_spec_uint64(interval.name, interval.nick, interval.blurb, 0,
                                            G_MAXUINT64, 0, flags_of(interval))});
  properties.push_back(
      {boolean_spec({"qos", "QoS", "Let the encoder take note of QoS events"}, false)});
}

Settings::Value Settings::from(const GValue* value) {
  if (G_VALUE_HOLDS_FLOAT(value)) return double{g_value_get_float(value)};
  if (G_VALUE_HOLDS_DOUBLE(value)) return g_value_get_double(value);
  if (G_VALUE_HOLDS_STRING(value)) {
    const char* text = g_value_get_string(value);
    return text != nullptr ? text : "";
  }
  if (G_VALUE_HOLDS_BOOLEAN(value)) return gint64{g_value_get_boolean(value)};
  GValue number = G_VALUE_INIT;
  g_value_transform(value, g_value_init(&number, G_TYPE_INT64));
  return g_value_get_int64(&number);
}

void Settings::set(const GParamSpec* spec, const GValue* value) {
  values_[spec->name] = from(value);
}

void Settings::get(const GParamSpec* spec, GValue* value) const {
  if (G_VALUE_HOLDS_STRING(value)) {
    g_value_set_string(value, text(spec->name).c_str());
  } else if (G_VALUE_HOLDS_FLOAT(value)) {
    g_value_set_float(value, static_cast<float>(real(spec->name)));
  } else if (G_VALUE_HOLDS_DOUBLE(value)) {
    g_value_set_double(value, real(spec->name));
  } else {
    GValue number = G_VALUE_INIT;
    g_value_set_int64(g_value_init(&number, G_TYPE_INT64), integer(spec->name));
    g_value_transform(&number, value);
  }
}

Settings::Value Settings::value_of(const std::string& name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  const auto property =
      std::ranges::find(*properties_, name, [](const Property& each) { return each.spec->name; });
  if (property == properties_->end()) throw std::logic_error("No property " + name);
  return from(g_param_spec_get_default_value(property->spec));
}

gint64 Settings::integer(const std::string& name) const { return std::get<gint64>(value_of(name)); }

double Settings::real(const std::string& name) const { return std::get<double>(value_of(name)); }

std::string Settings::text(const std::string& name) const {
  const Value value = value_of(name);
  // With the locale's decimal mark, which the libraries expect.
  if (const auto* number = std::get_if<double>(&value)) return format_text("%f", *number);
  if (const auto* whole = std::get_if<gint64>(&value)) return std::to_string(*whole);
  return std::get<std::string>(value);
}

}  // namespace cllookahead::bin
