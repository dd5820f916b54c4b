#include "tools/cllookahead/options.hpp"

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/output.hpp"

namespace cllookahead::program {
namespace {

[[noreturn]] void refuse_value(const char* name, const std::string& wanted,
                               const std::string& given) {
  throw UsageError(
      format_text("--%s takes %s, not %s.", name, wanted.c_str(), shown(given).c_str()));
}

}  // namespace

void Options::add(const Text& text, std::string& value) {
  options_.push_back({text, [&value](const std::string& given) { value = given; }});
}

void Options::add(const Text& text, bool& value) { options_.push_back({text, nullptr, &value}); }

void Options::add(const Text& text, std::optional<int>& value, int lowest, int highest) {
  const auto take = [=, &value](const std::string& given) {
    gint64 number = 0;
    if (!g_ascii_string_to_signed(given.c_str(), 10, lowest, highest, &number, nullptr)) {
      refuse_value(text.name, format_text("a whole number from %d to %d", lowest, highest), given);
    }
    value = number;
  };
  options_.push_back({text, take});
}

void Options::add(const Text& text, std::optional<double>& value, double lowest, double highest) {
  const auto take = [=, &value](const std::string& given) {
    gchar* end = nullptr;
    value = g_ascii_strtod(given.c_str(), &end);
    if (given.empty() || *end != '\0' || !(*value >= lowest && *value <= highest)) {
      refuse_value(text.name, format_text("a number from %g to %g", lowest, highest), given);
    }
  };
  options_.push_back({text, take});
}

void Options::add(Preset& preset) {
  const auto take = [&preset](const std::string& given) {
    const auto named = preset_named(lower_case(given));
    if (!named) refuse_value("preset", "one of x264's presets, ultrafast to placebo", given);
    preset = *named;
  };
  options_.push_back({{"preset", "NAME", "ultrafast to placebo; by default, medium"}, take});
}

void Options::add(CommonOptions& common, const char* output_help) {
  add({"output", "PATH", output_help, 'o'}, common.output);
  add({"overwrite", nullptr, "Replace files that exist, but never an input"}, common.overwrite);
  add({"stream", "N", "The video stream, from 0; by default, FFmpeg's choice"}, common.stream, 0,
      999);
  add_device(common.device);
}

void Options::add_device(std::string& device) {
  add({"device", "DEVICE", "An OpenCL device's number or part of its name, or cpu"}, device);
}

std::vector<std::string> Options::parse() {
  // As file names, the arguments keep their bytes in any locale.
  std::vector<GOptionEntry> entries;
  for (Option& option : options_) {
    const Text& text = option.text;
    entries.push_back(
        {text.name, text.letter, 0, option.take ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
         option.take ? gpointer{&option.argument} : &option.given, text.help, text.value});
  }
  gchar** rest = nullptr;
  entries.push_back(
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &rest, nullptr, verb_.operands});
  entries.push_back({});

  g_set_prgname(format_text("cllookahead %s", verb_.name).c_str());
  const Owned<GOptionContext, g_option_context_free> context(g_option_context_new(nullptr));
  g_option_context_set_summary(context.get(), verb_.summary);
  g_option_context_set_description(context.get(),
                                   format_text("Example:\n  %s\n", verb_.example).c_str());
  g_option_context_add_main_entries(context.get(), entries.data(), nullptr);
  int count = static_cast<int>(arguments_.size());
  char** words = arguments_.data();
  GError* error = nullptr;
  if (!g_option_context_parse(context.get(), &count, &words, &error)) {
    throw UsageError(ErrorPtr(error)->message + std::string("."));
  }

  const Owned<gchar*, g_strfreev> operands(rest);
  for (Option& option : options_) {
    if (option.given) *option.is_set = true;
    if (option.argument != nullptr) option.take(StringPtr(option.argument).get());
  }
  if (!operands) return {};
  return {rest, rest + g_strv_length(rest)};
}

std::string Options::parse_input() {
  const std::vector<std::string> inputs = parse();
  if (inputs.size() != 1) throw UsageError("Name one input file, or - for a pipe.");
  return inputs.front();
}

}  // namespace cllookahead::program
