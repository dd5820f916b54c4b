// What version 0.2.0 wrote is still read, and is written again with nothing lost or changed.
#include <rapidjson/document.h>

#include <fstream>
#include <sstream>

#include "gst/lib/meta/gstclmotionmeta.h"
#include "tests/pipelines/pipeline.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

// The stored arrays are in the byte order of the machine that wrote them.
#if G_BYTE_ORDER == G_LITTLE_ENDIAN

namespace {

using Lines = std::vector<std::string>;

/// A folder with a stream's metas, and the files that were written of that stream.
struct Stream {
  const char* folder;
  int height;  ///< The width is 32.
  size_t frames;

  [[nodiscard]] std::string caps() const { return video_caps(32, height); }
  [[nodiscard]] std::string path(const std::string& name) const {
    return format_text(RELEASED_FILES "/%s/%s", folder, name.c_str());
  }
};

constexpr Stream kFirstLog{"log-version-1", 16, 6};
constexpr Stream kFilm{"0.2.0", 32, 34};

/// The pictures of kFilm: a pan with a cut at frame 6, and then a fade through black.
int film_luma(int frame, int x, int y) {
  const int u = x + frame;
  const int pattern = frame < 6 ? (u * u / 8 + 3 * y) % 128 : (y * y / 4 + u / 8 * 40) % 128 + 64;
  return 16 + pattern * std::clamp(std::max(20 - frame, frame - 21), 0, 10) / 10;
}

std::string contents_of(const std::string& path) {
  std::ifstream file(path);
  std::string contents(std::istreambuf_iterator<char>(file), {});
  fail_if(contents.empty(), "%s is missing or empty", path.c_str());
  return contents;
}

Lines split_at(const std::string& text, char separator) {
  std::istringstream stream(text);
  Lines parts;
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

Lines lines_of(const std::string& path) { return split_at(contents_of(path), '\n'); }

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
std::vector<BufferPtr> released_frames(const Stream& stream) {
  std::vector<BufferPtr> frames;
  BufferPtr frame;
  for (const std::string& line : lines_of(stream.path("metas.txt"))) {
    if (!frame)
      frame = make_frame(stream.caps(), frames.size(), std::bind_front(film_luma, frames.size()));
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
  fail_unless_equals_int(frames.size(), stream.frames);
  return frames;
}

/// A new buffer with all that the library reads from `stored`.
BufferPtr read_and_write(GstBuffer* stored) {
  BufferPtr copy(gst_buffer_new());
  if (GstClLookaheadFrameInfo info; gst_buffer_get_cl_lookahead_frame_info(stored, &info)) {
    gst_buffer_set_cl_lookahead_frame_info(copy.get(), &info);
    gst_buffer_set_cl_lookahead_detail(copy.get(), info.detail, info.detail_energy);
    if (info.has_coded_type) gst_buffer_set_cl_lookahead_coded_type(copy.get(), info.coded_type);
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

/// Returns the number of buffers that came out.
size_t replay(const Stream& stream, const std::string& launch) {
  Feed feed(launch, stream.caps());
  for (BufferPtr& frame : released_frames(stream)) feed.push(std::move(frame));
  feed.finish();
  return feed.out.size();
}

std::string log_again(const Stream& stream, const char* format, const char* options) {
  const TemporaryFolder folder;
  const std::string path = folder.path + "/log";
  replay(stream,
         format_text("cllookaheadlog location=%s format=%s %s", path.c_str(), format, options));
  return contents_of(path);
}

/// Each line of the stored log, with the same line of today's.
std::vector<std::pair<std::string, std::string>> logged_lines(const Stream& stream,
                                                              const char* format,
                                                              const char* options = "") {
  const Lines then = lines_of(stream.path(format_text("log.%s", format)));
  const Lines now = split_at(log_again(stream, format, options), '\n');
  fail_unless_equals_int(now.size(), then.size());
  std::vector<std::pair<std::string, std::string>> pairs;
  for (size_t index = 0; index < then.size(); ++index) pairs.emplace_back(then[index], now[index]);
  return pairs;
}

void expect_same_columns(const std::string& then, const std::string& now) {
  EXPECT_TEXT((now + ',').substr(0, then.size() + 1), then + ',');
}

/// x264's statistics without the estimates, which change when a model is refitted.
std::string without_estimates(const std::string& statistics) {
  const Owned<GRegex, g_regex_unref> estimate(
      g_regex_new(R"(\b(q|aq|tex|mv|misc|[ips]mb|w):[-\d.,]+)", {}, {}, nullptr));
  return StringPtr(g_regex_replace(estimate.get(), statistics.c_str(), -1, 0, R"(\1)", {}, nullptr))
      .get();
}

/// Objects may gain keys, at any depth.
void expect_same_json(const rapidjson::Value& then, const rapidjson::Value& now, const char* name) {
  if (then.IsObject() && now.IsObject()) {
    for (const auto& [key, value] : then.GetObject()) {
      fail_unless(now.HasMember(key), "the key %s is gone", key.GetString());
      expect_same_json(value, now[key], key.GetString());
    }
  } else if (then.IsArray() && now.IsArray() && then.Size() == now.Size()) {
    for (unsigned i = 0; i < then.Size(); ++i) expect_same_json(then[i], now[i], name);
  } else {
    fail_unless(now == then, "%s has changed", name);
  }
}

void expect_same_document(const std::string& stored, const std::string& today) {
  rapidjson::Document then;
  rapidjson::Document now;
  fail_unless(then.Parse(stored.c_str()).IsObject() && now.Parse(today.c_str()).IsObject());
  expect_same_json(then, now, "the document");
}

constexpr const char* kMedia = "media=file:///video/film.mp4";

}  // namespace

ELEMENT_TEST(released_metas_are_read_whole_and_keep_their_fields) {
  int compared = 0;
  for (const Stream& stream : {kFirstLog, kFilm}) {
    for (const BufferPtr& stored : released_frames(stream)) {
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
  }
  // Only the first stream has motion metas, and two of its frames have a request.
  fail_unless_equals_int(compared, 3 * kFirstLog.frames + 2 + 2 * kFilm.frames);
}

ELEMENT_TEST(json_lines_keep_their_keys_and_values) {
  for (const auto& [then, now] : logged_lines(kFirstLog, "jsonl", "blocks=true")) {
    expect_same_document(then, now);
  }
}

ELEMENT_TEST(tables_only_gain_columns_at_the_end) {
  for (const Stream& stream : {kFirstLog, kFilm}) {
    for (const char* format : {"csv", "shots"}) {
      for (const auto& [then, now] : logged_lines(stream, format)) expect_same_columns(then, now);
    }
  }
}

ELEMENT_TEST(the_qpfile_is_the_same) {
  for (const Stream& stream : {kFirstLog, kFilm}) {
    EXPECT_TEXT(log_again(stream, "qpfile", ""), contents_of(stream.path("log.qpfile")));
  }
}

ELEMENT_TEST(files_for_editors_are_the_same) {
  EXPECT_TEXT(log_again(kFilm, "edl", kMedia), contents_of(kFilm.path("log.edl")));
  EXPECT_TEXT(log_again(kFilm, "chapters", kMedia), contents_of(kFilm.path("log.chapters")));
  expect_same_document(contents_of(kFilm.path("log.otio")), log_again(kFilm, "otio", kMedia));
}

ELEMENT_TEST(rates_keep_their_rows_columns_and_units) {
  constexpr size_t kFirstPrediction = 8;
  const auto lines = logged_lines(kFilm, "rates", "heights=100%,16 crfs=23,33");
  expect_same_columns(lines[0].first, lines[0].second);
  for (size_t row = 1; row < lines.size(); ++row) {
    const Lines then = split_at(lines[row].first, ',');
    const Lines now = split_at(lines[row].second, ',');
    for (size_t column = 0; column < then.size(); ++column) {
      if (column < kFirstPrediction) {
        EXPECT_TEXT(now.at(column), then[column]);
      } else {
        // A refit of the rate model moves a prediction, but another unit moves it further.
        const double ratio = std::stod(now.at(column)) / std::stod(then[column]);
        fail_unless(ratio > 0.5 && ratio < 2, "%s", lines[row].second.c_str());
      }
    }
  }
}

ELEMENT_TEST(first_pass_files_keep_their_options_frames_and_fields) {
  const TemporaryFolder folder;
  const std::string path = folder.path + "/first-pass.log";
  replay(kFilm, "clfirstpass bitrate=20 location=" + path);
  // The first line has gained a key that x264 does not compare, and options that were missing.
  std::string stored = contents_of(kFilm.path("first-pass.log"));
  stored.insert(stored.find("interlaced="), "rc_lookahead=1 ");
  const std::string_view advice = "x264: none | ffmpeg: none | x264enc: none";
  stored.replace(
      stored.find(advice), advice.size(),
      "x264: --min-keyint 7 --fps 25/1 | ffmpeg: -fps_mode passthrough -enc_time_base:v 1:90000 "
      "-x264-params keyint-min=7:force-cfr=1:fps=25/1 | x264enc: option-string=keyint-min=7");
  EXPECT_TEXT(without_estimates(contents_of(path)), without_estimates(stored));

  // A record is a frame's type, and two bytes for each of its four macroblocks.
  constexpr size_t kRecordBytes = 9;
  const std::string then = contents_of(kFilm.path("first-pass.log.mbtree"));
  const std::string now = contents_of(path + ".mbtree");
  fail_unless_equals_int(now.size(), then.size());
  for (size_t at = 0; at < then.size(); at += kRecordBytes)
    fail_unless(now[at] == then[at], "the types differ at byte %zu", at);
}

#ifdef CLLOOKAHEAD_HAVE_X264
// libx264 refuses statistics that were made with other settings than the second pass has.
ELEMENT_TEST(clx264enc_runs_a_second_pass_on_its_released_first) {
  const std::string encoder =
      "clx264enc threads=1 bitrate=20 vbv-buf-capacity=0 option-string=pass=2:stats=";
  fail_unless_equals_int(replay(kFilm, encoder + kFilm.path("x264-pass.log")), kFilm.frames);
}
#endif

#endif
