#include "gst/lib/encode/caps.hpp"

#include <algorithm>

#include "gst/lib/common/text.hpp"

namespace cllookahead::encode {

namespace {

std::string size_fields(int shortest_side) {
  return format_text(
      "width = (int) [ %d, 16384 ], height = (int) [ %d, 16384 ], framerate = (fraction) [ 0, max "
      "]",
      shortest_side, shortest_side);
}

std::string list_field(const char* name, const std::vector<const char*>& values) {
  std::string list;
  for (const char* value : values) list += std::string(list.empty() ? "" : ", ") + value;
  return format_text("%s = (string) { %s }", name, list.c_str());
}

}  // namespace

CapsPtr raw_caps(const std::vector<GstVideoFormat>& formats, int shortest_side) {
  if (formats.empty()) return CapsPtr(gst_caps_new_empty());
  std::vector<const char*> format_names(formats.size());
  std::ranges::transform(formats, format_names.begin(), gst_video_format_to_string);
  return CapsPtr(gst_caps_from_string(
      ("video/x-raw, " + list_field("format", format_names) + ", " + size_fields(shortest_side))
          .c_str()));
}

CapsPtr coded_caps(const char* media, const char* packed_format, int shortest_side,
                   const std::vector<const char*>& profiles) {
  return CapsPtr(gst_caps_from_string(
      format_text("%s, %s, %s, alignment = (string) au, %s", media,
                  size_fields(shortest_side).c_str(),
                  list_field("stream-format", {packed_format, "byte-stream"}).c_str(),
                  list_field("profile", profiles).c_str())
          .c_str()));
}

CapsPtr narrowed(const CapsPtr& caps, const char* media, const char* field, const char* value) {
  const CapsPtr filter(gst_caps_new_simple(media, field, G_TYPE_STRING, value, nullptr));
  return CapsPtr(gst_caps_intersect_full(caps.get(), filter.get(), GST_CAPS_INTERSECT_FIRST));
}

bool allows(const CapsPtr& caps, const char* media, const char* field, const char* value) {
  return !gst_caps_is_empty(narrowed(caps, media, field, value).get());
}

bool names(const CapsPtr& caps, const char* field) {
  return gst_structure_has_field(gst_caps_get_structure(caps.get(), 0), field);
}

// A peer that names no format, such as a file, has nowhere to keep codec data.
bool asks_for_packed(const CapsPtr& caps, const char* media, const char* packed_format) {
  return names(caps, "stream-format") && allows(caps, media, "stream-format", packed_format);
}

void declare_profile(GstCaps* caps, const CapsPtr& accepted, const char* asked_for) {
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  const char* needed = gst_structure_get_string(fields, "profile");
  if (needed == nullptr || !allows(accepted, gst_structure_get_name(fields), "profile", needed)) {
    gst_caps_set_simple(caps, "profile", G_TYPE_STRING, asked_for, nullptr);
  }
}

int chroma_location(GstVideoChromaSite site) {
  switch (site) {
    case GST_VIDEO_CHROMA_SITE_JPEG:
      return 1;
    case GST_VIDEO_CHROMA_SITE_COSITED:
    case GST_VIDEO_CHROMA_SITE_DV:
      return 2;
    case GST_VIDEO_CHROMA_SITE_V_COSITED:
      return 3;
    default:
      return 0;
  }
}

}  // namespace cllookahead::encode
