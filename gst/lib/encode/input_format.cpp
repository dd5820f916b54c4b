#include "gst/lib/encode/input_format.hpp"

#include <algorithm>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/encode/caps.hpp"

namespace cllookahead::encode {

namespace {

/// Caps that name no mode have one view too.
GstVideoMultiviewMode views_of(const GstVideoInfo& video) {
  return std::max(GST_VIDEO_INFO_MULTIVIEW_MODE(&video), GST_VIDEO_MULTIVIEW_MODE_MONO);
}

}  // namespace

InputFormat::InputFormat(GstCaps* caps) : caps_(share(caps)) {
  if (!gst_video_info_from_caps(&state_.info, caps)) {
    throw ElementError(GST_CORE_ERROR_NEGOTIATION, "The caps do not describe raw video.");
  }
  if (gst_video_mastering_display_info_from_caps(&display_, caps)) {
    state_.mastering_display_info = &display_;
  }
  if (gst_video_content_light_level_from_caps(&light_, caps)) state_.content_light_level = &light_;
}

bool InputFormat::has_caps(const GstCaps* caps) const {
  return gst_caps_is_equal(caps_.get(), caps);
}

bool InputFormat::looks_like(const InputFormat& other) const {
  return gst_video_colorimetry_is_equal(&info().colorimetry, &other.info().colorimetry) &&
         chroma_location(info().chroma_site) == chroma_location(other.info().chroma_site) &&
         views_of(info()) == views_of(other.info()) &&
         gst_video_mastering_display_info_is_equal(&display_, &other.display_) &&
         gst_video_content_light_level_is_equal(&light_, &other.light_);
}

}  // namespace cllookahead::encode
