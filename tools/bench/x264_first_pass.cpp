#include "tools/bench/x264_first_pass.hpp"

#include <gst/video/video.h>

#include <stdexcept>

#include "gst/x264/libx264.hpp"

namespace cllookahead::bench {

Throughput measure_x264(const Footage& footage, const PlanSettings& plan, int threads, bool opencl,
                        RunLength length) {
  const StringPtr kernel_cache(
      g_build_filename(g_get_user_cache_dir(), "x264_lookahead.clbin", nullptr));
  x264_param_t parameters;
  x264_param_default_preset(&parameters, "medium", nullptr);
  parameters.i_width = footage.size().width;
  parameters.i_height = footage.size().height;
  parameters.i_fps_num = Footage::kFrameRate;
  parameters.i_fps_den = 1;
  parameters.i_log_level = X264_LOG_ERROR;
  parameters.i_threads = threads;
  parameters.rc.i_lookahead = plan.depth;
  parameters.i_bframe = plan.bframes;
  parameters.i_bframe_adaptive =
      plan.b_adapt == BAdapt::kTrellis ? X264_B_ADAPT_TRELLIS : X264_B_ADAPT_FAST;
  parameters.b_opencl = opencl ? 1 : 0;
  parameters.psz_clbin_file = kernel_cache.get();
  // The first pass's shortcuts, without writing its statistics.
  parameters.rc.b_stat_write = 1;
  x264_param_apply_fastfirstpass(&parameters);
  parameters.rc.b_stat_write = 0;

  const double resident_before = resident_mebibytes();
  const Owned<x264_t, x264_encoder_close> encoder(x264_encoder_open(&parameters));
  if (!encoder) throw std::runtime_error("x264 did not open");
  x264_encoder_parameters(encoder.get(), &parameters);
  if (opencl && parameters.b_opencl == 0) throw std::runtime_error("x264 found no OpenCL GPU");

  GstVideoInfo video;
  gst_video_info_from_caps(&video, footage.caps());
  const auto encode = [&](x264_picture_t* picture) {
    x264_nal_t* units = nullptr;
    int count = 0;
    x264_picture_t encoded;
    if (x264_encoder_encode(encoder.get(), &units, &count, picture, &encoded) < 0) {
      throw std::runtime_error("x264 failed");
    }
  };
  const Stopwatch stopwatch;
  int64_t frame = 0;
  for (; frame < length.frames || stopwatch.seconds() < length.seconds; ++frame) {
    x264_picture_t picture;
    x264_picture_init(&picture);
    picture.i_pts = frame;
    picture.img.i_csp = X264_CSP_I420;
    picture.img.i_plane = 3;
    for (int plane = 0; plane < 3; ++plane) {
      picture.img.plane[plane] =
          const_cast<uint8_t*>(footage.pixels(frame).data()) + video.offset[plane];
      picture.img.i_stride[plane] = video.stride[plane];
    }
    encode(&picture);
  }
  while (x264_encoder_delayed_frames(encoder.get()) > 0) encode(nullptr);
  return {frame, stopwatch.seconds(), stopwatch.cpu_seconds(),
          resident_mebibytes() - resident_before};
}

}  // namespace cllookahead::bench
