// Reads and sets the properties of an encoder whose class is not known.
#pragma once

#include <gst/gst.h>

#include <map>
#include <string>

#include "gst/lib/common/pointers.hpp"
#include "gst/lib/common/properties.hpp"

namespace cllookahead::control {

/// Null if the element has no such property.
GParamSpec* spec_of(GstElement* element, const char* property);
/// As in a launch line; empty if the element has no such property.
std::string property_text(GstElement* element, const char* property);
/// 0 if it is missing or negative.
unsigned property_number(GstElement* element, const char* property);
/// The class's own properties that are not at their defaults, as in a launch line.
std::string changed_properties(GstElement* element);

/// Two option strings as one, in which the second overrides the first.
inline std::string joined(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : ":") + second;
}

/// Sets properties for one run, and puts their values back when it is destroyed.
class PropertyLoan {
 public:
  explicit PropertyLoan(GstElement* element) : element_(GST_ELEMENT(gst_object_ref(element))) {}
  ~PropertyLoan();
  PropertyLoan(const PropertyLoan&) = delete;
  PropertyLoan& operator=(const PropertyLoan&) = delete;

  [[nodiscard]] GstElement* element() const { return element_.get(); }

  /// Each does nothing if the element lacks the property. A number is kept within its range.
  void set(const char* property, const std::string& text);
  void set(const char* property, double number);
  /// Only if the user has left it at its default.
  void set_default(const char* property, const char* text);
  /// For a property that x264enc or x265enc would refuse while playing.
  void force(const char* property, const std::string& text);

  /// What it was before the first change.
  [[nodiscard]] std::string original(const char* property) const;

 private:
  GParamSpec* borrow(const char* property);

  ObjectPtr<GstElement> element_;
  std::map<std::string, ScopedValue> originals_;
};

}  // namespace cllookahead::control
