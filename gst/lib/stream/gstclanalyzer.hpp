// GstClAnalyzer: the base class of the elements that run an engine over the frames passing through.
// It has the device properties and all stream handling. A subclass adds a FrameProcessor.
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

namespace cllookahead {

/// The processor lives as long as the element.
void set_processor(GstClAnalyzer* element, std::unique_ptr<FrameProcessor> processor);
FrameProcessor& processor_of(gpointer element);

/// Registers a subclass on the first call. Its Processor is constructed from the GstElement*.
template <typename Processor>
GType define_analyzer(const char* name, GClassInitFunc init_class) {
  const GInstanceInitFunc init = [](GTypeInstance* element, gpointer) {
    set_processor(reinterpret_cast<GstClAnalyzer*>(element),
                  std::make_unique<Processor>(GST_ELEMENT_CAST(element)));
  };
  static const GType type =
      g_type_register_static_simple(gst_cl_analyzer_get_type(), name, sizeof(GstClAnalyzerClass),
                                    init_class, sizeof(GstClAnalyzer), init, GTypeFlags{});
  return type;
}

}  // namespace cllookahead
