#include <algorithm>
#include <sstream>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/media/stream_plan.hpp"
#include "tools/cllookahead/output.hpp"
#include "tools/cllookahead/pipeline.hpp"
#include "tools/cllookahead/plugins.hpp"
#include "tools/cllookahead/verbs/verbs.hpp"

namespace cllookahead::program {
namespace {

struct PassSettings {
  CommonOptions common;
  std::optional<int> bitrate;
  std::string stats;
  Preset preset = Preset::kMedium;
};

/// A line for a POSIX shell.
class Command {
 public:
  void add(std::initializer_list<std::string> words) {
    const auto is_plain = [](char each) {
      return g_ascii_isalnum(each) ||
             std::string_view("_-+=:,./").find(each) != std::string_view::npos;
    };
    for (const std::string& word : words) {
      if (!text_.empty()) text_ += ' ';
      text_ +=
          std::ranges::all_of(word, is_plain) ? word : StringPtr(g_shell_quote(word.c_str())).get();
    }
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// It works from any folder, and FFmpeg takes it for neither an option nor a protocol.
std::string full_path(const std::string& path) { return std::filesystem::absolute(path); }

const AVOutputFormat& h264_container(const std::string& output) {
  if (const AVOutputFormat* own = container_for(output)) return *own;
  const AVOutputFormat* container = av_guess_format(nullptr, output.c_str(), nullptr);
  if (container == nullptr || container->video_codec == AV_CODEC_ID_NONE ||
      avformat_query_codec(container, AV_CODEC_ID_H264, FF_COMPLIANCE_NORMAL) == 0) {
    throw UsageError("The ending of " + shown(output) + " names no container for H.264.");
  }
  return *container;
}

void note_left_out(const VideoReader& reader, const AVStream& stream) {
  reader.warn("The second pass leaves out its " + describe(stream) + ".");
}

/// For the containers that `encode` does not write. Some take any stream, as data that no player
/// reads, so FFmpeg codes the main sound in the container's usual codec.
void map_main_sound(Command& command, const VideoReader& reader, const AVOutputFormat& container) {
  const int sound = container.audio_codec == AV_CODEC_ID_NONE
                        ? -1
                        : av_find_best_stream(&reader.demuxer().file(), AVMEDIA_TYPE_AUDIO, -1,
                                              reader.stream().index, nullptr, 0);
  if (sound >= 0) command.add({"-map", "0:" + std::to_string(sound)});
  for (const AVStream* stream : streams_of(reader.demuxer().file())) {
    if (stream != &reader.stream() && stream->index != sound) note_left_out(reader, *stream);
  }
}

/// Keeps what `encode` would, as far as FFmpeg's program can.
void map_other_streams(Command& command, const VideoReader& reader,
                       const AVOutputFormat& container) {
  // FFmpeg takes .m4v for an iPod's file, which holds less.
  command.add({"-f", container.name});
  StreamPlan plan(reader, container);
  int position = 1;
  for (const CarriedStream& each : plan.carried) {
    // The video's options would reach another video too.
    if (each.stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO) {
      plan.unsupported.push_back(each.stream);
      continue;
    }
    const std::string to = ":" + std::to_string(position++);
    const AVCodecContext* encoder = each.converter ? &each.converter->encoder() : nullptr;
    command.add({"-map", "0:" + std::to_string(each.stream->index), "-c" + to,
                 encoder != nullptr ? encoder->codec->name : "copy"});
    if (encoder != nullptr && encoder->codec_id == AV_CODEC_ID_AAC) {
      command.add({"-b" + to, std::to_string(encoder->bit_rate)});
    }
    const AVCodecID codec = each.stream->codecpar->codec_id;
    if (!is_matroska(container) && (codec == AV_CODEC_ID_FLAC || codec == AV_CODEC_ID_TRUEHD)) {
      command.add({"-strict", "experimental"});
    }
  }
  for (const std::string& text : plan.notes) reader.warn(text);
  for (const AVStream* stream : plan.unsupported) note_left_out(reader, *stream);
}

/// clfirstpass names the options for fields only if the caps have their order.
void fix_field_order(GstCaps* caps, const PictureFormat& picture) {
  if (picture.field_order == AV_FIELD_PROGRESSIVE) return;
  gst_caps_set_simple(caps, "interlace-mode", G_TYPE_STRING, "interleaved", "field-order",
                      G_TYPE_STRING,
                      picture.is_top_first() ? "top-field-first" : "bottom-field-first", nullptr);
}

void run_first_pass(const std::string& input, const AVOutputFormat& container,
                    const PassSettings& settings) {
  const CommonOptions& common = settings.common;
  VideoReader reader(input, common.stream);
  // FFmpeg adds the number of the output stream.
  const std::string stats = settings.stats + "-0.log";
  for (const std::string& path : {common.output, stats, stats + ".mbtree"}) {
    check_output(path, input, common.overwrite);
  }
  // Better to learn now than in the second pass that it cannot be written.
  const StagedFile trial(common.output);
  const PictureFormat picture(reader, {.upright = true, .whole_chroma = true});
  for (const std::string& loss : picture.losses) reader.warn(loss);

  Command command;
  command.add({"ffmpeg", common.overwrite ? "-y" : "-n"});
  if (input != "-") command.add({"-nostdin"});
  command.add({"-i", input == "-" ? input : full_path(input), "-map",
               "0:" + std::to_string(reader.stream().index)});
  (container_for(common.output) != nullptr ? map_other_streams : map_main_sound)(command, reader,
                                                                                 container);
  if (const std::string filters = picture.conversion(reader.first_frame()); !filters.empty()) {
    command.add({"-filter:v", filters});
  }
  if (reader.start() < 0) {
    // MP4 would hide frames that come before the start.
    command.add({"-output_ts_offset", std::to_string((999 - reader.start()) / 1000) + "us"});
  }
  command.add({"-c:v", "libx264", "-b:v", std::to_string(*settings.bitrate) + "k", "-pass", "2",
               "-passlogfile", full_path(settings.stats)});

  Pipeline pipeline(reader, picture);
  fix_field_order(pipeline.caps(), picture);
  pipeline.add_analysis(common.device);
  GObject* pass = pipeline.add("clfirstpass");
  g_object_set(pass, "location", stats.c_str(), "bitrate", *settings.bitrate, nullptr);
  // FFmpeg's interval. The element's default also suits x264enc, whose interval is ten seconds.
  g_object_set(pass, "key-int-max", 250, nullptr);
  gst_util_set_object_arg(pass, "speed-preset", preset_name(settings.preset));
  pipeline.run("First pass");
  reader.warn_of_damage();

  const GstStructure* outcome = pipeline.message("clfirstpass");
  std::istringstream needed(gst_structure_get_string(outcome, "ffmpeg"));
  for (std::string word; needed >> word;) command.add({word});
  command.add({full_path(common.output)});
  print(command.text() + "\n");
  double crf = 0;
  gst_structure_get_double(outcome, "crf", &crf);
  note(format_text("Wrote %s: %s, for which %d kbit/s is about CRF %.1f.", shown(stats).c_str(),
                   counted(reader.frames(), "frame").c_str(), *settings.bitrate, crf));
}

int first_pass(Options& options) {
  PassSettings settings;
  options.add(settings.common, "The file that the second pass will write");
  options.add({"bitrate", "KBIT", "The video's bitrate in kbit/s"}, settings.bitrate, 1, 2'000'000);
  options.add({"stats", "PREFIX", "Write PREFIX-0.log and PREFIX-0.log.mbtree"}, settings.stats);
  options.add(settings.preset);
  const std::string input = options.parse_input();
  if (!settings.bitrate || settings.stats.empty() || settings.common.output.empty()) {
    throw UsageError("A first pass needs --bitrate, --stats and -o.");
  }
  const AVOutputFormat& container = h264_container(settings.common.output);
  load_plugins(Plugins::kAnalysis);
  on_file(input, [&] { run_first_pass(input, container, settings); });
  return EXIT_SUCCESS;
}

}  // namespace

const Verb kFirstPass{
    "first-pass", "INPUT --bitrate KBIT --stats PREFIX -o OUTPUT",
    "Write x264's first-pass files, and print FFmpeg's second pass.\n"
    "An INPUT of - is a pipe, which the second pass must get again.",
    "cllookahead first-pass film.mkv --bitrate 2000 --stats film -o film.mp4 | sh", first_pass};

}  // namespace cllookahead::program
