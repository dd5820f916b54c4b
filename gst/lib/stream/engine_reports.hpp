// Passes the engine's errors to the bus, and its log to GStreamer's debug log.
#pragma once

#include <utility>

#include "engine/core/errors.hpp"
#include "engine/core/log.hpp"
#include "gst/lib/common/errors.hpp"

namespace cllookahead {

/// Writes to the element's debug category. It holds no reference to the element.
Log engine_log_of(GstElement* element);

/// Runs `work`, and throws the engine's errors on as ElementError.
template <typename Work>
void translate_engine_errors(Work&& work) {
  try {
    std::forward<Work>(work)();
  } catch (const DeviceError& error) {
    throw ElementError(GST_RESOURCE_ERROR_FAILED, error.what(), error.origin);
  } catch (const MemoryError& error) {
    throw ElementError(GST_RESOURCE_ERROR_NO_SPACE_LEFT, error.what(), error.origin);
  } catch (const SettingsError& error) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS, error.what(), error.origin);
  }
}

}  // namespace cllookahead
