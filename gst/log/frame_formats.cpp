// The formats with one line a frame.
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>
#include <span>

#include "gst/log/csv_line.hpp"
#include "gst/log/formats.hpp"

namespace cllookahead {
namespace {

/// Goes up only when a key changes its meaning or goes away.
constexpr unsigned kJsonVersion = 1;

void for_each_time(const LogRecord& record, auto visit) {
  visit("time", Seconds{record.stream_time});
  visit("pts", Nanoseconds{record.pts});
  visit("duration", Nanoseconds{record.duration});
}

/// The columns of the CSV and the plain keys of the JSON. Add new ones at the end.
void for_each_scalar(const LogRecord& record, auto visit) {
  const GstClLookaheadFrameInfo& frame = record.frame;
  visit("frame-number", frame.frame_number);
  for_each_time(record, visit);
  visit("frame-type", gst_cl_lookahead_frame_type_get_name(frame.frame_type));
  visit("intra-cost", frame.intra_cost);
  visit("prev-cost", frame.prev_cost);
  visit("cost", frame.cost);
  visit("weighted-cost", frame.weighted_cost);
  visit("forward-distance", frame.forward_distance);
  visit("backward-distance", frame.backward_distance);
  visit("intra-blocks", frame.intra_blocks);
  visit("scene-cut", frame.scene_cut != FALSE);
  visit("flash", frame.flash != FALSE);
  visit("transition", gst_cl_lookahead_transition_get_name(frame.transition));
  visit("transition-start", frame.transition_start != FALSE);
  visit("transition-end", frame.transition_end != FALSE);
  visit("bframes", frame.bframes);
  visit("b-pyramid", frame.b_pyramid != FALSE);
  visit("depth", frame.depth);
  visit("key-int-max", frame.key_int_max);
  visit("propagation-strength", frame.propagation_strength);
  visit("buffer-size", record.size);
}

class JsonLine {
 public:
  JsonLine() { writer_.StartObject(); }

  void member(const char* key, const auto& value) {
    writer_.Key(key);
    write(value);
  }

  void array(const char* key, const auto* values, size_t count, auto convert) {
    writer_.Key(key);
    writer_.StartArray();
    for (const auto& value : std::span(values, count)) write(convert(value));
    writer_.EndArray();
  }
  void array(const char* key, const auto* values, size_t count) {
    array(key, values, count, [](auto value) { return value; });
  }

  void object(const char* key, auto write_members) {
    writer_.Key(key);
    writer_.StartObject();
    write_members();
    writer_.EndObject();
  }

  std::string finish() {
    writer_.EndObject();
    text_.Put('\n');
    return {text_.GetString(), text_.GetSize()};
  }

 private:
  void write(const char* word) { writer_.String(word); }
  void write(bool flag) { writer_.Bool(flag); }
  void write(std::unsigned_integral auto number) { writer_.Uint64(number); }
  void write(double number) { std::isfinite(number) ? writer_.Double(number) : writer_.Null(); }
  void write(Nanoseconds value) {
    GST_CLOCK_TIME_IS_VALID(value.time) ? writer_.Uint64(value.time) : writer_.Null();
  }
  void write(Seconds value) {
    GST_CLOCK_TIME_IS_VALID(value.time) ? writer_.Double(value.value()) : writer_.Null();
  }
  void write(GstClLookaheadVector vector) {
    writer_.StartArray();
    writer_.Int(vector.x);
    writer_.Int(vector.y);
    writer_.EndArray();
  }

