#include "gst/lib/stream/engine_reports.hpp"

#include "gst/lib/common/element.hpp"

namespace cllookahead {
namespace {

GstDebugLevel debug_level_of(LogLevel level) {
  return level == LogLevel::kInfo ? GST_LEVEL_INFO : GST_LEVEL_DEBUG;
}

}  // namespace

Log engine_log_of(GstElement* element) {
  GstDebugCategory* category = category_of(element);
  Log log;
  log.wants = [category](LogLevel level) {
    return debug_level_of(level) <= gst_debug_category_get_threshold(category);
  };
  log.write = [category, element](LogLevel level, const std::string& text,
                                  const SourceLocation& where) {
    gst_debug_log_literal(category, debug_level_of(level), where.file_name(), where.function_name(),
                          static_cast<int>(where.line()), G_OBJECT(element), text.c_str());
  };
  return log;
}

}  // namespace cllookahead
