// The formats with one line a frame.
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>
#include <span>
#include <vector>

#include "gst/lib/meta/field_lists.hpp"
#include "gst/log/csv_line.hpp"
#include "gst/log/formats.hpp"

namespace cllookahead {
namespace {

/// Goes up only when a key changes its meaning or goes away.
constexpr unsigned kJsonVersion = 1;

/// Takes a list of field_lists.hpp, and calls `visit` with each field's name and value.
template <typename Visit>
struct FieldVisitor {
  Visit visit;

  static bool has(GQuark /*field*/, const void* array) { return array != nullptr; }
  void number(GQuark field, auto value) const { visit(g_quark_to_string(field), value); }
  void flag(GQuark field, gboolean value) const { visit(g_quark_to_string(field), value != FALSE); }
  void choice(GQuark field, size_t value, EnumNames names) const {
    visit(g_quark_to_string(field), name_of(value, names));
  }
  void array(GQuark field, const auto* data, size_t count) const {
    visit(g_quark_to_string(field), std::span(data, count));
  }
  void counted_array(GQuark field, const auto* data, size_t count) const {
    array(field, data, count);
  }
};

void for_each_time(const LogRecord& record, auto visit) {
  visit("time", Seconds{record.stream_time});
  visit("pts", Nanoseconds{record.pts});
  visit("duration", Nanoseconds{record.duration});
}

/// The columns of the CSV and the plain keys of the JSON. New ones must go at the end.
void for_each_scalar(const LogRecord& record, auto visit) {
  visit("frame-number", record.frame.frame_number);
  for_each_time(record, visit);
  const FieldVisitor<decltype(visit)> fields{visit};
  frame_scalars(fields, record.frame);
  visit("buffer-size", record.size);
}

class JsonLine {
 public:
  JsonLine() { writer_.StartObject(); }

  void member(const char* key, const auto& value) {
    writer_.Key(key);
    write(value);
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
    GST_CLOCK_TIME_IS_VALID(value.time) ? writer_.Double(seconds_of(value.time)) : writer_.Null();
  }
  template <typename T>
  void write(std::span<T> values) {
    writer_.StartArray();
    for (const T& value : values) write(value);
    writer_.EndArray();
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

class JsonlFormat final : public LogFormat {
 public:
  std::string add(const LogRecord& record) override {
    const GstClLookaheadFrameInfo& frame = record.frame;
    JsonLine line;
    const auto member = [&](const char* key, auto value) { line.member(key, value); };
    const FieldVisitor<decltype(member)> fields{member};
    member("version", kJsonVersion);
    if (record.has_frame) {
      for_each_scalar(record, member);
      if (frame.has_coded_type) member("coded-type", kFrameTypeNames[frame.coded_type]);
      std::vector<const char*> types(frame.n_coming);
      for (size_t i = 0; i < types.size(); ++i) types[i] = kFrameTypeNames[frame.coming_types[i]];
      member("coming-types", std::span(types));
      member("coming-costs", std::span(frame.coming_costs, frame.n_coming));
    } else if (record.motion) {
      member("frame-number", record.motion->frame_number);
      for_each_time(record, member);
    }
    if (record.blocks) line.object("blocks", [&] { block_fields(fields, *record.blocks); });
    if (record.motion) {
      line.object("motion-field", [&] {
        motion_scalars(fields, *record.motion);
        if (record.wants_arrays) motion_arrays(fields, *record.motion);
      });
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