  rapidjson::StringBuffer text_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{text_};
};

void write_grid(JsonLine& line, const auto& info) {
  line.member("columns", info.columns);
  line.member("rows", info.rows);
  line.member("width", info.width);
  line.member("height", info.height);
  line.member("crop-x", info.crop_x);
  line.member("crop-y", info.crop_y);
  line.member("frame-width", info.frame_width);
  line.member("frame-height", info.frame_height);
}

void write_blocks(JsonLine& line, const GstClLookaheadBlockInfo& blocks) {
  const size_t count = size_t{blocks.columns} * blocks.rows;
  write_grid(line, blocks);
  line.array("motion", blocks.motion, count);
  line.array("forward-motion", blocks.forward_motion, count);
  line.array("backward-motion", blocks.backward_motion, count);
  line.array("intra-costs", blocks.intra_costs, count);
  line.array("inter-costs", blocks.inter_costs, count);
  line.array("modes", blocks.modes, count);
  line.array("row-costs", blocks.row_costs, blocks.rows);
  line.array("aq-offsets", blocks.aq_offsets, count);
  line.array("propagation-offsets", blocks.propagation_offsets, count);
}

void write_motion_arrays(JsonLine& line, const GstClMotionInfo& field) {
  const auto present = [&](const char* key, const auto* values, size_t count) {
    if (values != nullptr) line.array(key, values, count);
  };
  const auto blocks = [&](size_t size) {
    return ((field.region_width + size - 1) / size) * ((field.region_height + size - 1) / size);
  };
  const size_t count = blocks(field.block_size);
  present("motion", field.motion, count);
  present("residuals", field.residuals, count);
  present("backward-motion", field.backward_motion, count);
  present("backward-residuals", field.backward_residuals, count);
  present("blend-residuals", field.blend_residuals, count);
  present("skip-residuals", field.skip_residuals, field.n_skip_residuals);
  present("pair-residuals", field.pair_residuals, field.n_pair_residuals);
  present("intra-modes-16", field.intra_modes_16, blocks(16));
  present("intra-residuals-16", field.intra_residuals_16, blocks(16));
  present("intra-modes-8", field.intra_modes_8, blocks(8));
  present("intra-residuals-8", field.intra_residuals_8, blocks(8));
  present("intra-modes-4", field.intra_modes_4, blocks(4));
  present("intra-residuals-4", field.intra_residuals_4, blocks(4));
}

void write_motion(JsonLine& line, const GstClMotionInfo& field, bool with_arrays) {
  line.member("block-size", field.block_size);
  write_grid(line, field);
  line.member("region-x", field.region_x);
  line.member("region-y", field.region_y);
  line.member("region-width", field.region_width);
  line.member("region-height", field.region_height);
  line.member("distortion", gst_cl_motion_distortion_get_name(field.distortion));
  line.member("has-previous", field.has_previous != FALSE);
  line.member("has-next", field.has_next != FALSE);
  line.member("check-block-size", field.check_block_size);
  if (with_arrays) write_motion_arrays(line, field);
}

class JsonlFormat final : public LogFormat {
 public:
  std::string add(const LogRecord& record) override {
    const GstClLookaheadFrameInfo& frame = record.frame;
    JsonLine line;
    const auto member = [&](const char* key, auto value) { line.member(key, value); };
    member("version", kJsonVersion);
    if (record.has_frame) {
      for_each_scalar(record, member);
      if (frame.has_coded_type)
        member("coded-type", gst_cl_lookahead_frame_type_get_name(frame.coded_type));
      line.array("coming-types", frame.coming_types, frame.n_coming, [](guint8 type) {
        return gst_cl_lookahead_frame_type_get_name(static_cast<GstClLookaheadFrameType>(type));
      });
      line.array("coming-costs", frame.coming_costs, frame.n_coming);
    } else if (record.motion) {
      member("frame-number", record.motion->frame_number);
      for_each_time(record, member);
    }
    if (record.blocks) line.object("blocks", [&] { write_blocks(line, *record.blocks); });
    if (record.motion) {
      line.object("motion-field", [&] { write_motion(line, *record.motion, record.wants_arrays); });
    }
    return line.finish();
  }
};

class CsvFormat final : public LogFormat {
 public:
  std::string header() override {
    CsvLine line;
    for_each_scalar({}, [&](const char* key, auto /*value*/) { line << key; });
    return line.str();
  }

  std::string add(const LogRecord& record) override {
    CsvLine line;
    for_each_scalar(record, [&](const char* /*key*/, auto value) { line << value; });
    return line.str();
  }
};

}  // namespace

std::unique_ptr<LogFormat> make_jsonl_format() { return std::make_unique<JsonlFormat>(); }
std::unique_ptr<LogFormat> make_csv_format() { return std::make_unique<CsvFormat>(); }

}  // namespace cllookahead
