// The cllookahead program: runs the project's elements on files that FFmpeg's libraries read.
#include <algorithm>
#include <clocale>
#include <csignal>
#include <string_view>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/media/ffmpeg.hpp"
#include "tools/cllookahead/verbs/verbs.hpp"

namespace cllookahead::program {
namespace {

constexpr int kUsageStatus = 2;
constexpr const Verb* kVerbs[] = {&kScenes, &kRates, &kEncode, &kFirstPass, &kDevices};

std::string overview() {
  std::string text = "Usage:\n  cllookahead VERB [OPTION...]\n\nVerbs:\n";
  for (const Verb* verb : kVerbs) {
    const std::string summary = verb->summary;
    text += format_text("  %-12s%s\n", verb->name, summary.substr(0, summary.find('\n')).c_str());
  }
  return text + "\nExample:\n  " + kEncode.example +
         "\n\n\"cllookahead VERB --help\" lists a verb's options.\n";
}

int run(std::span<char*> arguments) {
  if (arguments.empty()) throw UsageError("Name a verb.\n\n" + overview());
  const std::string_view name = arguments[0];
  if (name == "--help" || name == "-h" || name == "--version") {
    print(name == "--version" ? "cllookahead " CLLOOKAHEAD_VERSION "\n" : overview());
    return EXIT_SUCCESS;
  }
  const auto* verb = std::ranges::find(kVerbs, name, &Verb::name);
  if (verb == std::end(kVerbs)) {
    throw UsageError("There is no verb " + shown(arguments[0]) + ".\n\n" + overview());
  }
  Options options(**verb, arguments);
  return (*verb)->run(options);
}

}  // namespace
}  // namespace cllookahead::program

int main(int count, char** arguments) {
  using namespace cllookahead::program;
  // Numbers in files and options must not follow the locale.
  setlocale(LC_CTYPE, "");
  catch_signals();
  capture_ffmpeg_log();
  int status = EXIT_FAILURE;
  try {
    status = run(std::span(arguments, count).subspan(1));
  } catch (const UsageError& error) {
    note(error.what());
    status = kUsageStatus;
  } catch (const std::exception& error) {
    note(error.what());
  } catch (const Interrupted&) {
    note("Interrupted. Nothing unfinished is left behind.");
  }
  // A shell's loop stops only for a child that the signal ended.
  if (caught_signal() != 0) raise(caught_signal());
  return status;
}
