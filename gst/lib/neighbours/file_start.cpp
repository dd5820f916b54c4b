#include "gst/lib/neighbours/file_start.hpp"

#include <gst/base/gsttypefindhelper.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>
#include <string_view>
#include <vector>

#include "gst/lib/common/frame_clock.hpp"
#include "gst/lib/neighbours/transport_stream.hpp"

namespace cllookahead {
namespace {

constexpr size_t kTypeFindBytes = 128 << 10;
/// As long as FFmpeg looks for streams by default.
constexpr GstClockTimeDiff kProbedVideo = 5 * GST_SECOND;
constexpr size_t kMaxProbedBytes = 64 << 20;
constexpr GstClockTime kProbeTimeout = 20 * GST_SECOND;

/// Null if the file is not in a known container. The reference is floating.
GstElement* make_demuxer_for(const std::string& path) {
  std::string head(kTypeFindBytes, '\0');
  std::ifstream file(path, std::ios::binary);
  const auto size = file.read(head.data(), std::ssize(head)).gcount();
  const CapsPtr type(gst_type_find_helper_for_data(
      nullptr, reinterpret_cast<const guint8*>(head.data()), size, nullptr));
  if (!type) return nullptr;
  using Factories = Owned<GList, gst_plugin_feature_list_free>;
  const Factories all(
      gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_DEMUXER, GST_RANK_MARGINAL));
  const Factories fitting(
      g_list_sort(gst_element_factory_list_filter(all.get(), type.get(), GST_PAD_SINK, FALSE),
                  gst_plugin_feature_rank_compare_func));
  if (!fitting) return nullptr;
  auto* factory = GST_ELEMENT_FACTORY_CAST(fitting->data);
  // A playlist's demuxer would download what the list names.
  const char* kind = gst_element_factory_get_metadata(factory, GST_ELEMENT_METADATA_KLASS);
  return g_strrstr(kind, "Adaptive") ? nullptr : gst_element_factory_create(factory, nullptr);
}

BufferPtr from_gop_header(GstBuffer* packet) {
  // Only the sequence's headers come before it.
  std::string head(1024, '\0');
  head.resize(gst_buffer_extract(packet, 0, head.data(), head.size()));
  const size_t place = head.find(std::string_view("\0\0\1\xb8", 4));
  if (place == std::string::npos) return nullptr;
  return BufferPtr(gst_buffer_copy_region(packet, GST_BUFFER_COPY_MEMORY, place, -1));
}

/// Takes all that a demuxer sends, on the demuxer's thread.
class StartReader {
 public:
  explicit StartReader(GstElement* demuxer) : demuxer_(demuxer) {
    start.container = container_of(demuxer);
    const auto watch = +[](GstElement*, GstPad* pad, gpointer self) -> gboolean {
      ++static_cast<StartReader*>(self)->open_pads_;
      gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, on_data, self, nullptr);
      return TRUE;
    };
    gst_element_foreach_src_pad(demuxer, watch, this);
    g_signal_connect(demuxer, "pad-added", G_CALLBACK(watch), this);
  }

  FileStart start;
  std::set<int> pids;  ///< Of the sound and the pictures of a transport stream.
  int video_pid = -1;
  [[nodiscard]] bool video_has_timestamps() const { return video_start_.has_value(); }

 private:
  static GstPadProbeReturn on_data(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
    auto& self = *static_cast<StartReader*>(data);
    if (GST_IS_EVENT(info->data)) {
      if (GST_EVENT_TYPE(info->data) != GST_EVENT_EOS) return GST_PAD_PROBE_OK;
      if (--self.open_pads_ == 0) self.stop();
    } else if (GST_IS_BUFFER(info->data)) {
      self.add(pad, GST_BUFFER_CAST(info->data));
    } else if (gst_buffer_list_length(GST_BUFFER_LIST_CAST(info->data)) > 0) {
      self.add(pad, gst_buffer_list_get(GST_BUFFER_LIST_CAST(info->data), 0));
    }
    return GST_PAD_PROBE_DROP;
  }

