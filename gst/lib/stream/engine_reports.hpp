// Carries what the engine has to say to the bus and to the debug log.
#pragma once

#include <utility>

#include "engine/core/errors.hpp"
#include "engine/core/log.hpp"
#include "gst/lib/common/errors.hpp"

namespace cllookahead {

/// Writes to the element's debug category. It holds no reference to the element.
Log engine_log_of(GstElement* element);

inline Origin origin_of(const EngineError& error) {
  return Origin::current(error.origin.file, error.origin.function, error.origin.line);
}

/// Runs `work`, and throws the engine's errors on as ElementError.
template <typename Work>
void translate_engine_errors(Work&& work) {
  try {
    std::forward<Work>(work)();
  } catch (const DeviceError& error) {
    throw ElementError(GST_RESOURCE_ERROR_FAILED, error.what(), origin_of(error));
  } catch (const MemoryError& error) {
    throw ElementError(GST_RESOURCE_ERROR_NO_SPACE_LEFT, error.what(), origin_of(error));
  } catch (const SettingsError& error) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS, error.what(), origin_of(error));
  }
}

}  // namespace cllookahead
