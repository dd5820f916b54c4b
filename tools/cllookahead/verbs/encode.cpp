#include <algorithm>
#include <map>
#include <set>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/media/stream_plan.hpp"
#include "tools/cllookahead/output.hpp"
#include "tools/cllookahead/plugins.hpp"
#include "tools/cllookahead/transcode.hpp"
#include "tools/cllookahead/verbs/verbs.hpp"

namespace cllookahead::program {
namespace {

namespace fs = std::filesystem;

struct Job {
  fs::path input;
  fs::path output;
  bool was_named = true;  ///< Not merely found in a folder.
};

bool is_folder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

/// Adds the files in `folder` and below, but for hidden ones and those in the output folder.
void list_folder(const fs::path& folder, const fs::path& to, const fs::path& output_folder,
                 std::vector<Job>& jobs) {
  std::error_code error;
  const std::set<fs::path> entries(fs::directory_iterator(folder, error), {});
  // Its job will fail, and so name the folder.
  if (error) jobs.push_back({folder, to});
  for (const fs::path& entry : entries) {
    if (entry.filename().native().starts_with('.')) continue;
    if (!is_folder(entry)) {
      if (!fs::is_other(entry, error)) jobs.push_back({entry, to / entry.filename(), false});
    } else if (!fs::is_symlink(entry) && !is_same_file(entry, output_folder)) {
      list_folder(entry, to / entry.filename(), output_folder, jobs);
    }
  }
}

/// Sound, pictures and documents often lie beside videos, and are no fault. The ending decides
/// only for a file that cannot be read.
bool is_other_kind(const Job& job) {
  constexpr const char* kVideoEndings =
      "3g2,3gp,asf,avi,divx,dv,f4v,flv,insv,ivf,lrv,m2t,m2ts,m2v,m4v,mjpeg,mkv,mod,mov,mp4,mpeg,"
      "mpg,mts,"
      "mxf,"
      "nut,ogv,qt,rm,rmvb,tod,ts,vob,webm,wmv,wtv,y4m";
  // A playlist's parts are encoded themselves.
  constexpr const char* kPicturesAndLists = "image2,gif,apng,ico,hls,dash,concat";
  if (job.was_named) return false;
  const bool has_video_name = av_match_ext(job.input.filename().c_str(), kVideoEndings) != 0;
  try {
    const Demuxer demuxer(job.input, std::nullopt, Demuxer::Search::kQuick);
    const char* format = demuxer.file().iformat->name;
    return !has_video_name && (av_match_name(format, kPicturesAndLists) ||
                               g_str_has_suffix(format, "_pipe") || demuxer.video().nb_frames == 1);
  } catch (const NoVideo&) {
    return true;
  } catch (const std::exception&) {
    return !has_video_name;
  }
}

/// An output keeps its input's container where it can, and is Matroska otherwise. The old ending
/// stays, or the result of a.avi would later pass for that of a.mkv.
void name_outputs(std::vector<Job>& jobs) {
  std::map<fs::path, fs::path> sources;
  for (Job& job : jobs) {
    if (container_for(job.output) == nullptr) job.output += ".mkv";
    if (const auto [first, is_new] = sources.emplace(job.output, job.input); !is_new) {
      throw UsageError(shown(first->second) + " and " + shown(job.input) + " would both become " +
                       shown(job.output) + ".");
    }
  }
}

/// Not even --overwrite lets one job replace the input of another.
void protect_inputs(const std::vector<Job>& jobs) {
  const auto real = [](const fs::path& path) {
    std::error_code unreadable;
    return fs::weakly_canonical(path, unreadable);
  };
  std::set<fs::path> inputs;
  for (const Job& job : jobs) inputs.insert(real(job.input));
  for (const Job& job : jobs) {
    if (!real(job.output).empty() && inputs.contains(real(job.output))) {
      throw UsageError("The output " + shown(job.output) +
                       " is an input, which is never replaced. Name another folder.");
    }
  }
}

std::vector<Job> list_jobs(const std::vector<std::string>& inputs, const fs::path& folder) {
  std::vector<Job> jobs;
  for (const std::string& input : inputs) {
    if (input == "-") throw UsageError("A pipe needs a file as its output, not a folder.");
    if (is_same_file(folder, input)) {
      throw UsageError("The output " + shown(folder) + " is an input. Name another folder.");
    }
    // Several folders keep their names, as they may hold files of the same name.
    if (!is_folder(input)) {
      jobs.push_back({input, folder / fs::path(input).filename()});
    } else {
      list_folder(input, inputs.size() == 1 ? folder : folder / fs::canonical(input).filename(),
                  folder, jobs);
    }
  }
  std::erase_if(jobs, [](const Job& job) {
    const bool is_passed_over = is_other_kind(job);
    if (is_passed_over) note(shown(job.input) + ": It is not a video, and is passed over.");
    return is_passed_over;
  });
  if (jobs.empty()) throw std::runtime_error("There is no video to encode.");
  name_outputs(jobs);
  protect_inputs(jobs);
  return jobs;
}

int encode_into_folder(const std::vector<std::string>& inputs, const EncodeSettings& settings) {
  const std::vector<Job> jobs = list_jobs(inputs, settings.common.output);
  int encoded = 0;
  int skipped = 0;
  int failed = 0;
  for (const Job& job : jobs) {
    // An output is whole if it is there at all.
    if (std::error_code absent;
        !settings.common.overwrite && fs::is_regular_file(job.output, absent)) {
      ++skipped;
      continue;
    }
    try {
      const NewFolders folders(job.output.parent_path());
      const std::string task =
          format_text("Encoding %d of %zu", encoded + skipped + failed + 1, jobs.size());
      print("Wrote " + shown(job.output) + ": " + transcode(job.input, job.output, settings, task) +
            ".\n");
      ++encoded;
    } catch (const std::exception& error) {
      note(shown(job.input) + ": " + error.what());
      ++failed;
    }
  }
  print(format_text("%d encoded, %d skipped as already done, %d failed.\n", encoded, skipped,
                    failed));
  return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int encode(Options& options) {
  EncodeSettings settings;
  std::string codec = "h264";
  options.add(settings.common, "A .mp4, .m4v, .mov or .mkv file, or a folder");
  options.add({"codec", "h264|h265", "By default, h264"}, codec);
  options.add({"crf", "N", "Constant quality; by default 23, or 28 for h265"}, settings.crf, 0, 51);
  options.add({"bitrate", "KBIT", "The video's average bitrate in kbit/s, instead of a CRF"},
              settings.bitrate, 1, 100'000);
  options.add(settings.preset);
  options.add({"drop-unsupported", nullptr, "Leave out streams that the container cannot hold"},
              settings.drop_unsupported);
  const std::vector<std::string> inputs = options.parse();
  const std::string& output = settings.common.output;

  settings.is_h265 = lower_case(codec) == "h265";
  if (!settings.is_h265 && lower_case(codec) != "h264") {
    throw UsageError("--codec takes h264 or h265, not " + shown(codec) + ".");
  }
  if (settings.crf && settings.bitrate) throw UsageError("Give --crf or --bitrate, not both.");
  if (inputs.empty() || output.empty()) throw UsageError("Name the input, and the output with -o.");

  load_plugins(Plugins::kAll);
  const bool names_folder = is_folder(output) || output.ends_with('/');
  const bool has_many = inputs.size() > 1 || is_folder(inputs.front());
  if (has_many && !names_folder && container_for(output) != nullptr) {
    throw UsageError("Several files need a folder as their output, and " + shown(output) +
                     " names a file.");
  }
  if (has_many || names_folder) return encode_into_folder(inputs, settings);
  if (container_for(output) == nullptr) {
    throw UsageError("The output " + shown(output) +
                     " must end in .mp4, .m4v, .mov or .mkv, or in / for a folder.");
  }
  const std::string result = on_file(
      inputs.front(), [&] { return transcode(inputs.front(), output, settings, "Encoding"); });
  print("Wrote " + shown(output) + ": " + result + ".\n");
  return EXIT_SUCCESS;
}

}  // namespace

const Verb kEncode{"encode", "INPUT... -o OUTPUT",
                   "Encode files or folders, and keep all but the video as it is.\n"
                   "An INPUT of - is a pipe. In a folder, a second run skips what is done.",
                   "cllookahead encode holiday/ -o smaller/ --crf 23", encode};

}  // namespace cllookahead::program
