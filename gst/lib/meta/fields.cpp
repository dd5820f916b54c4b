#include "gst/lib/meta/fields.hpp"

#include <gst/video/video.h>

#include <cstdint>
#include <cstring>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead {
namespace {

GstStructure* structure_of(GstMeta* meta) {
  return gst_custom_meta_get_structure(reinterpret_cast<GstCustomMeta*>(meta));
}

GstStructure* replace_meta(GstBuffer* buffer, const GstMetaInfo* info) {
  while (GstMeta* old = gst_buffer_get_meta(buffer, info->api)) {
    if (!gst_buffer_remove_meta(buffer, old)) break;
  }
  return structure_of(gst_buffer_add_meta(buffer, info, nullptr));
}

/// Whether the display aspect ratio changes. The scaler then either stretches the picture or adds
/// borders, and does not tell which.
bool changes_shape(const GstVideoMetaTransform& scaling) {
  constexpr double kMaxBorderPixels = 8;
  const auto aspect = [](const GstVideoInfo* video) {
    return 1.0 * video->width * video->par_n / video->height / video->par_d;
  };
  const double widening = aspect(scaling.out_info) / aspect(scaling.in_info);
  const double borders = widening > 1 ? scaling.out_info->width * (1 - 1 / widening)
                                      : scaling.out_info->height * (1 - widening);
  return borders > kMaxBorderPixels;
}

// Newer filters describe crops and flips with a matrix transform. Refusing it drops the meta there,
// and makes scalers ask again with the plain scale transform.
gboolean transform_picture_meta(GstBuffer* target, GstCustomMeta* meta, GstBuffer*, GQuark type,
                                gpointer details, gpointer) {
  if (!GST_META_TRANSFORM_IS_COPY(type) && !GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) return FALSE;
  GstStructure* fields = replace_meta(target, meta->meta.info);
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type) &&
      changes_shape(*static_cast<GstVideoMetaTransform*>(details))) {
    gst_structure_set(fields, "reshaped", G_TYPE_BOOLEAN, TRUE, nullptr);
  }
  return gst_structure_foreach(
      gst_custom_meta_get_structure(meta),
      [](GQuark field, const GValue* value, gpointer copy) -> gboolean {
        gst_structure_id_set_value(static_cast<GstStructure*>(copy), field, value);
        return TRUE;
      },
      fields);
}

#if GST_CHECK_VERSION(1, 24, 0)
// GStreamer writes a GBytes as bare base64, and then cannot parse it if it is empty or ends in "=".
// This writes the same text with those values in quotes, which the stock parser reads.
gboolean serialize_meta(const GstMeta* meta, GstByteArrayInterface* data, guint8* /*version*/) {
  const StringPtr bare(gst_structure_serialize_full(structure_of(const_cast<GstMeta*>(meta)),
                                                    GST_SERIALIZE_FLAG_STRICT));
  if (!bare) return FALSE;
  const Owned<GRegex, g_regex_unref> array(
      g_regex_new(R"(\(GBytes\)([\w+/=]*+)(?=[,;]))", G_REGEX_RAW, GRegexMatchFlags{}, nullptr));
  const StringPtr text(g_regex_replace(array.get(), bare.get(), -1, 0, "(GBytes)\"\\1\"",
                                       GRegexMatchFlags{}, nullptr));
  return text &&
         gst_byte_array_interface_append_data(data, reinterpret_cast<const guint8*>(text.get()),
                                              std::strlen(text.get()) + 1);
}
#endif

}  // namespace

const GstMetaInfo* register_meta(const char* name, MetaScope scope) {
  if (const GstMetaInfo* known = gst_meta_get_info(name)) return known;
  const char* no_tags[] = {nullptr};
  const char* picture_tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};
  const GstMetaInfo* info =
      scope == MetaScope::kFrame
          ? gst_meta_register_custom(name, no_tags, nullptr, nullptr, nullptr)
          : gst_meta_register_custom(name, picture_tags, transform_picture_meta, nullptr, nullptr);
#if GST_CHECK_VERSION(1, 24, 0)
  const_cast<GstMetaInfo*>(info)->serialize_func = serialize_meta;
#endif
  return info;
}

FieldWriter::FieldWriter(GstBuffer* buffer, const GstMetaInfo* meta, GBytes* owner)
    : structure_(replace_meta(buffer, meta)), owner_(owner) {}

FieldWriter::FieldWriter(GstMeta* meta) : structure_(structure_of(meta)) {}

void FieldWriter::bytes(GQuark field, const void* data, size_t size) {
  const auto release = [](gpointer owner) { g_bytes_unref(static_cast<GBytes*>(owner)); };
  const BytesPtr array(owner_ != nullptr && size > 0
                           ? g_bytes_new_with_free_func(data, size, release, g_bytes_ref(owner_))
                           : g_bytes_new(data, size));
  put(field, G_TYPE_BYTES, array.get());
}

FieldReader::FieldReader(GstBuffer* buffer, const GstMetaInfo* meta) {
  if (GstMeta* found = gst_buffer_get_meta(buffer, meta->api)) structure_ = structure_of(found);
  ok_ = structure_ != nullptr;
}

size_t FieldReader::index_in(GQuark field, EnumNames names) {
  const char* name = get(field, G_TYPE_STRING, g_value_get_string);
  for (size_t index = 0; index < names.size(); ++index) {
    if (g_strcmp0(name, names[index]) == 0) return index;
  }
  ok_ = false;
  return 0;
}

const void* FieldReader::elements(GQuark field, size_t size, size_t alignment, guint& count) {
  auto* array = static_cast<GBytes*>(get(field, G_TYPE_BYTES, g_value_get_boxed));
  gsize length = 0;
  const void* data = array != nullptr ? g_bytes_get_data(array, &length) : nullptr;
  ok_ = array != nullptr && length % size == 0 && length / size <= G_MAXUINT &&
        reinterpret_cast<uintptr_t>(data) % alignment == 0;
  count = ok_ ? length / size : 0;
  return count > 0 ? data : nullptr;
}

bool all_at_most(std::span<const guint8> values, guint8 most) {
  guint8 largest = 0;
  for (const guint8 value : values) largest = std::max(largest, value);
  return largest <= most;
}

}  // namespace cllookahead
