// GstPreset for the bins. The presets that come with the stock element are built in, since
// GStreamer looks for files only under its own prefix. Saved ones are left to it.
#include <algorithm>

#include "gst/lib/bin/encoder_bin.hpp"

namespace cllookahead::bin {

namespace {

using Strings = Owned<gchar*, g_strfreev>;

/// A preset stores every property, and beside a CRF even the default bitrate would be a ceiling.
constexpr char kNoCeilingTag[] = "no-ceiling";

EncoderBin& bin_of(GstPreset* bin) { return BinElement::state_of(bin); }

const GstPresetInterface& default_interface() {
  return *static_cast<GstPresetInterface*>(g_type_default_interface_peek(GST_TYPE_PRESET));
}

bool is_saved(GstPreset* bin, const char* name) {
  const Strings saved(default_interface().get_preset_names(bin));
  return saved && g_strv_contains(saved.get(), name);
}

/// Null also if a saved preset of that name hides it.
const Preset* built_in(GstPreset* bin, const char* name) {
  const std::span<const Preset> presets = stock_of(bin).presets;
  const auto found = std::ranges::find(presets, std::string_view(name), &Preset::name);
  return found != presets.end() && !is_saved(bin, name) ? &*found : nullptr;
}

gchar** get_preset_names(GstPreset* bin) {
  const Owned<GStrvBuilder, g_strv_builder_unref> names(g_strv_builder_new());
  for (const Preset& preset : stock_of(bin).presets) {
    if (!is_saved(bin, preset.name)) g_strv_builder_add(names.get(), preset.name);
  }
  if (const Strings saved{default_interface().get_preset_names(bin)}) {
    g_strv_builder_addv(names.get(), const_cast<const char**>(saved.get()));
  }
  return g_strv_builder_end(names.get());
}

/// Without the children's, which would count as the user's choice once they were loaded.
gchar** get_property_names(GstPreset* bin) {
  const Owned<GStrvBuilder, g_strv_builder_unref> names(g_strv_builder_new());
  guint count = 0;
  const Owned<GParamSpec*, g_free> specs(
      g_object_class_list_properties(G_OBJECT_GET_CLASS(bin), &count));
  for (const GParamSpec* spec : std::span(specs.get(), count)) {
    if (spec->owner_type == G_OBJECT_TYPE(bin)) g_strv_builder_add(names.get(), spec->name);
  }
  return g_strv_builder_end(names.get());
}

bool has_no_ceiling(GstPreset* bin) {
  const auto properties = locked_copy(bin, bin_of(bin).properties);
  return properties->crf >= 0 && !properties->given.contains("bitrate");
}

gboolean save_preset(GstPreset* bin, const gchar* name) {
  return default_interface().save_preset(bin, name) &&
         default_interface().set_meta(bin, name, kNoCeilingTag,
                                      has_no_ceiling(bin) ? "true" : nullptr);
}

gboolean load_preset(GstPreset* bin, const gchar* name) {
  if (const Preset* preset = built_in(bin, name)) {
    const Strings words(g_strsplit_set(preset->settings, " =", -1));
    for (gchar** word = words.get(); *word != nullptr; word += 2) {
      gst_util_set_object_arg(G_OBJECT(bin), word[0], word[1]);
    }
  } else if (!default_interface().load_preset(bin, name)) {
    return FALSE;
  }
  gchar* tag = nullptr;
  default_interface().get_meta(bin, name, kNoCeilingTag, &tag);
  const StringPtr no_ceiling(tag);
  const ObjectLock lock(bin);
  StockProperties& properties = bin_of(bin).edit_properties();
  if (no_ceiling && properties.given.erase("bitrate") > 0) properties.bitrate = kStockBitrate;
  properties.preset = name;
  return TRUE;
}

gboolean get_meta(GstPreset* bin, const gchar* name, const gchar* tag, gchar** value) {
  const Preset* preset = built_in(bin, name);
  if (preset == nullptr) return default_interface().get_meta(bin, name, tag, value);
  *value = g_str_equal(tag, "comment") ? g_strdup(preset->comment) : nullptr;
  return TRUE;
}

}  // namespace

void init_preset_interface(gpointer any_interface, gpointer /*data*/) {
  auto* preset_interface = static_cast<GstPresetInterface*>(any_interface);
  preset_interface->get_preset_names = get_preset_names;
  preset_interface->get_property_names = get_property_names;
  preset_interface->save_preset = save_preset;
  preset_interface->load_preset = load_preset;
  preset_interface->get_meta = get_meta;
}

}  // namespace cllookahead::bin
