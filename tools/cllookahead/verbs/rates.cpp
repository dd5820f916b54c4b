#include <cmath>
#include <sstream>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/log_text.hpp"
#include "tools/cllookahead/output.hpp"
#include "tools/cllookahead/pipeline.hpp"
#include "tools/cllookahead/plugins.hpp"
#include "tools/cllookahead/verbs/verbs.hpp"

namespace cllookahead::program {
namespace {

struct RateSettings {
  CommonOptions common;
  std::string crfs = "18,23,28,33,38";
  std::string heights = "100%";
  Preset preset = Preset::kMedium;
};

/// Predicts the size of the file that `encode` writes.
struct FileSize {
  /// What MP4's index takes for a packet. Matroska takes a little less.
  static constexpr double kIndexBytes = 12;

  [[nodiscard]] double at(const CsvRow& row) const {
    return std::stod(row.at("bitrate")) * 1000 / 8 * seconds + other_bytes;
  }

  double seconds = 0;
  double other_bytes = 0;
};

bool is_total(const CsvRow& row) { return row.at("shot") == "all"; }

/// The log's text with one more column.
std::string with_sizes(const std::string& csv, const std::vector<CsvRow>& rows,
                       const FileSize& size) {
  std::istringstream lines(csv);
  std::string line;
  std::getline(lines, line);
  std::string text = line + ",size\n";
  for (const CsvRow& row : rows) {
    std::getline(lines, line);
    text += line + "," + (is_total(row) ? std::to_string(std::llround(size.at(row))) : "") + "\n";
  }
  return text;
}

std::string rates_table(const std::vector<CsvRow>& totals, const FileSize& size) {
  std::string text = "  picture   CRF   kbit/s  PSNR  file size\n";
  for (const CsvRow& row : totals) {
    text +=
        format_text("%9s %5s %8.0f %5.1f  %s\n", (row.at("width") + "x" + row.at("height")).c_str(),
                    row.at("crf").c_str(), std::stod(row.at("bitrate")), std::stod(row.at("psnr")),
                    size_text(size.at(row)).c_str());
  }
  return text;
}

/// Of the row that is nearest to what `encode` does by default.
std::string rates_summary(const std::vector<CsvRow>& totals, const FileSize& size) {
  const CsvRow row = std::ranges::min(totals, {}, [](const CsvRow& each) {
    return std::pair(-std::stoi(each.at("height")), std::abs(std::stod(each.at("crf")) - 23));
  });
  return format_text("At %sx%s and CRF %s, expect about %.0f kbit/s, %.1f dB and a file of %s.",
                     row.at("width").c_str(), row.at("height").c_str(), row.at("crf").c_str(),
                     std::stod(row.at("bitrate")), std::stod(row.at("psnr")),
                     size_text(size.at(row)).c_str());
}

void predict_rates(const std::string& input, const RateSettings& settings) {
  const CommonOptions& common = settings.common;
  VideoReader reader(input, common.stream);
  TextOutput output(common, input);
  FileSize size;
  reader.on_other_packet = [&](PacketPtr packet) {
    size.other_bytes += packet->size + FileSize::kIndexBytes;
  };
  for (const AVStream* stream : streams_of(reader.demuxer().file())) {
    size.other_bytes += stream->codecpar->extradata_size;  // All of an attachment.
  }

  const PictureFormat picture(reader, {.upright = true});
  LogText text;
  Pipeline pipeline(reader, picture);
  pipeline.add_analysis(common.device);
  GObject* log = pipeline.add("cllookaheadlog");
  text.attach(log, "rates");
  g_object_set(log, "crfs", settings.crfs.c_str(), "heights", settings.heights.c_str(), nullptr);
  gst_util_set_object_arg(log, "speed-preset", preset_name(settings.preset));
  pipeline.run("Predicting");
  reader.warn_of_damage();
  size.seconds = reader.seconds();
  size.other_bytes += FileSize::kIndexBytes * static_cast<double>(reader.frames());

  const std::string csv = text.take();
  std::vector<CsvRow> rows = csv_rows(csv);
  const std::string sized = with_sizes(csv, rows, size);
  std::erase_if(rows, std::not_fn(is_total));
  output.deliver(output.is_terminal() ? rates_table(rows, size) : sized, rates_summary(rows, size));
}

int rates(Options& options) {
  RateSettings settings;
  options.add(settings.common, "The CSV file to write; by default, standard output");
  options.add({"crfs", "LIST", "By default, 18,23,28,33,38"}, settings.crfs);
  options.add({"heights", "LIST", "In lines or as percentages; by default, 100%"},
              settings.heights);
  options.add(settings.preset);
  const std::string input = options.parse_input();
  load_plugins(Plugins::kAnalysis);
  on_file(input, [&] { predict_rates(input, settings); });
  return EXIT_SUCCESS;
}

}  // namespace

const Verb kRates{
    "rates", "INPUT",
    "Predict the bitrate, size and PSNR of H.264 at several CRFs and heights.\n"
    "An INPUT of - is a pipe. A terminal gets a table, and all else CSV with each shot.",
    "cllookahead rates film.mkv --crfs 20,23,26 --heights 1080,720", rates};

}  // namespace cllookahead::program
