// Reads a pipeline's output from an appsink.
#pragma once

#include <gst/app/gstappsink.h>

#include "tools/common/pipeline.hpp"

namespace cllookahead::bench {

/// Null at the end of the stream. It polls, since after an error a plain pull would wait for ever.
inline MiniObjectPtr<GstSample> next_sample(Pipeline& pipeline, const std::string& sink_name) {
  auto* sink = GST_APP_SINK(pipeline.element(sink_name));
  while (!gst_app_sink_is_eos(sink)) {
    pipeline.throw_any_error();
    MiniObjectPtr<GstSample> sample(gst_app_sink_try_pull_sample(sink, GST_SECOND / 10));
    if (sample) return sample;
  }
  return nullptr;
}

}  // namespace cllookahead::bench
