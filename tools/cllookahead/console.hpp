// What the user sees and does while a verb runs: notes, progress and Ctrl-C.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace cllookahead::program {

/// Thrown after a signal, so that destructors clean up. No handler of a file's errors catches it.
struct Interrupted {};

/// After this, SIGINT, SIGTERM and SIGHUP only raise a flag the first time.
void catch_signals();
/// The signal that came, or 0.
int caught_signal();
void throw_if_interrupted();

/// A file's name for a message: quoted, and with no bytes that a terminal would obey.
std::string shown(const std::string& name);
std::string size_text(double bytes);
/// As H:MM:SS.
std::string clock_text(double seconds);
/// "1 frame" or "2 frames".
std::string counted(int64_t count, const std::string& noun);

/// One line on standard error.
void note(const std::string& text);
/// Writes to standard output, or throws.
void print(const std::string& text);
bool prints_to_terminal();

/// Runs `work`, and puts the input's name before the message of a failure.
auto on_file(const std::string& name, auto work) {
  try {
    return work();
  } catch (const std::exception& error) {
    throw std::runtime_error(shown(name) + ": " + error.what());
  }
}

/// A line on standard error, if that is a terminal, which is gone again afterwards.
class Progress {
 public:
  explicit Progress(std::string task) : task_(std::move(task)) {}
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// `done` is from 0 to 1, and unknown for a pipe.
  void update(int64_t frames, std::optional<double> done);

 private:
  using Clock = std::chrono::steady_clock;

  std::string task_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_;
  bool knows_end_ = false;
};

}  // namespace cllookahead::program
