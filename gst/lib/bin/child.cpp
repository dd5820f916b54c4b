#include "gst/lib/bin/child.hpp"

#include <utility>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead::bin {

namespace {

thread_local const Child* child_being_set = nullptr;

}  // namespace

Child::Child(GstBin* bin, const char* factory, const char* name)
    : factory_(factory), element_(gst_element_factory_make(factory, name)) {
  if (element_ == nullptr) return;
  gst_bin_add(bin, element_);
  g_signal_connect(element_, "notify", G_CALLBACK(note_change), this);
  // An application may keep the element for longer than the bin.
  g_signal_connect(bin, "element-removed",
                   G_CALLBACK(+[](GstBin*, GstElement* removed, Child* self) {
                     if (removed == self->element_)
                       g_signal_handlers_disconnect_by_data(removed, self);
                   }),
                   this);
}

Child::OwnChange::OwnChange(const Child& child) : outer(std::exchange(child_being_set, &child)) {}
Child::OwnChange::~OwnChange() { child_being_set = outer; }

void Child::note_change(GObject* element, GParamSpec* spec, Child* self) noexcept {
  if (child_being_set == self || !(spec->flags & G_PARAM_WRITABLE)) return;
  const std::lock_guard lock(self->mutex_);
  self->set_by_user_.insert(spec->name);
  if (spec->owner_type == G_OBJECT_TYPE(element)) self->was_set_up_ = true;
  if (g_str_equal(spec->name, "option-string")) {
    gchar* text = nullptr;
    g_object_get(element, spec->name, &text, nullptr);
    self->own_options_ = text != nullptr ? StringPtr(text).get() : "";
  }
}

bool Child::was_set(const char* property) const {
  const std::lock_guard lock(mutex_);
  return set_by_user_.contains(property);
}

bool Child::was_set_up() const {
  const std::lock_guard lock(mutex_);
  return was_set_up_;
}

std::string Child::own_options() const {
  const std::lock_guard lock(mutex_);
  return own_options_;
}

}  // namespace cllookahead::bin
