// What version 0.1.0 wrote is still read, and is written again with nothing lost or changed.
#include <rapidjson/document.h>

#include <fstream>

#include "gst/lib/meta/gstclmotionmeta.h"
#include "tests/pipelines/pipeline.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

// The stored arrays are in the byte order of the machine that wrote them.
#if G_BYTE_ORDER == G_LITTLE_ENDIAN

namespace {

using Lines = std::vector<std::string>;

constexpr size_t kStoredFrames = 6;

Lines lines_of(const std::string& path) {
  std::ifstream file(path);
  Lines lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

Lines released(const std::string& name) { return lines_of(RELEASED_FILES "/" + name); }

gboolean store_field(GQuark field, const GValue* value, gpointer meta) {
  constexpr std::string_view kArray = "base64:";
  const char* text = G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value) : "";
  if (std::string_view(text).starts_with(kArray)) {
    gsize size = 0;
    guchar* data = g_base64_decode(text + kArray.size(), &size);
    gst_structure_id_set(static_cast<GstStructure*>(meta), field, G_TYPE_BYTES,
                         BytesPtr(g_bytes_new_take(data, size)).get(), nullptr);
  } else {
    gst_structure_id_set_value(static_cast<GstStructure*>(meta), field, value);
  }
  return TRUE;
}

/// The frames with their stored metas, put together without the library's help.
std::vector<BufferPtr> released_frames() {
  std::vector<BufferPtr> frames;
  BufferPtr frame;
  for (const std::string& line : released("metas.txt")) {
    if (!frame) frame = make_frame(video_caps(32, 16), frames.size(), [](int, int) { return 0; });
    if (line.empty()) {
      frames.push_back(std::exchange(frame, nullptr));
      continue;
    }
    const StructurePtr fields(gst_structure_from_string(line.c_str(), nullptr));
    GstCustomMeta* meta =
        gst_buffer_add_custom_meta(frame.get(), gst_structure_get_name(fields.get()));
    fail_unless(meta != nullptr, "%.30s is not registered", line.c_str());
    gst_structure_foreach(fields.get(), store_field, gst_custom_meta_get_structure(meta));
  }
  fail_unless_equals_int(frames.size(), kStoredFrames);
  return frames;
}

/// A new buffer with all that the library reads from `stored`.
BufferPtr read_and_write(GstBuffer* stored) {
  BufferPtr copy(gst_buffer_new());
  if (GstClLookaheadFrameInfo info; gst_buffer_get_cl_lookahead_frame_info(stored, &info)) {
    gst_buffer_set_cl_lookahead_frame_info(copy.get(), &info);
  }
  if (GstClLookaheadBlockInfo info; gst_buffer_get_cl_lookahead_block_info(stored, &info)) {
    gst_buffer_set_cl_lookahead_block_info(copy.get(), &info, nullptr);
  }
  if (GstClMotionInfo info; gst_buffer_get_cl_motion_info(stored, &info)) {
    gst_buffer_set_cl_motion_info(copy.get(), &info, nullptr);
  }
  if (GstClMotionRequest request; gst_buffer_get_cl_motion_request(stored, &request, nullptr)) {
    gst_buffer_set_cl_motion_request(copy.get(), &request);
  }
  return copy;
}

gboolean expect_same_field(GQuark field, const GValue* then, gpointer today) {
  const GValue* now = gst_structure_id_get_value(static_cast<GstStructure*>(today), field);
  fail_unless(now != nullptr && G_VALUE_TYPE(now) == G_VALUE_TYPE(then) &&
                  (G_VALUE_HOLDS(now, G_TYPE_BYTES)
                       ? g_bytes_equal(g_value_get_boxed(now), g_value_get_boxed(then))
                       : gst_value_compare(now, then) == GST_VALUE_EQUAL),
              "the field %s has changed", g_quark_to_string(field));
  return TRUE;
}

/// Today's log of the stored metas, with as many lines as the stored log.
Lines log_again(const char* format, const char* options, const Lines& stored) {
  const TemporaryFolder folder;
  const std::string path = folder.path + "/log";
  Feed feed(format_text("cllookaheadlog location=%s format=%s %s", path.c_str(), format, options),
            video_caps(32, 16));
  for (BufferPtr& frame : released_frames()) feed.push(std::move(frame));
  feed.finish();
  Lines lines = lines_of(path);
  fail_unless(!stored.empty() && lines.size() == stored.size());
  return lines;
}

void expect_same_members(const rapidjson::Value& then, const rapidjson::Value& now) {
  for (const auto& [key, value] : then.GetObject()) {
    fail_unless(now.HasMember(key), "the key %s is gone", key.GetString());
    if (value.IsObject()) {
      expect_same_members(value, now[key]);
    } else {
      fail_unless(now[key] == value, "the key %s has changed", key.GetString());
    }
  }
}

}  // namespace

ELEMENT_TEST(released_metas_are_read_whole_and_keep_their_fields) {
  int compared = 0;
  for (const BufferPtr& stored : released_frames()) {
    const BufferPtr copy = read_and_write(stored.get());
    for (const char* name : {"GstClLookaheadFrameMeta", "GstClLookaheadBlockMeta",
                             "GstClMotionMeta", "GstClMotionRequestMeta"}) {
      const GstStructure* then = meta_structure(stored.get(), name);
      if (then == nullptr) continue;
      fail_unless(meta_structure(copy.get(), name) != nullptr, "%s was refused", name);
      gst_structure_foreach(then, expect_same_field, meta_structure(copy.get(), name));
      ++compared;
    }
  }
  fail_unless_equals_int(compared, 3 * kStoredFrames + 2);  // Two frames have a request.
}

ELEMENT_TEST(json_lines_keep_their_keys_and_values) {
  const Lines stored = released("log.jsonl");
  const Lines today = log_again("jsonl", "blocks=true", stored);
  for (size_t index = 0; index < stored.size(); ++index) {
    rapidjson::Document then;
    rapidjson::Document now;
    fail_unless(then.Parse(stored[index].c_str()).IsObject() &&
                now.Parse(today[index].c_str()).IsObject());
    expect_same_members(then, now);
  }
}

ELEMENT_TEST(tables_only_gain_columns_at_the_end) {
  for (const char* format : {"csv", "shots"}) {
    const Lines stored = released(format_text("log.%s", format));
    const Lines today = log_again(format, "", stored);
    for (size_t index = 0; index < stored.size(); ++index) {
      EXPECT_TEXT((today[index] + ',').substr(0, stored[index].size() + 1), stored[index] + ',');
    }
  }
}

ELEMENT_TEST(the_qpfile_is_the_same) {
  const Lines stored = released("log.qpfile");
  fail_unless(log_again("qpfile", "", stored) == stored);
}

#endif
