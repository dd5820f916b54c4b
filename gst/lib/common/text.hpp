// printf into a std::string, for messages.
#pragma once

#include <glib.h>

#include <cstdarg>
#include <string>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

G_GNUC_PRINTF(1, 2) inline std::string format_text(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const StringPtr text(g_strdup_vprintf(format, arguments));
  va_end(arguments);
  return text.get();
}

}  // namespace cllookahead
