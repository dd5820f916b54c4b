// Carries changes of rate and plan into a running stream, without breaking what records it.
#pragma once

#include "gst/lib/common/errors.hpp"
#include "gst/lib/encode/codec.hpp"

namespace cllookahead::encode {

/// MP4, Matroska and FLV store a stream's headers once. Before such a muxer, every codec after the
/// first is held to the first one's headers, and what does not fit them is postponed with a
/// warning. So are settings that the codec refuses, wherever the stream goes.
class Reopener {
 public:
  Reopener(GstVideoEncoder* element, const CodecLibrary& library)
      : element_(element), library_(&library) {}

  /// Throws ElementError unless `setup`, or the options that have worked so far, can be opened.
  void check(CodecSetup setup) const;
  /// Falls back to those options too, and throws ElementError if they fail.
  std::unique_ptr<Codec> open(CodecSetup setup);

  /// Gives `running` the rate of `setup`. If that takes another codec, returns it.
  std::unique_ptr<Codec> change_rate(Codec& running, CodecSetup setup);

  /// After a change of caps on either side that needs new headers anyway.
  void forget_headers() { last_.reset(); }

 private:
  struct Headers {
    Declared declared;
    std::vector<uint8_t> bytes;
  };

  std::unique_ptr<Codec> open_with_same_headers(CodecSetup setup);
  void warn_of_level(const Rates& rates);
  void postpone(const RateOptions& rate, const ElementError& cause);

  GstVideoEncoder* element_;
  const CodecLibrary* library_;
  std::optional<Headers> last_;     ///< Of the codec that was opened last.
  std::optional<Options> working_;  ///< The last that a codec accepted.
  std::optional<RateOptions> refused_;
  WarnOnce level_warning_;
  WarnOnce b_frame_warning_;
};

}  // namespace cllookahead::encode
