// An element inside a bin, whose properties the bin sets unless the user has.
#pragma once

#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead::bin {

class Child {
 public:
  /// Adds a new element to `bin`.
  Child(GstBin* bin, const char* factory, const char* name);
  ~Child();

  /// Null if the factory is not installed.
  [[nodiscard]] GstElement* element() const { return element_.get(); }
  [[nodiscard]] const char* factory() const { return factory_; }
  [[nodiscard]] GstPad* sink_pad() const { return GST_PAD(element_->sinkpads->data); }
  [[nodiscard]] GstPad* source_pad() const { return GST_PAD(element_->srcpads->data); }

  /// Sets a property unless the user has. `value` has the property's own C type.
  void set_default(const char* property, auto value) {
    if (!was_set(property)) set(property, value);
  }
  void set(const char* property, auto value) {
    const Child* outer = std::exchange(being_set, this);
    g_object_set(element(), property, value, nullptr);
    being_set = outer;
  }

  /// Whether the user has set it.
  [[nodiscard]] bool was_set(const char* property) const;
  /// Whether the user has set a property that the element's own class has, not a base class.
  [[nodiscard]] bool has_user_settings() const;
  /// What the user has set `option-string` to.
  [[nodiscard]] std::string user_options() const;

 private:
  /// Marks the notifications on this thread as caused by the bin, not the user.
  static inline thread_local const Child* being_set = nullptr;

  static void note_change(GObject* element, GParamSpec* spec, Child* self) noexcept;

  const char* factory_;
  ObjectPtr<GstElement> element_;
  mutable std::mutex mutex_;
  std::set<std::string> set_by_user_;
  bool has_user_settings_ = false;
  std::string user_options_;
};

}  // namespace cllookahead::bin
