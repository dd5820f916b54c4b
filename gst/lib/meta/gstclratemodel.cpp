// The rate model in C.
#include "gst/lib/meta/gstclratemodel.h"

#include "engine/plan/rate_model.hpp"
#include "gst/lib/common/colour_reader.hpp"
#include "gst/lib/common/gpu_memory.hpp"
#include "gst/lib/common/pointers.hpp"
#include "gst/lib/meta/plan_view.hpp"

using namespace cllookahead;

struct _GstClRateModel {
  LoadMeter meter;
  RateCorrection correction;
  std::optional<GstVideoInfo> video;
  ColourReader colours;
};

struct _GstClRateFrame {
  FrameLoad load;
  ColourLoad colour;
};

namespace {

bool is_encodable(guint width, guint height, gdouble crf) {
  constexpr guint kLongestSide = 65536;
  return width <= kLongestSide && height <= kLongestSide && (width == 0) == (height == 0) &&
         crf >= 0 && crf <= kLargestCrf;
}

Size size_for(const GstClRateFrame& frame, guint width, guint height) {
  if (width == 0) return frame.load.size;
  return {static_cast<int>(width), static_cast<int>(height)};
}

}  // namespace

GstClRateModel* gst_cl_rate_model_new(const gchar* speed_preset) {
  const StringPtr name(g_ascii_strdown(speed_preset != nullptr ? speed_preset : "medium", -1));
  const std::optional<Preset> preset = preset_named(name.get());
  return preset ? new GstClRateModel{LoadMeter(Encoding::clx264enc(*preset))} : nullptr;
}

void gst_cl_rate_model_free(GstClRateModel* model) { delete model; }

gboolean gst_cl_rate_model_set_caps(GstClRateModel* model, const GstCaps* caps) {
  g_return_val_if_fail(model != nullptr && GST_IS_CAPS(caps), FALSE);
  GstVideoInfo video;
  if (!read_video_info(caps, video)) return FALSE;
  model->video = video;
  return TRUE;
}

GstClRateFrame* gst_cl_rate_model_add_frame(GstClRateModel* model, GstBuffer* buffer) {
  g_return_val_if_fail(model != nullptr && GST_IS_BUFFER(buffer), nullptr);
  std::optional<FrameLoad> load = model->meter.next(plan_of(buffer), GST_BUFFER_DURATION(buffer));
  if (!load) return nullptr;
  const ColourLoad colour =
      model->video ? model->colours.next(buffer, *model->video, load->type) : ColourLoad{};
  return new GstClRateFrame{std::move(*load), colour};
}

void gst_cl_rate_frame_free(GstClRateFrame* frame) { delete frame; }

void gst_cl_rate_model_predict(const GstClRateModel* model, const GstClRateFrame* frame,
                               guint width, guint height, gdouble crf,
                               GstClRatePrediction* prediction) {
  g_return_if_fail(model != nullptr && frame != nullptr && prediction != nullptr);
  g_return_if_fail(is_encodable(width, height, crf));
  const Size size = size_for(*frame, width, height);
  const LumaError error = predict_error(frame->load, size, crf);
  *prediction = {.bits = predict_bits(frame->load, size, crf, frame->colour) *
                         model->correction.factor(frame->load.type),
                 .psnr = psnr_of(error.shown),
                 .coded_psnr = psnr_of(error.coded)};
}

void gst_cl_rate_model_correct(GstClRateModel* model, const GstClRateFrame* frame, guint width,
                               guint height, gdouble crf, guint64 coded_bits) {
  g_return_if_fail(model != nullptr && frame != nullptr && is_encodable(width, height, crf));
  const double predicted =
      predict_bits(frame->load, size_for(*frame, width, height), crf, frame->colour);
  model->correction.learn(frame->load.type, predicted, static_cast<double>(coded_bits));
}
