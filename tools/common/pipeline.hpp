// A launch line that runs for as long as the object lives.
#pragma once

#include <deque>
#include <functional>
#include <stdexcept>
#include <string>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead::bench {

/// Failures are thrown as std::runtime_error. A warning is one too: it may mean another back end.
class Pipeline {
 public:
  explicit Pipeline(const std::string& launch) {
    GError* error = nullptr;
    pipeline_.reset(
        gst_parse_launch_full(launch.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error));
    if (!pipeline_) throw std::runtime_error(ErrorPtr(error)->message);
    gst_object_ref_sink(pipeline_.get());
  }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }

  /// Borrowed from the pipeline.
  [[nodiscard]] GstElement* element(const std::string& name) const {
    return ObjectPtr<GstElement>(gst_bin_get_by_name(GST_BIN(pipeline_.get()), name.c_str())).get();
  }

  /// Calls `action` on the streaming thread as each buffer passes a pad.
  void on_buffer(const std::string& name, const char* pad_name, std::function<void()> action) {
    const ObjectPtr<GstPad> pad(gst_element_get_static_pad(element(name), pad_name));
    const auto call = [](GstPad*, GstPadProbeInfo*, gpointer stored) {
      (*static_cast<std::function<void()>*>(stored))();
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, call,
                      &actions_.emplace_back(std::move(action)), nullptr);
  }

  void play() { gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING); }
  void throw_any_error() { await(0); }
  void wait_for_end() { await(GST_CLOCK_TIME_NONE); }

 private:
  void await(GstClockTime timeout) {
    const MessagePtr message(gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline_.get()), timeout,
        static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING)));
    if (!message || GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS) return;
    GError* error = nullptr;
    const bool is_error = GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR;
    (is_error ? gst_message_parse_error : gst_message_parse_warning)(message.get(), &error,
                                                                     nullptr);
    throw std::runtime_error(ErrorPtr(error)->message);
  }

  std::deque<std::function<void()>> actions_;
  ObjectPtr<GstElement> pipeline_;
};

}  // namespace cllookahead::bench
