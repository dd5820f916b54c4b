// The GstVideoEncoder side of the encoders that follow a plan. They share this code and no base
// type, which two plugins that link it statically would both register.
#pragma once

#include "gst/lib/common/element.hpp"
#include "gst/lib/encode/codec.hpp"

namespace cllookahead::encode {

struct EncoderDefinition {
  ElementText text;
  const CodecLibrary& library;
  PropertyTable<Options> (*make_properties)();
};

/// Registers the plugin's one encoder type on the first call. `definition` is static.
GType define_encoder(const char* type_name, const EncoderDefinition& definition);

}  // namespace cllookahead::encode
