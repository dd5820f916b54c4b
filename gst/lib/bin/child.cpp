#include "gst/lib/bin/child.hpp"

namespace cllookahead::bin {

Child::Child(GstBin* bin, const char* factory, const char* name)
    : factory_(factory), element_(gst_element_factory_make(factory, name)) {
  if (!element_) return;
  gst_bin_add(bin, GST_ELEMENT_CAST(gst_object_ref(element())));
  g_signal_connect(element(), "notify", G_CALLBACK(note_change), this);
}

// An application may keep the element for longer than the bin.
Child::~Child() {
  if (element_) g_signal_handlers_disconnect_by_data(element(), this);
}

void Child::note_change(GObject* element, GParamSpec* spec, Child* self) noexcept {
  if (being_set == self || !(spec->flags & G_PARAM_WRITABLE)) return;
  const std::lock_guard lock(self->mutex_);
  self->set_by_user_.insert(spec->name);
  if (spec->owner_type == G_OBJECT_TYPE(element)) self->has_user_settings_ = true;
  if (g_str_equal(spec->name, "option-string")) {
    gchar* text = nullptr;
    g_object_get(element, spec->name, &text, nullptr);
    self->user_options_ = text != nullptr ? StringPtr(text).get() : "";
  }
}

bool Child::was_set(const char* property) const {
  const std::lock_guard lock(mutex_);
  return set_by_user_.contains(property);
}

bool Child::has_user_settings() const {
  const std::lock_guard lock(mutex_);
  return has_user_settings_;
}

std::string Child::user_options() const {
  const std::lock_guard lock(mutex_);
  return user_options_;
}

}  // namespace cllookahead::bin
