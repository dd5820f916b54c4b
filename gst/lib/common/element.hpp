// What the classes of all elements share: their description, their pads and their debug log.
#pragma once

#include <gst/gst.h>

#include "gst/lib/common/pointers.hpp"
#include "gst/lib/common/subclass.hpp"

/// Each writes to the element's own debug category, also from code that several elements share.
/// INFO is for what holds for a run, DEBUG for decisions and breaks, LOG for every frame.
#define CL_INFO(element, ...) CL_WRITE_LOG(GST_LEVEL_INFO, element, __VA_ARGS__)
#define CL_DEBUG(element, ...) CL_WRITE_LOG(GST_LEVEL_DEBUG, element, __VA_ARGS__)
#define CL_LOG(element, ...) CL_WRITE_LOG(GST_LEVEL_LOG, element, __VA_ARGS__)
#define CL_WRITE_LOG(level, element, ...) \
  GST_CAT_LEVEL_LOG(::cllookahead::category_of(element), level, element, __VA_ARGS__)

namespace cllookahead {

/// All strings are static.
struct ElementText {
  const char* name;  ///< As in a launch line.
  const char* long_name;
  const char* classification;
  const char* description;
};

/// Sets the class's metadata, and gives it a debug category with the element's name.
void describe_element(gpointer element_class, const ElementText& text);

/// Adds the templates of the pads "sink" and "src".
void add_pad_templates(gpointer element_class, const CapsPtr& sink, const CapsPtr& source);
/// The same for an element that has the same caps on both sides.
void add_pad_templates(gpointer element_class, const char* caps);

/// Adds a pad from the template of that name. It has no target yet.
GstPad* add_ghost_pad(GstElement* bin, const char* name);

/// The category from `describe_element`, or else GStreamer's default.
GstDebugCategory* category_of(gpointer element);

}  // namespace cllookahead
