// The format with the predicted bitrate and PSNR of each shot and of the whole stream.
#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/plan/rate_model.hpp"
#include "gst/lib/common/colour_reader.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/meta/plan_view.hpp"
#include "gst/log/csv_line.hpp"
#include "gst/log/shot_divider.hpp"

namespace cllookahead {
namespace {

struct ListItem {
  double number;
  bool is_percentage;
};

/// What a property's list may hold.
struct ListRule {
  const char* property;
  const char* wanted;
  bool (*allows)(ListItem);
};

constexpr ListRule kHeightsRule{
    "heights", "a whole height from 2 to 8192, or a share such as 50% of at most 400%",
    [](ListItem item) {
      if (item.is_percentage) return item.number > 0 && item.number <= 400;
      return item.number >= 2 && item.number <= 8192 && item.number == std::floor(item.number);
    }};
constexpr ListRule kCrfsRule{"crfs", "a number from 0 to 51", [](ListItem item) {
                               return !item.is_percentage && item.number >= 0 &&
                                      item.number <= kLargestCrf;
                             }};

std::vector<ListItem> parse_list(const std::string& text, const ListRule& rule) {
  std::vector<ListItem> items;
  const auto refuse = [&](const char* word) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                       format_text("\"%s\" is a list with commas, and \"%s\" is not %s.",
                                   rule.property, word, rule.wanted));
  };
  const Owned<gchar*, g_strfreev> words(g_strsplit_set(text.c_str(), ", ", -1));
  for (gchar** word = words.get(); *word != nullptr; ++word) {
    if (**word == '\0') continue;
    char* unit = nullptr;
    const ListItem item{g_ascii_strtod(*word, &unit), g_str_equal(unit, "%") != FALSE};
    if (unit == *word || (*unit != '\0' && !item.is_percentage) || !rule.allows(item))
      refuse(*word);
    items.push_back(item);
  }
  if (items.empty()) refuse(text.c_str());
  return items;
}

int nearest_even(double pixels) { return 2 * std::max<int>(std::lround(pixels / 2), 1); }

Size scaled(Size input, ListItem wanted) {
  const double height = wanted.is_percentage ? input.height * wanted.number / 100 : wanted.number;
  if (height == input.height) return input;
  const int lines = wanted.is_percentage ? nearest_even(height) : static_cast<int>(height);
  return {nearest_even(static_cast<double>(input.width) * lines / input.height), lines};
}

double rounded(double value) { return std::round(100 * value) / 100; }

class RatesFormat final : public LogFormat {
 public:
  explicit RatesFormat(const LogSettings& settings)
      : heights_(parse_list(settings.heights, kHeightsRule)),
        crfs_(parse_list(settings.crfs, kCrfsRule)),
        meter_(Encoding::clx264enc(settings.speed_preset)) {}

  std::string header() override {
    return "shot,start-frame,end-frame,start-time,end-time,width,height,crf,bitrate,psnr,"
           "coded-psnr\n";
  }

  std::string add(const LogRecord& record) override {
    const GstClockTime duration =
        clock_.advance(record.pts, stated_duration(record.buffer, *record.video)).length;
    const std::optional<FrameLoad> load = meter_.next(plan_of(record.buffer), duration);
    if (!load) {
      throw ElementError(GST_STREAM_ERROR_FORMAT,
                         "The rates format needs a valid " GST_CL_LOOKAHEAD_BLOCK_META_NAME
                         ". Put cllookahead after any crop or flip.");
    }
    const ColourLoad colour = colours_.next(record.buffer, *record.video, load->type);
    if (sizes_.empty()) choose_sizes({record.video->width, record.video->height});

    // The seconds, then the bits and both errors of each row.
    std::valarray<double> values(1 + 3 * sizes_.size() * crfs_.size());
    double* value = &values[0];
    *value++ = seconds_of(duration);
    for (const Size size : sizes_) {
      for (const ListItem crf : crfs_) {
        const LumaError error = predict_error(*load, size, crf.number);
        *value++ = predict_bits(*load, size, crf.number, colour);
        *value++ = error.shown;
        *value++ = error.coded;
      }
    }
    return rows_of(shots_.add(record, std::move(values)));
  }

  std::string finish() override {
    const std::string rows = rows_of(shots_.finish());
    clock_ = {};
    return whole_.frames == 0 ? rows : rows + rows_of("all", std::exchange(whole_, {}));
  }

 private:
  void choose_sizes(Size input) {
    for (const ListItem height : heights_) {
      const Size size = scaled(input, height);
      if (std::ranges::find(sizes_, size) == sizes_.end()) sizes_.push_back(size);
    }
  }

  std::string rows_of(const std::optional<Shot>& shot) {
    if (!shot) return {};
    whole_.extend(*shot);
    return rows_of(std::to_string(shot->number), *shot);
  }

  [[nodiscard]] std::string rows_of(const std::string& name, const FrameRange& stretch) const {
    const double* sum = &stretch.sums[0];
    const double seconds = *sum++;
    const auto frames = static_cast<double>(stretch.frames);
    std::string rows;
    for (const Size size : sizes_) {
      for (const ListItem crf : crfs_) {
        CsvLine line;
        line << name << stretch.first_frame << stretch.last_frame << Seconds{stretch.start}
             << Seconds{stretch.end} << size.width << size.height << crf.number
             << rounded(sum[0] / seconds / 1000) << rounded(psnr_of(sum[1] / frames))
             << rounded(psnr_of(sum[2] / frames));
        rows += line.str();
        sum += 3;
      }
    }
    return rows;
  }

  std::vector<ListItem> heights_;
  std::vector<ListItem> crfs_;
  LoadMeter meter_;
  ColourReader colours_;
  std::vector<Size> sizes_;  ///< From the first frame on, as an encoder would keep them.
  ShotDivider shots_;
  FrameRange whole_;
  TimestampRepair clock_;
};

}  // namespace

std::unique_ptr<LogFormat> make_rates_format(const LogSettings& settings) {
  return std::make_unique<RatesFormat>(settings);
}

}  // namespace cllookahead
