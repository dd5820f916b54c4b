#include "gst/lib/encode/caps.hpp"

#include <algorithm>
#include <string>

#include "gst/lib/common/errors.hpp"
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

/// The part of `caps` in which `field` is `value`.
CapsPtr narrowed(const CapsPtr& caps, const char* media, const char* field, const char* value) {
  const CapsPtr filter(gst_caps_new_simple(media, field, G_TYPE_STRING, value, nullptr));
  return CapsPtr(gst_caps_intersect_full(caps.get(), filter.get(), GST_CAPS_INTERSECT_FIRST));
}

bool allows(const CapsPtr& caps, const char* media, const char* field, const char* value) {
  return !gst_caps_is_empty(narrowed(caps, media, field, value).get());
}

const GstStructure* preferred(const StreamFormat& format) {
  return gst_caps_get_structure(format.with_profile.get(), 0);
}

/// Null if `accepted` has none that carries `raw`.
const Profile* first_profile(const CodecFormats& codec, const CapsPtr& accepted,
                             const GstVideoFormatInfo& raw) {
  const auto found = std::ranges::find_if(codec.profiles, [&](const Profile& profile) {
    return raw.depth[0] <= profile.max_bits && chroma_of(raw) <= profile.max_chroma &&
           (profile.has_grey || chroma_of(raw) != kChroma400) &&
           allows(accepted, codec.media_type, "profile", profile.name);
  });
  return found != codec.profiles.end() ? &*found : nullptr;
}

}  // namespace

bool StreamFormat::allows(const char* field, const char* value) const {
  return encode::allows(with_profile, gst_structure_get_name(preferred(*this)), field, value);
}

CapsPtr CodecFormats::sink_caps(const CapsPtr& accepted) const {
  std::vector<const char*> names;
  for (const RawFormat& format : raw_formats) {
    const GstVideoFormatInfo& raw = *gst_video_format_get_info(format.id);
    if (has_bit_depth(raw.depth[0]) && first_profile(*this, accepted, raw))
      names.push_back(raw.name);
  }
  if (names.empty()) return CapsPtr(gst_caps_new_empty());
  return CapsPtr(gst_caps_from_string(
      ("video/x-raw, " + list_field("format", names) + ", " + size_fields(shortest_side)).c_str()));
}

CapsPtr CodecFormats::source_caps() const {
  std::vector<const char*> names(profiles.size());
  std::ranges::transform(profiles, names.begin(), &Profile::name);
  return CapsPtr(gst_caps_from_string(
      format_text("%s, %s, %s, alignment = (string) au, %s", media_type,
                  size_fields(shortest_side).c_str(),
                  list_field("stream-format", {packed_format, "byte-stream"}).c_str(),
                  list_field("profile", names).c_str())
          .c_str()));
}

StreamFormat CodecFormats::choose(GstPad* source_pad, const GstVideoInfo& video) const {
  CapsPtr accepted(gst_pad_peer_query_caps(source_pad, nullptr));
  const Profile* profile = first_profile(*this, accepted, *video.finfo);
  if (profile == nullptr) {
    throw ElementError(GST_CORE_ERROR_NEGOTIATION,
                       format_text("Downstream accepts no %s profile that can carry %s video.",
                                   standard, video.finfo->name));
  }
  StreamFormat format{*std::ranges::find(raw_formats, video.finfo->format, &RawFormat::id),
                      *profile};
  format.with_profile = narrowed(accepted, media_type, "profile", profile->name);
  format.accepted = std::move(accepted);
  // A peer that names no format, such as a file, has nowhere to keep codec data.
  format.byte_stream = !gst_structure_has_field(preferred(format), "stream-format") ||
                       !format.allows("stream-format", packed_format);
  return format;
}

std::vector<int> CodecFormats::accepted_levels(
    const StreamFormat& format, const std::vector<std::pair<const char*, int>>& levels) const {
  std::vector<int> numbers;
  if (!gst_structure_has_field(preferred(format), "level")) return numbers;
  for (const auto& [name, number] : levels) {
    if (name != nullptr && format.allows("level", name)) numbers.push_back(number);
  }
  if (numbers.empty()) {
    throw ElementError(GST_CORE_ERROR_NEGOTIATION,
                       format_text("Downstream asks for an unknown %s level.", standard));
  }
  return numbers;
}

CapsPtr CodecFormats::stream_caps(const StreamFormat& format, std::span<const uint8_t> codec_data,
                                  gboolean (*set_profile)(GstCaps*, const guint8*, guint),
                                  std::span<const uint8_t> profile_and_level) const {
  CapsPtr caps(gst_caps_new_simple(media_type, "stream-format", G_TYPE_STRING,
                                   format.byte_stream ? "byte-stream" : packed_format, "alignment",
                                   G_TYPE_STRING, "au", nullptr));
  set_profile(caps.get(), profile_and_level.data(), profile_and_level.size());
  // A stream that needs less than the profile asked for still conforms to it.
  const char* needed = gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "profile");
  if (needed == nullptr || !allows(format.accepted, media_type, "profile", needed)) {
    gst_caps_set_simple(caps.get(), "profile", G_TYPE_STRING, format.profile.name, nullptr);
  }
  if (!format.byte_stream) {
    const BufferPtr record(gst_buffer_new_memdup(codec_data.data(), codec_data.size()));
    gst_caps_set_simple(caps.get(), "codec_data", GST_TYPE_BUFFER, record.get(), nullptr);
  }
  return caps;
}

Chroma chroma_of(const GstVideoFormatInfo& format) {
  if (GST_VIDEO_FORMAT_INFO_IS_GRAY(&format)) return kChroma400;
  return format.h_sub[1] != 0 ? kChroma420 : format.w_sub[1] != 0 ? kChroma422 : kChroma444;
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
