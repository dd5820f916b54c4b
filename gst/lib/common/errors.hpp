// Errors and warnings on the bus. Exceptions become errors, so that none reaches GStreamer's C
// frames.
#pragma once

#include <gst/gst.h>

#include <new>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "engine/core/errors.hpp"

namespace cllookahead {

/// A GST_*_ERROR_* constant, with the domain that it belongs to.
struct ErrorCode {
  ErrorCode(GstCoreError value) : domain(GST_CORE_ERROR), code(value) {}
  ErrorCode(GstLibraryError value) : domain(GST_LIBRARY_ERROR), code(value) {}
  ErrorCode(GstResourceError value) : domain(GST_RESOURCE_ERROR), code(value) {}
  ErrorCode(GstStreamError value) : domain(GST_STREAM_ERROR), code(value) {}

  GQuark domain;
  int code;
};

/// A failure with the domain and code that it has on the bus.
class ElementError : public std::runtime_error, public ErrorCode {
 public:
  ElementError(ErrorCode kind, const std::string& text, Origin thrown_at = Origin::current())
      : std::runtime_error(text), ErrorCode(kind), origin(thrown_at) {}

  Origin origin;
};

/// `type` is GST_MESSAGE_ERROR, GST_MESSAGE_WARNING or GST_MESSAGE_INFO.
inline void post_report(gpointer element, GstMessageType type, GQuark domain, int code,
                        const char* text, Origin origin = Origin::current()) {
  gst_element_message_full(GST_ELEMENT_CAST(element), type, domain, code, g_strdup(text), nullptr,
                           origin.file_name(), origin.function_name(), origin.line());
}

inline void post_warning(gpointer element, ErrorCode kind, const std::string& text,
                         Origin origin = Origin::current()) {
  post_report(element, GST_MESSAGE_WARNING, kind.domain, kind.code, text.c_str(), origin);
}

/// One warning whose cause may come with every frame. Assign `{}` to let it be posted again.
class WarnOnce {
 public:
  void post(gpointer element, ErrorCode kind, const std::string& text,
            Origin origin = Origin::current()) {
    if (!std::exchange(posted_, true)) post_warning(element, kind, text, origin);
  }

 private:
  bool posted_ = false;
};

/// Returns `body()`. If that throws, posts the cause as an error of `element` and returns
/// `failure`. The standard library's exceptions have no origin, so they name the caller.
template <typename Result, typename Body>
Result guarded(gpointer element, Result failure, Body&& body,
               Origin caller = Origin::current()) noexcept {
  const auto post = [element](ErrorCode kind, const char* text, Origin origin) {
    post_report(element, GST_MESSAGE_ERROR, kind.domain, kind.code, text, origin);
  };
  try {
    return std::forward<Body>(body)();
  } catch (const ElementError& error) {
    post(error, error.what(), error.origin);
  } catch (const DeviceError& error) {
    post(GST_RESOURCE_ERROR_FAILED, error.what(), error.origin);
  } catch (const MemoryError& error) {
    post(GST_RESOURCE_ERROR_NO_SPACE_LEFT, error.what(), error.origin);
  } catch (const SettingsError& error) {
    post(GST_LIBRARY_ERROR_SETTINGS, error.what(), error.origin);
  } catch (const std::bad_alloc&) {
    post(GST_RESOURCE_ERROR_NO_SPACE_LEFT, "Out of host memory.", caller);
  } catch (const std::system_error& error) {
    const bool is_thread = error.code() == std::errc::resource_unavailable_try_again;
    post(GST_RESOURCE_ERROR_FAILED,
         is_thread ? "Cannot start a thread: the process is at its limit of memory or threads."
                   : error.what(),
         caller);
  } catch (const std::exception& error) {
    post(GST_LIBRARY_ERROR_FAILED, error.what(), caller);
  }
  return failure;
}

}  // namespace cllookahead
