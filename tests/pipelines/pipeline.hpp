// Runs a whole pipeline on generated video.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "tests/elements/feed.hpp"

namespace cllookahead::test {

class TemporaryFolder {
 public:
  TemporaryFolder() : path(StringPtr(g_dir_make_tmp(nullptr, nullptr)).get()) {}
  ~TemporaryFolder() { std::filesystem::remove_all(path); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string path;
};

class Pipeline {
 public:
  explicit Pipeline(const std::string& launch) {
    GError* cause = nullptr;
    GstElement* parsed =
        gst_parse_launch_full(launch.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &cause);
    fail_unless(parsed != nullptr, "%s", cause->message);
    pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(parsed)));
  }
  ~Pipeline() { gst_element_set_state(get(), GST_STATE_NULL); }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  [[nodiscard]] GstElement* get() const { return pipeline_.get(); }
  [[nodiscard]] GstBus* bus() const { return GST_ELEMENT_BUS(get()); }

  /// Borrowed from the pipeline.
  [[nodiscard]] GstElement* element(const char* name) const {
    const ObjectPtr<GstElement> found(gst_bin_get_by_name(GST_BIN(get()), name));
    fail_unless(found != nullptr, "no element %s", name);
    return found.get();
  }
  [[nodiscard]] GstPad* pad(const char* element_name, const char* pad_name) const {
    return ObjectPtr<GstPad>(gst_element_get_static_pad(element(element_name), pad_name)).get();
  }

  using Probe = std::function<GstPadProbeReturn(GstPadProbeInfo*)>;
  static gulong probe(GstPad* pad, int types, const Probe& action) {
    return gst_pad_add_probe(
        pad, static_cast<GstPadProbeType>(types),
        [](GstPad*, GstPadProbeInfo* info, gpointer kept) {
          return (*static_cast<Probe*>(kept))(info);
        },
        new Probe(action), [](gpointer kept) { delete static_cast<Probe*>(kept); });
  }

  /// Draws `film` over the frames of the videotestsrc called `name`.
  void show(const char* name, const Film& film) const {
    GstPad* source = pad(name, "src");
    probe(source, GST_PAD_PROBE_TYPE_BUFFER, [=](GstPadProbeInfo* info) {
      const BufferPtr blank(GST_PAD_PROBE_INFO_BUFFER(info));
      const StringPtr caps(gst_caps_to_string(CapsPtr(gst_pad_get_current_caps(source)).get()));
      const int index = GST_BUFFER_OFFSET(blank.get());
      BufferPtr frame =
          make_frame(caps.get(), index, [&](int x, int y) { return film(index, x, y); });
      gst_buffer_copy_into(frame.get(), blank.get(), GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
      info->data = frame.release();
      return GST_PAD_PROBE_OK;
    });
  }

  /// Waits for the end of the stream or an error. Returns the error's text, or nothing.
  [[nodiscard]] std::string wait() const {
    const MessagePtr message(gst_bus_timed_pop_filtered(
        bus(), 120 * GST_SECOND, static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
    fail_unless(message != nullptr, "the pipeline hangs");
    return GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR ? report_text(message.get()) : "";
  }

  void run() const {
    gst_element_set_state(get(), GST_STATE_PLAYING);
    EXPECT_TEXT(wait(), "");
    gst_element_set_state(get(), GST_STATE_READY);
  }

 private:
  ObjectPtr<GstElement> pipeline_;
};

}  // namespace cllookahead::test
