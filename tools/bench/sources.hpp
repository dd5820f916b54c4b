// The ways in which a benchmark's frames reach a pipeline.
#pragma once

#include <functional>
#include <string>

#include "tools/bench/footage.hpp"

namespace cllookahead::bench {

/// An endless stream for an appsrc. Several streams may share one. Throws std::runtime_error.
class Source {
 public:
  /// From ordinary memory.
  Source(const Footage& footage, int frame_rate = Footage::kFrameRate);  // NOLINT(*-explicit-*)
  /// From buffers of the pool that the first stream is offered. They are written once and sent
  /// again and again, as no one source could write frames as fast as a GPU takes them.
  static Source from_pool(const Footage& footage, int frame_rate = Footage::kFrameRate);
  /// The coded frames of a clip, in a loop.
  static Source coded(const std::string& path);

  std::shared_ptr<GstCaps> caps;
  /// `pad` is the appsrc's.
  std::function<BufferPtr(GstPad* pad, int64_t frame)> buffer;

 private:
  Source() = default;
};

}  // namespace cllookahead::bench
