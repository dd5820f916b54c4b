// The formats on both sides of an encoder, and what downstream's caps ask of it.
#pragma once

#include <gst/video/video.h>

#include <span>
#include <vector>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead::encode {

/// The chroma_format_idc of H.264 and H.265.
enum Chroma { kChroma400, kChroma420, kChroma422, kChroma444 };

Chroma chroma_of(const GstVideoFormatInfo& format);
/// Their chroma_sample_loc_type.
int chroma_location(GstVideoChromaSite site);

struct RawFormat {
  GstVideoFormat id;
  int colour_space;            ///< The library's constant.
  GstVideoFormat layout = id;  ///< In which the library is given the samples.
};

struct Profile {
  const char* name;  ///< In caps.
  unsigned max_bits;
  Chroma max_chroma;
  bool has_grey = true;
  const char* library_name = nullptr;  ///< If the library must be told.

  [[nodiscard]] bool is_still_picture() const { return g_str_has_suffix(name, "-still-picture"); }
  [[nodiscard]] bool is_intra() const {
    return is_still_picture() || g_str_has_suffix(name, "-intra");
  }
};

/// What an encoder and its peer agree on.
struct StreamFormat {
  RawFormat raw;
  Profile profile;
  bool byte_stream = true;
  CapsPtr accepted;      ///< By the peer.
  CapsPtr with_profile;  ///< The part of that which has the profile.

  [[nodiscard]] bool allows(const char* field, const char* value) const;
};

/// All that one codec takes and writes.
struct CodecFormats {
  /// The raw video that some profile in `accepted` can carry; by default, any.
  [[nodiscard]] CapsPtr sink_caps(const CapsPtr& accepted = CapsPtr(gst_caps_new_any())) const;
  [[nodiscard]] CapsPtr source_caps() const;

  /// Throws ElementError if the peer of `source_pad` accepts no stream that can carry `video`.
  [[nodiscard]] StreamFormat choose(GstPad* source_pad, const GstVideoInfo& video) const;
  /// The numbers of the `levels` that the peer accepts; empty if it names none. Throws ElementError
  /// if it names only others.
  [[nodiscard]] std::vector<int> accepted_levels(
      const StreamFormat& format, const std::vector<std::pair<const char*, int>>& levels) const;

  /// The codec's fields of the source caps. `set_profile` is the codec's function in pbutils, which
  /// reads `profile_and_level`.
  [[nodiscard]] CapsPtr stream_caps(const StreamFormat& format, std::span<const uint8_t> codec_data,
                                    gboolean (*set_profile)(GstCaps*, const guint8*, guint),
                                    std::span<const uint8_t> profile_and_level) const;

  const char* standard;  ///< For messages.
  const char* media_type;
  const char* packed_format;  ///< The stream format that has codec data.
  int shortest_side;
  std::span<const RawFormat> raw_formats;
  std::span<const Profile> profiles;  ///< The preferred first.
  bool (*has_bit_depth)(int bits) = [](int) { return true; };
};

}  // namespace cllookahead::encode
