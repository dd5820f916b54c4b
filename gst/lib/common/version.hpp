// The version of GStreamer that is running, which may be newer than the headers.
#pragma once

#include <gst/gst.h>

#include <compare>

namespace cllookahead {

struct Version {
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied 0 for a pointer.
  auto operator<=>(const Version&) const = default;

  guint major = 0;
  guint minor = 0;
  guint micro = 0;
};

inline Version gstreamer_version() {
  Version version;
  guint nano = 0;
  gst_version(&version.major, &version.minor, &version.micro, &nano);
  return version;
}

}  // namespace cllookahead
