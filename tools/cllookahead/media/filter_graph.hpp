// A chain of FFmpeg's filters, for frames of one format.
#pragma once

#include "tools/cllookahead/media/ffmpeg.hpp"

namespace cllookahead::program {

class FilterGraph {
 public:
  /// For frames like `first`, be they video or audio. Audio's timestamps count samples.
  FilterGraph(const AVFrame& first, const std::string& filters);

  [[nodiscard]] bool takes(const AVFrame& frame) const;
  /// Null ends the stream.
  void push(FramePtr frame);
  /// Null if no frame is ready.
  FramePtr pull();

 private:
  std::string source_description_;
  std::unique_ptr<AVFilterGraph, FreeThrough<avfilter_graph_free>> graph_;
  AVFilterContext* source_ = nullptr;
  AVFilterContext* sink_ = nullptr;
};

/// As filters name it. One of unknown order gets the usual layout for its number of channels.
std::string layout_name(const AVChannelLayout& layout);

}  // namespace cllookahead::program
