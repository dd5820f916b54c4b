// A verb's command line.
#pragma once

#include <glib.h>

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/plan/preset.hpp"

namespace cllookahead::program {

/// A mistake in the command line, as opposed to a failure of the work.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Verb;

/// The options of all verbs that read video.
struct CommonOptions {
  std::string output;
  bool overwrite = false;
  std::optional<int> stream;
  std::string device;
};

/// Each `add` names a variable, which `parse` sets if the option is given.
class Options {
 public:
  struct Text {
    const char* name;
    const char* value;  ///< As --help calls it.
    const char* help;
    char letter = 0;
  };

  /// `arguments` start with the verb's name.
  Options(const Verb& verb, std::span<char*> arguments) : verb_(verb), arguments_(arguments) {}

  void add(const Text& text, std::string& value);
  void add(const Text& text, bool& value);
  void add(const Text& text, std::optional<int>& value, int lowest, int highest);
  void add(const Text& text, std::optional<double>& value, double lowest, double highest);
  void add(Preset& preset);
  void add(CommonOptions& common, const char* output_help);
  void add_device(std::string& device);

  /// Returns the arguments that are not options. For --help, it prints the help and exits.
  std::vector<std::string> parse();
  /// For a verb that reads one file.
  std::string parse_input();

 private:
  struct Option {
    Text text;
    std::function<void(const std::string&)> take;  ///< Empty for a switch.
    bool* is_set = nullptr;
    gchar* argument = nullptr;
    gboolean given = FALSE;
  };

  const Verb& verb_;
  std::span<char*> arguments_;
  std::deque<Option> options_;
};

struct Verb {
  const char* name;
  const char* operands;
  const char* summary;
  const char* example;
  /// Returns the program's exit status.
  int (*run)(Options& options);
};

}  // namespace cllookahead::program
