// Fails a test that leaves an encoder of libx264 or libx265 open, by standing between the plugins
// and those libraries. LeakSanitizer cannot do it: an encoder's own threads keep it reachable.
#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif
#ifdef CLLOOKAHEAD_HAVE_X264
extern "C" {
#include <x264.h>
}
#endif
#ifdef CLLOOKAHEAD_HAVE_X265
#include <x265.h>
#endif

#define SPELLED(word) #word
#define EXPANDED(word) SPELLED(word)
#define FROM_LIBRARY(stem, build, function) \
  reinterpret_cast<decltype(&(function))>(  \
      dlsym(dlopen(stem EXPANDED(build), RTLD_LAZY), EXPANDED(function)))

namespace {

class OpenEncoders {
 public:
  explicit OpenEncoders(const char* library) : library_(library) {}
  ~OpenEncoders() {
    if (count_ == 0) return;
    std::fprintf(stderr, "Encoders of %s left open: %d\n", library_, count_.load());
    std::_Exit(EXIT_FAILURE);
  }

  /// libx264 loses all it has allocated when it refuses to open, and libx265 loses a copy of the
  /// parameters each time. Without frame pointers, no suppression could tell these from our leaks.
  auto* open(auto* function, auto* parameters) {
#ifdef __SANITIZE_ADDRESS__
    const __lsan::ScopedDisabler their_own_leaks;
#endif
    auto* encoder = function(parameters);
    if (encoder != nullptr) count_.fetch_add(1, std::memory_order_relaxed);
    return encoder;
  }

  void close(auto* function, auto* encoder) {
    if (encoder != nullptr) count_.fetch_sub(1, std::memory_order_relaxed);
    function(encoder);
  }

 private:
  const char* library_;
  std::atomic<int> count_ = 0;  ///< Relaxed, so that it hides no race from ThreadSanitizer.
};

}  // namespace

#ifdef CLLOOKAHEAD_HAVE_X264
static OpenEncoders x264_encoders("libx264");

x264_t* x264_encoder_open(x264_param_t* parameters) {
  static const auto real = FROM_LIBRARY("libx264.so.", X264_BUILD, x264_encoder_open);
  return x264_encoders.open(real, parameters);
}

void x264_encoder_close(x264_t* encoder) {
  static const auto real = FROM_LIBRARY("libx264.so.", X264_BUILD, x264_encoder_close);
  x264_encoders.close(real, encoder);
}
#endif

#ifdef CLLOOKAHEAD_HAVE_X265
static OpenEncoders x265_encoders("libx265");

/// Each bit depth has a table of functions of its own.
template <int Depth>
static const x265_api* counting_api(const x265_api* given) {
  static const x265_api* const real = given;
  static const x265_api counting = [] {
    x265_api api = *real;
    api.encoder_open = [](x265_param* param) {
      return x265_encoders.open(real->encoder_open, param);
    };
    api.encoder_close = [](x265_encoder* encoder) {
      x265_encoders.close(real->encoder_close, encoder);
    };
    return api;
  }();
  return &counting;
}

const x265_api* x265_api_get(int bitDepth) {
  static const auto real = FROM_LIBRARY("libx265.so.", X265_BUILD, x265_api_get);
  const x265_api* api = real(bitDepth);
  if (api == nullptr) return nullptr;
  if (api->bit_depth == 8) return counting_api<8>(api);
  return api->bit_depth == 10 ? counting_api<10>(api) : counting_api<12>(api);
}
#endif
