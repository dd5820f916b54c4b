// Drivers built on LLVM give the thread that starts them another signal stack. AddressSanitizer
// aborts an application if such a thread ends without its first one.
#pragma once

#include <csignal>

namespace cllookahead::opencl {

class SignalStackKeeper {
 public:
  SignalStackKeeper() { sigaltstack(nullptr, &original_); }
  ~SignalStackKeeper() { sigaltstack(&original_, nullptr); }
  SignalStackKeeper(const SignalStackKeeper&) = delete;
  SignalStackKeeper& operator=(const SignalStackKeeper&) = delete;

 private:
  stack_t original_{};
};

}  // namespace cllookahead::opencl
