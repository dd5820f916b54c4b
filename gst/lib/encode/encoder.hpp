// The GstVideoEncoder side of the encoders that follow a plan. They share this code and no base
// type, which two plugins that link it statically would both register.
#pragma once

#include <gst/video/gstvideoencoder.h>

#include "gst/lib/encode/stream.hpp"

namespace cllookahead::encode {

/// The instance struct of each encoder's type.
struct Encoder {
  GstVideoEncoder parent;
  Options options;  ///< Under the object lock.
  Stream stream;
};

Options& options_of(GObject* encoder);

/// For `class_init`: sets `finalize` and all the encoder's functions.
void init_encoder_class(GstVideoEncoderClass* encoder_class);
/// For `init`. `library` is static.
void init_encoder(Encoder* encoder, const CodecLibrary& library);

}  // namespace cllookahead::encode
