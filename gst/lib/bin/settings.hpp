// The properties of a stock encoder. One that was never set leaves its choice to the speed preset,
// whatever default it shows, so it matters which were set.
#pragma once

#include <gst/gst.h>

#include <map>
#include <string>
#include <variant>
#include <vector>

namespace cllookahead::bin {

struct Property {
  GParamSpec* spec;
  const char* option = nullptr;  ///< The library's name for it, if it is simply passed on.
};

struct PropertyName {
  const char* name;
  const char* nick;
  const char* blurb;
  int mutability = 0;
};

GParamSpec* boolean_spec(const PropertyName& text, bool initial);
GParamSpec* int_spec(const PropertyName& text, int least, int most, int initial);
GParamSpec* uint_spec(const PropertyName& text, unsigned least, unsigned most, unsigned initial);
GParamSpec* float_spec(const PropertyName& text, float least, float most, float initial);
GParamSpec* string_spec(const PropertyName& text, const char* initial);
/// `values` is static and ends with an empty entry.
GParamSpec* enum_spec(const PropertyName& text, const char* type_name, const GEnumValue* values,
                      int initial);
GParamSpec* flags_spec(const PropertyName& text, const char* type_name, const GFlagsValue* values);
/// The one property that no stock encoder has.
GParamSpec* crf_spec();
/// `qos` and `min-force-key-unit-interval`, which every GstVideoEncoder has.
void add_base_class_properties(std::vector<Property>& properties);

class Settings {
 public:
  /// `properties` is static.
  explicit Settings(const std::vector<Property>& properties) : properties_(&properties) {}

  void set(const GParamSpec* spec, const GValue* value);
  void unset(const std::string& name) { values_.erase(name); }
  void get(const GParamSpec* spec, GValue* value) const;

  [[nodiscard]] const std::vector<Property>& properties() const { return *properties_; }
  [[nodiscard]] bool is_set(const std::string& name) const { return values_.contains(name); }
  /// Of a switch, a whole number, a choice or flags.
  [[nodiscard]] gint64 integer(const std::string& name) const;
  [[nodiscard]] double real(const std::string& name) const;
  /// As a library would read it in an option string.
  [[nodiscard]] std::string text(const std::string& name) const;

  bool operator==(const Settings&) const = default;

  std::string preset;  ///< The last that was loaded.

 private:
  using Value = std::variant<gint64, double, std::string>;

  static Value from(const GValue* value);
  [[nodiscard]] Value value_of(const std::string& name) const;

  const std::vector<Property>* properties_;
  std::map<std::string, Value> values_;
};

}  // namespace cllookahead::bin
