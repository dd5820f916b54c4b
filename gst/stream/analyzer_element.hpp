// GstClAnalyzer: the base class of the elements that run an engine over the frames passing through.
// It has the device properties, the pads and all stream handling.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <memory>

#include "gst/stream/analysis.hpp"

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

/// A subclass calls this once, from its instance init. The analysis lives as long as the element.
void gst_cl_analyzer_set_analysis(GstClAnalyzer* self,
                                  std::unique_ptr<cllookahead::Analysis> analysis);
