#include "gst/log/log_writer.hpp"

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/gpu_memory.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/meta/plan_view.hpp"

namespace cllookahead {
namespace {

const char* format_name(Format format) { return kFormats[static_cast<size_t>(format)].value_nick; }

TimelineText timeline_text_of(Format format) {
  if (format == Format::kEdl) return edl_text;
  if (format == Format::kOtio) return otio_text;
  if (format == Format::kAv1an) return av1an_text;
  if (format == Format::kKeyframes) return keyframes_text;
  if (format == Format::kSvtAv1) return svt_av1_text;
  return chapters_text;
}

const LogSettings& checked(const LogSettings& settings) {
  if (settings.location.empty()) {
    throw ElementError(GST_RESOURCE_ERROR_NOT_FOUND, "Set \"location\" to the file to write.");
  }
  if (settings.blocks && settings.format != Format::kJsonl) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                       "\"blocks\" needs \"format\" to be jsonl: no other format holds arrays.");
  }
  return settings;
}

}  // namespace

LogWriter::LogWriter(GstBaseTransform* element, const LogSettings& settings)
    : element_(element),
      settings_(checked(settings)),
      format_(make_format()),
      file_(settings.location) {
  CL_INFO(element_, "writing %s%s to \"%s\"", format_name(settings.format),
          settings.blocks ? " with blocks" : "", settings.location.c_str());
  file_.append(format_->header());
}

std::unique_ptr<LogFormat> LogWriter::make_format() {
  const Format format = settings_.format;
  if (format == Format::kJsonl) return make_jsonl_format();
  if (format == Format::kCsv) return make_csv_format();
  if (format == Format::kRates) return make_rates_format(settings_);

  clock_.emplace(settings_, element_->sinkpad);
  if (format == Format::kQpfile) return make_qpfile_format();
  if (format == Format::kShots) return make_shots_format(*clock_);
  return make_timeline_format(timeline_text_of(format), settings_, *clock_, element_);
}

void LogWriter::check_caps(const GstCaps* caps) {
  const bool needs_order = settings_.format != Format::kJsonl && settings_.format != Format::kCsv;
  if (needs_order && !gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw")) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       format_text("The %s format needs raw video in display order. Put "
                                   "cllookaheadlog before the encoder.",
                                   format_name(settings_.format)));
  }
  if (settings_.format == Format::kRates && !read_video_info(caps, video_)) {
    throw ElementError(GST_STREAM_ERROR_FORMAT, "The rates format needs caps with a picture size.");
  }
}

void LogWriter::add(GstBuffer* buffer) {
  LogRecord record{.buffer = buffer,
                   .video = &video_,
                   .position = buffers_seen_++,
                   .pts = GST_BUFFER_PTS(buffer),
                   .duration = GST_BUFFER_DURATION(buffer),
                   .size = gst_buffer_get_size(buffer),
                   .wants_arrays = settings_.blocks};
  if (clock_) record.place = clock_->place(buffer, element_->segment);
  record.has_frame = gst_buffer_get_cl_lookahead_frame_info(buffer, &record.frame);
  if (settings_.format == Format::kJsonl)
    record.motion = info_of(buffer, gst_buffer_get_cl_motion_info);
  if (!record.has_frame && !record.motion) {
    CL_LOG(element_, "buffer %" G_GUINT64_FORMAT " has no meta and gets no line", record.position);
    no_frame_meta_.post(element_, GST_STREAM_ERROR_FORMAT,
                        "Buffers without a valid " GST_CL_LOOKAHEAD_FRAME_META_NAME
                        " are left out of the log. Is cllookahead upstream?");
    return;
  }
  GstClockTime running_time = GST_CLOCK_TIME_NONE;
  if (const GstSegment& segment = element_->segment; segment.format == GST_FORMAT_TIME) {
    record.stream_time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, record.pts);
    running_time = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, record.pts);
  }
  record.keyframe_requested =
      requests_.take_due(running_time, record.frame.frame_number).has_value();
  const bool wants_blocks = settings_.blocks && record.has_frame;
  if (wants_blocks) record.blocks = info_of(buffer, gst_buffer_get_cl_lookahead_block_info);
  if (wants_blocks && !record.blocks) {
    no_block_meta_.post(element_, GST_STREAM_ERROR_FORMAT,
                        "Buffers without a valid " GST_CL_LOOKAHEAD_BLOCK_META_NAME
                        " are logged without blocks. A crop or a flip drops it.");
  }
  const std::string lines = format_->add(record);
  CL_LOG(element_, "buffer %" G_GUINT64_FORMAT " adds %zu bytes", record.position, lines.size());
  file_.append(lines);
}

void LogWriter::note(GstEvent* event) {
  if (settings_.format == Format::kQpfile) requests_.add(event);
  if (clock_) clock_->note(event);
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_STOP) format_->flush();
  if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_EOS) finish();
}

void LogWriter::finish() {
  requests_.clear();
  const std::string lines = format_->finish();
  CL_DEBUG(element_, "finishing after %" G_GUINT64_FORMAT " buffers, with %zu bytes held back",
           buffers_seen_, lines.size());
  file_.append(lines);
}

void LogWriter::close() {
  finish();
  file_.append(format_->footer());
}

}  // namespace cllookahead
