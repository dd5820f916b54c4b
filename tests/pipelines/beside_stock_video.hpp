// The video of a trial, and the measure of how alike two pictures are, whatever their formats.
#pragma once

#include <vector>

#include "tests/elements/support.hpp"
#include "tests/pipelines/beside_stock_trial.hpp"

namespace cllookahead::test {

using SamplePtr = MiniObjectPtr<GstSample>;

/// A pan in colour with cuts, with caps and times.
std::vector<SamplePtr> trial_video(const Trial& trial);

/// A frame as a viewer would see it: in 8-bit 4:4:4, with one matrix and range.
struct Seen {
  int width = 0;
  int height = 0;
  std::vector<guint8> samples;
  GstClockTime time = GST_CLOCK_TIME_NONE;
  bool corrupt = false;
};

/// 0 if the sizes differ, unless an odd side was rounded up for 4:2:0.
double psnr_between(const Seen& decoded, const Seen& source);

/// The running time of a timestamp on `pad`; none if it is outside the segment.
GstClockTime running_time_on(GstPad* pad, GstClockTime timestamp);

/// Keeps the raw frames that pass a pad.
class Viewer {
 public:
  void see(GstPad* pad, GstBuffer* buffer);

  std::vector<Seen> frames;

 private:
  CapsPtr caps_;
  GstVideoInfo given_ = {};
  GstVideoInfo plain_ = {};
  Owned<GstVideoConverter, gst_video_converter_free> converter_;
};

}  // namespace cllookahead::test
