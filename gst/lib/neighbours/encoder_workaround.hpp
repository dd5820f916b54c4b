// Workarounds that reach into stock encoders.
#pragma once

#include <map>

#include "gst/lib/neighbours/pad_graph.hpp"

namespace cllookahead {

/// Before 1.24.13 and 1.26.1, GstVideoEncoder times an incoming frame with its *output* segment,
/// which it sets only when the first encoded frame leaves. Until then x264enc and x265enc, which
/// shift timestamps by 1000 hours, see every frame that far ahead. A keyframe forced in that period
/// is remembered at that time, and silences all later timed requests, a muxer's too.
///
/// No mix of events avoids that, since any forced frame is remembered. So on those versions a probe
/// on each encoder downstream gives it, just before a request, the output segment that it is about
/// to set anyway. The stream then carries the same single event on every version.
///
/// Owns the probes that it puts on other elements. One thread at a time may use it.
class EncoderWorkaround {
 public:
  /// Call before a force-key-unit event leaves `src_pad`. Does nothing where GStreamer has the fix.
  void apply(GstPad* src_pad);
  void withdraw() { probes_.clear(); }

 private:
  std::map<GstPad*, PadProbe> probes_;  ///< By an encoder's sink pad.
};

/// Makes a GstVideoEncoder send on the frames that it holds. Call it from the thread that feeds the
/// encoder, just before a change that reopens its library.
void drain_encoder(GstElement* element);
/// Makes a drained x264enc open libx264 anew, with its present properties. From the same thread.
void reopen_encoder(GstElement* element);

/// Sets x264enc's `quantizer` or x265enc's `option-string` in any state. Both elements have the
/// code to apply it while playing, and are kept from that only by the property's flags.
void set_while_playing(GstElement* element, GParamSpec* spec, const char* text);

}  // namespace cllookahead
