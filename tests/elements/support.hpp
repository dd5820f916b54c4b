// What the gst-check tests of all elements share.
#pragma once

#include <gst/check/gstcheck.h>
#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#undef fail  // Check's macro would break <iostream>.

#include <functional>
#include <string>
#include <vector>

#include "gst/lib/common/pointers.hpp"
#include "gst/lib/meta/gstcllookaheadmeta.h"

/// Defines a test and adds it to the executable's suite; support.cpp has `main`. Each test runs in
/// a process of its own. GST_CHECKS=name picks one.
#define ELEMENT_TEST(name)                                                     \
  static void name##_body();                                                   \
  GST_START_TEST(name) { name##_body(); }                                      \
  GST_END_TEST                                                                 \
  static const bool name##_added = ::cllookahead::test::add_test(name, #name); \
  static void name##_body()

namespace cllookahead::test {

bool add_test(TFun function, const char* name);

using HarnessPtr = Owned<GstHarness, gst_harness_teardown>;

inline constexpr GstClockTime kFrameDuration = GST_SECOND / 25;

/// Caps for 25 frames a second with square pixels.
std::string video_caps(int width, int height, const char* format = "I420");

/// A playing harness around a launch line, which has been sent `caps` and has a bus.
HarnessPtr make_harness(const std::string& launch, const std::string& caps);

/// Takes the next message of `types` from a harness of `make_harness`; null if there is none.
MessagePtr pop_message(GstHarness* harness, GstMessageType types);
/// The text of an error, warning or info message.
std::string report_text(GstMessage* message);
/// The text of the next error or warning; empty if there is none.
std::string pop_report(GstBus* bus, GstMessageType type = GST_MESSAGE_ERROR);
inline std::string pop_report(GstHarness* harness, GstMessageType type = GST_MESSAGE_ERROR) {
  return pop_report(GST_ELEMENT_BUS(harness->element), type);
}

/// The 8-bit luma at (x, y).
using Painter = std::function<int(int x, int y)>;

/// Frame `index` of a stream with these caps, with its timestamps and grey chroma.
BufferPtr make_frame(const std::string& caps, int index, const Painter& luma);

/// Well-formed contents for both metas, all zero but the sizes. Change any part, then attach them.
struct SampleMetas {
  SampleMetas(int width, int height);
  void attach_to(GstBuffer* buffer) const;

  GstClLookaheadFrameInfo frame = {};  ///< Its arrays and `n_coming` come from the vectors.
  GstClLookaheadBlockInfo blocks = {};
  std::vector<guint8> coming_types;
  std::vector<guint64> coming_costs;
  std::vector<GstClLookaheadVector> motion, forward_motion, backward_motion;
  std::vector<guint16> intra_costs, inter_costs;
  std::vector<guint8> modes;
  std::vector<guint32> row_costs;
  std::vector<gfloat> aq_offsets, propagation_offsets;
};

/// The structure of a custom meta, or null. It can be changed while the buffer is writable.
GstStructure* meta_structure(GstBuffer* buffer, const char* name);

}  // namespace cllookahead::test
