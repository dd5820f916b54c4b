// A GObject type whose data is a C++ struct. It takes the place of G_DEFINE_TYPE, which would
// neither construct nor destroy that.
#pragma once

#include <glib-object.h>

#include <memory>

namespace cllookahead {

/// `State` is constructed from the `Parent*` of the new object.
template <typename Parent, typename ParentClass, typename State>
struct Subclass {
  static State& state_of(gpointer object) { return static_cast<Instance*>(object)->state; }
  static ParentClass* parent_class() { return parent_class_; }

  /// What `define` was given for a class.
  template <typename Data>
  static const Data& data_of(gpointer own_class) {
    return *static_cast<const Data*>(static_cast<Class*>(own_class)->data);
  }

  /// Registers the type on the first call. `data` is static.
  template <void (*InitClass)(ParentClass*)>
  static GType define(GType parent, const char* name, const void* data = nullptr) {
    if (const GType type = g_type_from_name(name)) return type;
    const GTypeInfo info{
        .class_size = sizeof(Class),
        .class_init =
            [](gpointer own_class, gpointer class_data) {
              parent_class_ = static_cast<ParentClass*>(g_type_class_peek_parent(own_class));
              static_cast<Class*>(own_class)->data = class_data;
              G_OBJECT_CLASS(own_class)->finalize = finalize;
              InitClass(static_cast<ParentClass*>(own_class));
            },
        .class_data = data,
        .instance_size = sizeof(Instance),
        .instance_init =
            [](GTypeInstance* object, gpointer) {
              std::construct_at(&state_of(object), reinterpret_cast<Parent*>(object));
            }};
    static_assert(sizeof(Instance) <= G_MAXUINT16);
    return g_type_register_static(parent, name, &info, GTypeFlags{});
  }

 private:
  struct Instance {
    Parent parent;
    State state;
  };
  struct Class {
    ParentClass parent;
    const void* data;
  };

  static void finalize(GObject* object) {
    std::destroy_at(&state_of(object));
    G_OBJECT_CLASS(parent_class_)->finalize(object);
  }

  static inline ParentClass* parent_class_ = nullptr;
};

}  // namespace cllookahead
