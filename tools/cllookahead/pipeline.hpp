// Runs a file's video through a row of the project's elements.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/media/to_gstreamer.hpp"

namespace cllookahead::program {

/// Applies --device to a `cllookahead`.
void choose_device(GObject* analysis, const std::string& device);

/// What leaves the last element. Times are in nanoseconds, from the first frame.
struct Sample {
  GstBuffer* buffer = nullptr;
  GstCaps* caps = nullptr;
  int64_t pts = 0;
  int64_t dts = 0;
};

/// Needs `load_plugins`. The caller's thread decodes and pushes, so a file is read no faster than
/// it is used.
class Pipeline {
 public:
  /// `accepted` are the caps that the last element may choose from.
  Pipeline(VideoReader& reader, const PictureFormat& format, const char* accepted = "ANY");
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  /// Appends an element, which the pipeline owns.
  GObject* add(const char* factory);
  GObject* add_analysis(const std::string& device);
  /// Those of the input. They may be changed before `run`.
  [[nodiscard]] GstCaps* caps() const { return caps_.get(); }

  /// Pushes all frames, and stops the elements. `take` never runs while the reader does. Throws an
  /// element's error, and shows its warnings.
  void run(const std::string& task, std::function<void(const Sample&)> take = nullptr);
  /// The last element message of that name, or null.
  [[nodiscard]] const GstStructure* message(const char* name) const;

 private:
  void start();
  std::optional<VideoFrame> read_frame();
  void push(VideoFrame frame);
  void notice_changes(const AVFrame& frame);
  /// Throws if they or `take` have failed.
  void check_elements();
  /// Waits a little. Returns whether the stream has ended.
  bool await_end();
  void receive(GstBuffer* buffer);
  static GstFlowReturn on_buffer(GstPad* pad, GstObject* parent, GstBuffer* buffer);
  static gboolean on_event(GstPad* pad, GstObject* parent, GstEvent* event);
  static gboolean on_query(GstPad* pad, GstObject* parent, GstQuery* query);

  VideoReader& reader_;
  const PictureFormat& format_;
  PictureConverter converter_;
  CapsPtr caps_;
  ObjectPtr<GstPad> source_;
  ObjectPtr<GstPad> sink_;
  ObjectPtr<GstElement> pipeline_;
  ObjectPtr<GstPad> last_pad_;
  std::vector<StructurePtr> messages_;
  /// Stream time counts from where FFmpeg does, unless the first frame is before that.
  int64_t first_time_;
  AVRational shape_{};
  bool has_changed_shape_ = false;
  bool has_gained_fields_ = false;

  /// Guards the reader and all below, as an element may push from a thread of its own.
  std::mutex mutex_;
  std::condition_variable ended_;
  std::function<void(const Sample&)> take_;
  std::optional<Progress> progress_;
  int64_t frames_ = 0;
  std::exception_ptr failure_;
  GstSegment segment_{};
  bool has_ended_ = false;
};

}  // namespace cllookahead::program
