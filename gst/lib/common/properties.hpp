// Binds GObject properties to the members of a struct, whose initializers are the
// defaults.
#pragma once

#include <gst/gst.h>

#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace cllookahead {

/// Holds a GstObject's lock for a scope.
class ObjectLock {
 public:
  explicit ObjectLock(gpointer object) : object_(GST_OBJECT_CAST(object)) {
    GST_OBJECT_LOCK(object_);
  }
  ~ObjectLock() { GST_OBJECT_UNLOCK(object_); }
  ObjectLock(const ObjectLock&) = delete;
  ObjectLock& operator=(const ObjectLock&) = delete;

 private:
  GstObject* object_;
};

/// Copies a value that the object's lock guards.
template <typename Value>
Value locked_copy(gpointer object, const Value& value) {
  const ObjectLock lock(object);
  return value;
}

/// An initialized GValue.
struct ScopedValue : GValue {
  explicit ScopedValue(GType type) : GValue{} { g_value_init(this, type); }
  ~ScopedValue() { g_value_unset(this); }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
};

struct PropertyText {
  const char* name;
  const char* nick;
  const char* blurb;
  int mutability = 0;  ///< GST_PARAM_MUTABLE_PLAYING, or 0 for the table's default.
};

enum class PropertyStyle {
  kOwn,    ///< Mutable in READY by default. An empty string reads as null.
  kStock,  ///< As in x264enc and x265enc: no default mutability, and strings are never null.
};

/// Fill one in `class_init` and `serve` it, or `install` it and call `set` and `get` yourself.
/// Property ids count from 1 in the order of adding. A `member` is a pointer to a member of
/// Values, or a function from `Values&` to a reference into it.
template <typename Values>
class PropertyTable {
 public:
  explicit PropertyTable(PropertyStyle style = PropertyStyle::kOwn) : style_(style) {}

  /// For a bool or a std::string. Null sets a string to empty.
  template <typename Member>
  void add(const PropertyText& text, Member member) {
    const auto initial = default_of(member);
    if constexpr (std::is_same_v<ValueOf<Member>, bool>) {
      bind(g_param_spec_boolean(text.name, text.nick, text.blurb, initial, flags(text)), member,
           g_value_get_boolean, g_value_set_boolean);
    } else {
      const auto c_string = [style = style_](const std::string& string) {
        return string.empty() && style == PropertyStyle::kOwn ? nullptr : string.c_str();
      };
      bind(g_param_spec_string(text.name, text.nick, text.blurb, c_string(initial), flags(text)),
           member, read_string, [=](GValue* value, const std::string& string) {
             g_value_set_string(value, c_string(string));
           });
    }
  }

  /// For an int, unsigned, gint64, guint64, float or double.
  template <typename Member>
  void add(const PropertyText& text, Member member, auto least, auto most) {
    using Value = ValueOf<Member>;
    const auto add_as = [&](auto make_spec, auto read, auto write) {
      bind(
          make_spec(text.name, text.nick, text.blurb, least, most, default_of(member), flags(text)),
          member, read, write);
    };
    if constexpr (std::is_same_v<Value, int>) {
      add_as(g_param_spec_int, g_value_get_int, g_value_set_int);
    } else if constexpr (std::is_same_v<Value, unsigned>) {
      add_as(g_param_spec_uint, g_value_get_uint, g_value_set_uint);
    } else if constexpr (std::is_same_v<Value, gint64>) {
      add_as(g_param_spec_int64, g_value_get_int64, g_value_set_int64);
    } else if constexpr (std::is_same_v<Value, guint64>) {
      add_as(g_param_spec_uint64, g_value_get_uint64, g_value_set_uint64);
    } else if constexpr (std::is_same_v<Value, float>) {
      add_as(g_param_spec_float, g_value_get_float, g_value_set_float);
    } else {
      static_assert(std::is_same_v<Value, double>);
      add_as(g_param_spec_double, g_value_get_double, g_value_set_double);
    }
  }

