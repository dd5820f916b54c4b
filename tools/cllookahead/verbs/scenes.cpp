#include <algorithm>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/plugins.hpp"
#include "tools/cllookahead/thumbnails.hpp"
#include "tools/cllookahead/verbs/verbs.hpp"

namespace cllookahead::program {
namespace {

struct SceneFormat {
  std::string_view name;
  std::string_view ending;
};

constexpr SceneFormat kSceneFormats[] = {{"shots", ".csv"},           {"edl", ".edl"},
                                         {"otio", ".otio"},           {"chapters", ".txt"},
                                         {"chapters", ".ffmetadata"}, {"av1an", ".json"},
                                         {"keyframes", ".keyframes"}, {"svt-av1", ".svt-av1"}};
constexpr const char* kSceneFormatNames = "shots, edl, otio, chapters, av1an, keyframes or svt-av1";

struct SceneSettings {
  CommonOptions common;
  std::string format;
  std::string thumbnails;
  std::optional<int> max_scene_length;
};

std::string format_for(const SceneSettings& settings) {
  const auto is_format = [](const std::string& name) {
    return std::ranges::count(kSceneFormats, name, &SceneFormat::name) > 0;
  };
  if (!settings.format.empty()) {
    if (is_format(lower_case(settings.format))) return lower_case(settings.format);
    throw UsageError(format_text("--format takes %s, not %s.", kSceneFormatNames,
                                 shown(settings.format).c_str()));
  }
  const std::filesystem::path output = settings.common.output;
  if (is_standard_output(output)) return "shots";
  // Several formats are plain text, as in keyframes.txt.
  if (ending_of(output) == ".txt" && is_format(lower_case(output.stem())))
    return lower_case(output.stem());
  const auto* found = std::ranges::find(kSceneFormats, ending_of(output), &SceneFormat::ending);
  if (found != std::end(kSceneFormats)) return std::string(found->name);
  throw UsageError(format_text("The ending of %s names no format. Add --format with %s.",
                               shown(output).c_str(), kSceneFormatNames));
}

void add_log(Pipeline& pipeline, const LogText& text, const std::string& format,
             const VideoReader& reader, const SceneSettings& settings) {
  GObject* log = pipeline.add("cllookaheadlog");
  text.attach(log, format);
  const bool has_sound = std::ranges::any_of(
      streams_of(reader.demuxer().file()),
      [](const AVStream* each) { return each->codecpar->codec_type == AVMEDIA_TYPE_AUDIO; });
  g_object_set(log, "video-start", std::max<gint64>(reader.start(), 0), "audio-track",
               gboolean{has_sound}, nullptr);
  if (reader.path() != "-")
    g_object_set(log, "media", std::filesystem::absolute(reader.path()).c_str(), nullptr);
  if (settings.max_scene_length)
    g_object_set(log, "max-scene-length", *settings.max_scene_length, nullptr);
}

std::string table_of(const std::vector<CsvRow>& shots) {
  std::string text = "shot  timecode      seconds   length  frames           begins with\n";
  for (const CsvRow& shot : shots) {
    const double start = std::stod(shot.at("start-seconds"));
    std::string beginning = shot.at("transition") == "none" ? "the start" : shot.at("transition");
    if (shot.at("transition-frames") != "0")
      beginning += " of " + counted(std::stoi(shot.at("transition-frames")), "frame");
    text += format_text(
        "%4s  %-11s %9.3f %8.3f  %-15s  %s\n", shot.at("shot").c_str(),
        shot.at("start-timecode").c_str(), start, std::stod(shot.at("end-seconds")) - start,
        (shot.at("start-frame") + "-" + shot.at("end-frame")).c_str(), beginning.c_str());
  }
  return text;
}

std::string summary_of(const std::vector<CsvRow>& shots, int64_t frames) {
  const auto led_by = [&](const char* kind) {
    return std::ranges::count_if(shots,
                                 [&](const CsvRow& shot) { return shot.at("transition") == kind; });
  };
  return counted(std::ssize(shots), "shot") + " in " + counted(frames, "frame") + ", with " +
         counted(led_by("cut"), "cut") + " and " +
         counted(std::ssize(shots) - led_by("cut") - led_by("none"), "transition") + ".";
}

void list_scenes(const std::string& input, const std::string& format,
                 const SceneSettings& settings) {
  const CommonOptions& common = settings.common;
  VideoReader reader(input, common.stream);
  TextOutput output(common, input);
  // The detector looks at far less detail than an encoder needs.
  const PictureFormat picture(reader, {.most_bits = 12, .most_pixels = 1280 * 720});
  std::optional<Thumbnails> thumbnails;
  if (!settings.thumbnails.empty()) {
    thumbnails.emplace(settings.thumbnails, input, common.overwrite,
                       PictureFormat(reader, {.upright = true}));
  }

  LogText shots_text;
  LogText other_text;
  Pipeline pipeline(reader, picture);
  // Scene changes depend on none of these.
  g_object_set(pipeline.add_analysis(common.device), "bframes", 0, "propagation-strength", 0.0,
               "aq-strength", 0.0, nullptr);
  add_log(pipeline, shots_text, "shots", reader, settings);
  if (format != "shots") add_log(pipeline, other_text, format, reader, settings);
  pipeline.run("Finding scenes", [&](const Sample& sample) {
    if (thumbnails) thumbnails->add(sample);
  });
  reader.warn_of_damage();

  const std::string csv = shots_text.take();
  const std::string text = format == "shots" ? csv : other_text.take();
  const std::vector<CsvRow> shots = csv_rows(csv);
  if (thumbnails) thumbnails->publish(shots);
  output.deliver(settings.format.empty() && output.is_terminal() ? table_of(shots) : text,
                 summary_of(shots, reader.frames()));
}

int scenes(Options& options) {
  SceneSettings settings;
  options.add(settings.common, "The file to write; by default, standard output");
  options.add({"format", "FORMAT", kSceneFormatNames}, settings.format);
  options.add({"max-scene-length", "FRAMES", "For av1an: 0 is no limit; by default, ten seconds"},
              settings.max_scene_length, 0, G_MAXINT);
  options.add({"thumbnails", "FOLDER", "Also write a picture of each shot"}, settings.thumbnails);
  const std::string input = options.parse_input();
  const std::string format = format_for(settings);
  load_plugins(Plugins::kAnalysis);
  on_file(input, [&] { list_scenes(input, format, settings); });
  return EXIT_SUCCESS;
}

}  // namespace

const Verb kScenes{
    "scenes", "INPUT",
    "List a video's shots, with its cuts, fades, dissolves and wipes.\n"
    "An INPUT of - is a pipe. The format follows the output's ending: .csv, .edl, .otio,\n"
    ".txt for chapters, .json for av1an, or .keyframes. A terminal gets a table.",
    "cllookahead scenes film.mkv -o scenes.json", scenes};

}  // namespace cllookahead::program
