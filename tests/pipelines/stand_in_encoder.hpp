// An element that behaves as hardware encoders do: it queues frames, codes them on a thread of its
// own, and chooses an H.264 level anew for each rate. Its packets have the right size and no
// content.
#pragma once

#include <gst/video/video.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/subclass.hpp"

namespace cllookahead::test {

class StandInEncoder {
 public:
  /// The name decides what clratecontrol takes it for.
  static void register_as(const char* factory) {
    gst_element_register(nullptr, factory, GST_RANK_NONE,
                         Element::define<init_class>(GST_TYPE_VIDEO_ENCODER, "StandInEncoder"));
  }

  explicit StandInEncoder(GstVideoEncoder* element) : element_(element) {}

 private:
  using Element = Subclass<GstVideoEncoder, GstVideoEncoderClass, StandInEncoder>;
  enum Property : uint8_t { kBitrate = 1, kControls };
  static constexpr size_t kQueueFrames = 40;

  static void set_property(GObject* object, guint id, const GValue* value, GParamSpec*) {
    StandInEncoder& self = Element::state_of(object);
    const std::lock_guard lock(self.mutex_);
    if (id == kBitrate) {
      self.kilobits_ = g_value_get_uint(value);
      return;
    }
    self.controls_.reset(static_cast<GstStructure*>(g_value_dup_boxed(value)));
    int bits = 0;
    if (self.controls_ && gst_structure_get_int(self.controls_.get(), "video_bitrate", &bits)) {
      self.kilobits_ = bits / 1000;
    }
  }

  static void get_property(GObject* object, guint id, GValue* value, GParamSpec*) {
    StandInEncoder& self = Element::state_of(object);
    const std::lock_guard lock(self.mutex_);
    id == kBitrate ? g_value_set_uint(value, self.kilobits_)
                   : g_value_set_boxed(value, self.controls_.get());
  }

  static void init_class(GstVideoEncoderClass* klass) {
    GObjectClass* object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    g_object_class_install_property(
        object_class, kBitrate,
        g_param_spec_uint("bitrate", nullptr, nullptr, 0, G_MAXINT, 0, G_PARAM_READWRITE));
    g_object_class_install_property(object_class, kControls,
                                    g_param_spec_boxed("extra-controls", nullptr, nullptr,
                                                       GST_TYPE_STRUCTURE, G_PARAM_READWRITE));
    describe_element(klass, {"standinenc", "Stand-in", "Codec/Encoder/Video", "For tests"});
    add_pad_templates(klass, CapsPtr(gst_caps_from_string("video/x-raw")),
                      CapsPtr(gst_caps_from_string("video/x-h264")));
    klass->start = [](GstVideoEncoder* element) { return Element::state_of(element).start(); };
    klass->stop = [](GstVideoEncoder* element) { return Element::state_of(element).stop(); };
    klass->set_format = [](GstVideoEncoder* element, GstVideoCodecState*) -> gboolean {
      Element::state_of(element).declare_level();
      return TRUE;
    };
    klass->handle_frame = [](GstVideoEncoder* element, GstVideoCodecFrame* frame) {
      return Element::state_of(element).queue(frame);
    };
    klass->finish = [](GstVideoEncoder* element) {
      return Element::state_of(element).wait_until(0);
    };
  }

  gboolean start() {
    is_stopping_ = false;
    thread_ = std::thread([this] { code_frames(); });
    return TRUE;
  }

  gboolean stop() {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    changed_.notify_all();
    if (thread_.joinable()) thread_.join();
    return TRUE;
  }

  GstFlowReturn queue(GstVideoCodecFrame* frame) {
    {
      const std::lock_guard lock(mutex_);
      frames_.push_back(frame);
    }
    changed_.notify_all();
    return wait_until(kQueueFrames);
  }

  /// The other thread needs the stream lock, which the caller holds.
  GstFlowReturn wait_until(size_t frames) {
    GST_VIDEO_ENCODER_STREAM_UNLOCK(element_);
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return frames_.size() <= frames; });
    }
    GST_VIDEO_ENCODER_STREAM_LOCK(element_);
    return GST_FLOW_OK;
  }

  unsigned kilobits() {
    const std::lock_guard lock(mutex_);
    return kilobits_;
  }

  void declare_level() {
    const unsigned rate = kilobits();
    const char* level = rate <= 192 ? "1.1" : rate <= 384 ? "1.2" : rate <= 768 ? "1.3" : "2";
    GST_VIDEO_ENCODER_STREAM_LOCK(element_);
    if (level != std::exchange(level_, level)) {
      gst_video_codec_state_unref(gst_video_encoder_set_output_state(
          element_,
          gst_caps_new_simple("video/x-h264", "level", G_TYPE_STRING, level, "codec_data",
                              GST_TYPE_BUFFER, BufferPtr(gst_buffer_new()).get(), nullptr),
          nullptr));
    }
    GST_VIDEO_ENCODER_STREAM_UNLOCK(element_);
  }

  void code_frames() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return is_stopping_ || !frames_.empty(); });
      if (frames_.empty()) return;
      GstVideoCodecFrame* frame = frames_.front();
      lock.unlock();
      g_usleep(1000);
      declare_level();
      frame->output_buffer = gst_buffer_new_allocate(
          nullptr, gst_util_uint64_scale(frame->duration, 125ULL * kilobits(), GST_SECOND),
          nullptr);
      gst_video_encoder_finish_frame(element_, frame);
      lock.lock();
      frames_.pop_front();
      changed_.notify_all();
    }
  }

  GstVideoEncoder* element_;
  std::thread thread_;
  const char* level_ = nullptr;  ///< Under the stream lock.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<GstVideoCodecFrame*> frames_;
  unsigned kilobits_ = 0;
  StructurePtr controls_;
  bool is_stopping_ = false;
};

}  // namespace cllookahead::test