  /// `choices` is static and ends with an empty entry.
  template <typename Member>
  void add_enum(const PropertyText& text, Member member, const char* type_name,
                const GEnumValue* choices) {
    GType type = g_type_from_name(type_name);
    if (type == G_TYPE_INVALID) type = g_enum_register_static(type_name, choices);
    using Value = ValueOf<Member>;
    bind(
        g_param_spec_enum(text.name, text.nick, text.blurb, type,
                          static_cast<int>(default_of(member)), flags(text)),
        member, [](const GValue* value) { return static_cast<Value>(g_value_get_enum(value)); },
        [](GValue* value, Value choice) { g_value_set_enum(value, static_cast<int>(choice)); });
  }

  /// For an unsigned. `choices` is static and ends with an empty entry.
  template <typename Member>
  void add_flags(const PropertyText& text, Member member, const char* type_name,
                 const GFlagsValue* choices) {
    GType type = g_type_from_name(type_name);
    if (type == G_TYPE_INVALID) type = g_flags_register_static(type_name, choices);
    bind(
        g_param_spec_flags(text.name, text.nick, text.blurb, type, default_of(member), flags(text)),
        member, g_value_get_flags, g_value_set_flags);
  }

  /// Makes `flag` true once the property that was added last has been set.
  void note_when_set(bool Values::*flag) {
    entries_.back().set = [flag, set = entries_.back().set](Values& values, const GValue* value) {
      set(values, value);
      values.*flag = true;
    };
  }

  void install(GObjectClass* object_class) const {
    guint id = 0;
    for (const Entry& entry : entries_)
      g_object_class_install_property(object_class, ++id, entry.spec);
  }

  /// Installs the properties, and keeps them in `values_of(object)` under the object's lock. That
  /// must be a lambda with no captures, as its type finds the table again.
  template <typename ValuesOf>
  void serve(gpointer any_class, ValuesOf /*values_of*/) const {
    static const PropertyTable* const table = new PropertyTable(*this);
    GObjectClass* object_class = G_OBJECT_CLASS(any_class);
    object_class->set_property = [](GObject* object, guint id, const GValue* value, GParamSpec*) {
      const ObjectLock lock(object);
      table->set(ValuesOf()(object), id, value);
    };
    object_class->get_property = [](GObject* object, guint id, GValue* value, GParamSpec*) {
      const ObjectLock lock(object);
      table->get(ValuesOf()(object), id, value);
    };
    install(object_class);
  }

  /// The first id that is free for properties outside the table.
  [[nodiscard]] guint next_id() const { return entries_.size() + 1; }

  void set(Values& values, guint id, const GValue* value) const {
    entries_[id - 1].set(values, value);
  }
  void get(const Values& values, guint id, GValue* value) const {
    entries_[id - 1].get(const_cast<Values&>(values), value);  // It only reads.
  }

  /// The id and the spec of a property that is in the table.
  [[nodiscard]] std::pair<guint, GParamSpec*> find(std::string_view name) const {
    guint index = 0;
    while (entries_.at(index).spec->name != name) ++index;
    return {index + 1, entries_[index].spec};
  }

 private:
  struct Entry {
    GParamSpec* spec;
    std::function<void(Values&, const GValue*)> set;
    std::function<void(Values&, GValue*)> get;
  };

  template <typename Member>
  using ValueOf = std::remove_cvref_t<std::invoke_result_t<Member, Values&>>;

  template <typename Member>
  static ValueOf<Member> default_of(Member member) {
    Values defaults{};
    return std::invoke(member, defaults);
  }

  [[nodiscard]] GParamFlags flags(const PropertyText& text) const {
    const bool is_default = text.mutability == 0 && style_ == PropertyStyle::kOwn;
    return static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
                                    (is_default ? GST_PARAM_MUTABLE_READY : text.mutability));
  }

  static std::string read_string(const GValue* value) {
    const char* text = g_value_get_string(value);
    return text != nullptr ? text : "";
  }

  void bind(GParamSpec* spec, auto member, auto read, auto write) {
    entries_.push_back(
        {spec,
         [=](Values& values, const GValue* value) { std::invoke(member, values) = read(value); },
         [=](Values& values, GValue* value) { write(value, std::invoke(member, values)); }});
  }

  PropertyStyle style_;
  std::vector<Entry> entries_;
};

}  // namespace cllookahead