  void add(GstPad* pad, GstBuffer* packet) {
    if (stopped_) return;
    bytes_ += gst_buffer_get_size(packet);
    if (bytes_ > kMaxProbedBytes) stop();
    const CapsPtr caps(gst_pad_get_current_caps(pad));
    const EventPtr event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
    if (!caps || !event) return;
    const GstStructure* type = gst_caps_get_structure(caps.get(), 0);
    const std::string_view name = gst_structure_get_name(type);
    const bool is_video = name.starts_with("video/") || name.starts_with("image/");
    if (!is_video && !name.starts_with("audio/")) return;
    start.has_audio = start.has_audio || !is_video;
    if (factory_name(demuxer_) == "tsdemux") {
      // Its pads are named as in video_0_0100.
      const int pid = std::stoi(strrchr(GST_PAD_NAME(pad), '_') + 1, nullptr, 16);
      pids.insert(pid);
      if (is_video) video_pid = pid;
    }
    int version = 0;
    if (is_video && gst_structure_get_int(type, "mpegversion", &version) && version <= 2 &&
        !start.first_gop) {
      start.first_gop = from_gop_header(packet);
    }

    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event.get(), &segment);
    const std::optional<GstClockTimeDiff> time = signed_stream_time(
        GST_BUFFER_PTS_IS_VALID(packet) ? GST_BUFFER_PTS(packet) : GST_BUFFER_DTS(packet),
        *segment);
    if (!time) return;
    const bool has_edits = start.container == Container::kQuickTime;
    const auto edit_start = static_cast<GstClockTimeDiff>(segment->time);
    if (begun_pads_.insert(pad).second) {
      // An edit list hides what lies before it. In other containers, all is played.
      const GstClockTimeDiff first = has_edits ? std::max(*time, edit_start) : *time;
      start.time = std::min(first, start.time.value_or(first));
    }
    if (!is_video) return;
    if (!video_start_) {
      video_start_ = std::max(*time, edit_start);
      start.segment_time = edit_start;
    }
    if (*time > *video_start_ + kProbedVideo) stop();
    // A packet's duration is in coding order, so ask instead whether a frame starts with the edit.
    if (has_edits && edit_start == *video_start_) {
      meets_edit_ = meets_edit_ || std::abs(*time - edit_start) < GST_USECOND;
      start.clips_first_frame = !meets_edit_;
    }
  }

  void stop() {
    stopped_ = true;
    gst_element_post_message(
        demuxer_, gst_message_new_application(nullptr, gst_structure_new_empty("start-read")));
  }

  GstElement* demuxer_;
  int open_pads_ = 0;
  std::set<const GstPad*> begun_pads_;
  std::optional<GstClockTimeDiff> video_start_;
  size_t bytes_ = 0;
  bool meets_edit_ = false;
  bool stopped_ = false;
};

void correct_transport_stream(const std::string& path, StartReader& reader) {
  const std::optional<GstClockTimeDiff> earliest = earliest_pts(path, reader.pids, kMaxProbedBytes);
  if (!earliest) return;
  reader.start.time = earliest;
  // After seconds of sound with no clock reference, tsdemux stamps nothing, and a decoder counts
  // from 0.
  if (!reader.video_has_timestamps())
    reader.start.time =
        *earliest - earliest_pts(path, {reader.video_pid}, kMaxProbedBytes).value_or(0);
}

}  // namespace

std::optional<FileStart> read_file_start(const std::string& path) {
  if (!g_file_test(path.c_str(), G_FILE_TEST_IS_REGULAR)) return std::nullopt;
  GstElement* demuxer = make_demuxer_for(path);
  if (demuxer == nullptr) return std::nullopt;
  const ElementPtr pipeline(GST_ELEMENT_CAST(gst_object_ref_sink(gst_pipeline_new(nullptr))));
  gst_bin_add(GST_BIN_CAST(pipeline.get()), demuxer);
  GstElement* source = gst_element_factory_make_full("filesrc", "location", path.c_str(), nullptr);
  if (source == nullptr) return std::nullopt;
  gst_bin_add(GST_BIN_CAST(pipeline.get()), source);
  if (!gst_element_link(source, demuxer)) return std::nullopt;

  StartReader reader(demuxer);
  if (gst_element_set_state(pipeline.get(), GST_STATE_PAUSED) != GST_STATE_CHANGE_FAILURE) {
    const MessagePtr end(gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline.get()), kProbeTimeout,
        static_cast<GstMessageType>(GST_MESSAGE_APPLICATION | GST_MESSAGE_ERROR)));
  }
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  if (!reader.pids.empty()) correct_transport_stream(path, reader);
  if (!reader.start.time) return std::nullopt;
  return std::move(reader.start);
}

}  // namespace cllookahead
