// The cllookahead plugin. Each element defines its registration with GST_ELEMENT_REGISTER_DEFINE.
#include <gst/gst.h>

#include "gst/lib/meta/gstcllookaheadmeta.h"

#define PACKAGE "cllookahead"

// Declares an element's registration function where it is called, so that each takes one line.
#define REGISTER_ELEMENT(name)                      \
  gboolean gst_element_register_##name(GstPlugin*); \
  if (!GST_ELEMENT_REGISTER(name, plugin)) return FALSE

extern "C" {
static gboolean plugin_init([[maybe_unused]] GstPlugin* plugin) {
  gst_cl_lookahead_meta_init();
  REGISTER_ELEMENT(clfirstpass);
  REGISTER_ELEMENT(cllookahead);
  REGISTER_ELEMENT(cllookaheadlog);
  REGISTER_ELEMENT(clmotion);
  REGISTER_ELEMENT(clratecontrol);
#ifdef CLLOOKAHEAD_HAVE_OVERLAY
  REGISTER_ELEMENT(cllookaheadoverlay);
#endif
  return TRUE;
}
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cllookahead,
                  "Video lookahead and motion analysis on OpenCL devices or the CPU", plugin_init,
                  CLLOOKAHEAD_VERSION, "LGPL", PACKAGE, "Unknown package origin")
