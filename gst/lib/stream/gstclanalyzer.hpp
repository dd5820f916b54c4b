// GstClAnalyzer: the base class of the elements that run an engine over the frames passing through.
// It has the device properties and all stream handling. A subclass adds the pad templates, with the
// raw video that its processor takes.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <memory>

#include "gst/lib/stream/frame_processor.hpp"

namespace cllookahead {
struct AnalyzerState;
}

struct GstClAnalyzer {
  GstBaseTransform parent;
  cllookahead::AnalyzerState* state;
};

struct GstClAnalyzerClass {
  GstBaseTransformClass parent_class;
};

GType gst_cl_analyzer_get_type();

/// A subclass calls this once, from its instance init. The processor lives as long as the element.
void gst_cl_analyzer_set_processor(GstClAnalyzer* self,
                                   std::unique_ptr<cllookahead::FrameProcessor> processor);
