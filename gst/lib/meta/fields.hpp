// Moves values between a C struct and the structure of a custom meta. A meta lists its fields once,
// in a function that takes either a FieldWriter or a FieldReader.
#pragma once

#include <gst/gst.h>

#include <algorithm>
#include <cstddef>
#include <span>

namespace cllookahead {

template <size_t N>
struct FieldName {
  constexpr FieldName(const char (&name)[N]) { std::copy_n(name, N, text); }
  char text[N] = {};
};

/// `"name"_field` is the name's quark, looked up once: each lookup takes a process-wide lock.
template <FieldName Name>
GQuark operator""_field() {
  static const GQuark quark = g_quark_from_static_string(Name.text);
  return quark;
}

/// The strings that stand for an enumeration's values, from 0.
using EnumNames = std::span<const char* const>;

/// Null for a value out of range.
inline const char* name_of(size_t value, EnumNames names) {
  return value < names.size() ? names[value] : nullptr;
}

enum class MetaScope {
  kFrame,    ///< Independent of size and orientation: every copy keeps it.
  kPicture,  ///< Tied to positions: conversion and scaling keep it, a crop or flip drops it.
};

/// Registers a custom meta, unless the application has registered that name already.
const GstMetaInfo* register_meta(const char* name, MetaScope scope);

/// Fills a meta of a writable buffer.
class FieldWriter {
 public:
  /// Attaches a new meta, in place of any of its kind. With an `owner`, arrays are shared and hold
  /// a reference to it; without, they are copied.
  FieldWriter(GstBuffer* buffer, const GstMetaInfo* meta, GBytes* owner = nullptr);
  /// Adds to a meta that is there.
  explicit FieldWriter(GstMeta* meta);

  /// Whether to write an optional field: a null or zero value is left out.
  static bool has(GQuark /*field*/, auto value) { return static_cast<bool>(value); }

  void number(GQuark field, guint value) { put(field, G_TYPE_UINT, value); }
  void number(GQuark field, guint64 value) { put(field, G_TYPE_UINT64, value); }
  void number(GQuark field, gdouble value) { put(field, G_TYPE_DOUBLE, value); }
  void flag(GQuark field, gboolean value) { put(field, G_TYPE_BOOLEAN, value ? TRUE : FALSE); }
  void choice(GQuark field, size_t value, EnumNames names) {
    put(field, G_TYPE_STRING, name_of(value, names));
  }

  /// A null `data` gives an empty array.
  template <typename T>
  void array(GQuark field, const T* data, size_t count) {
    bytes(field, data, data != nullptr ? count * sizeof(T) : 0);
  }

  /// An array whose length no other field gives.
  void counted_array(GQuark field, const auto* data, guint count) { array(field, data, count); }

 private:
  void put(GQuark field, GType type, auto value) {
    gst_structure_id_set(structure_, field, type, value, nullptr);
  }
  void bytes(GQuark field, const void* data, size_t size);

  GstStructure* structure_;
  GBytes* owner_ = nullptr;
};

/// Reads a meta that anyone may have written. A field that is missing, of another type, out of
/// range or of the wrong length reads as zero or null, and makes `ok()` false.
class FieldReader {
 public:
  FieldReader(GstBuffer* buffer, const GstMetaInfo* meta);

  [[nodiscard]] bool ok() const { return ok_; }
  /// The first malformed field, if `ok()` is false.
  [[nodiscard]] GQuark bad_field() const { return last_field_; }

  /// Whether to read an optional field.
  [[nodiscard]] bool has(GQuark field) const {
    return ok_ && gst_structure_id_has_field(structure_, field);
  }
  [[nodiscard]] bool has(GQuark field, auto /*value*/) const { return has(field); }

  void number(GQuark field, guint& value) { value = get(field, G_TYPE_UINT, g_value_get_uint); }
  void number(GQuark field, guint64& value) {
    value = get(field, G_TYPE_UINT64, g_value_get_uint64);
  }
  void number(GQuark field, gdouble& value) {
    value = get(field, G_TYPE_DOUBLE, g_value_get_double);
  }
  void flag(GQuark field, gboolean& value) {
    value = get(field, G_TYPE_BOOLEAN, g_value_get_boolean) != FALSE;
  }

  template <typename Enum>
  void choice(GQuark field, Enum& value, EnumNames names) {
    value = static_cast<Enum>(index_in(field, names));
  }

  template <typename T>
  void array(GQuark field, const T*& data, size_t count) {
    guint found = 0;
    counted_array(field, data, found);
    if (found == count) return;
    ok_ = false;
    data = nullptr;
  }

  template <typename T>
  void counted_array(GQuark field, const T*& data, guint& count) {
    data = static_cast<const T*>(elements(field, sizeof(T), alignof(T), count));
  }

 private:
  template <typename T>
  T get(GQuark field, GType type, T (*unpack)(const GValue*)) {
    if (!ok_) return {};
    last_field_ = field;
    const GValue* value = gst_structure_id_get_value(structure_, field);
    ok_ = value != nullptr && G_VALUE_TYPE(value) == type;
    return ok_ ? unpack(value) : T{};
  }

  size_t index_in(GQuark field, EnumNames names);
  const void* elements(GQuark field, size_t size, size_t alignment, guint& count);

  const GstStructure* structure_ = nullptr;
  GQuark last_field_ = 0;
  bool ok_ = false;
};

/// Whether no entry of an array of enumeration values is above `most`.
bool all_at_most(std::span<const guint8> values, guint8 most);

}  // namespace cllookahead
