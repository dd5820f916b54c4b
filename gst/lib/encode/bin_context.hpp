// The GstContext through which a bin sets what its encoder has no property for. It also carries the
// rate, as a frame that came between two changes of property might find them in conflict.
#pragma once

#include "gst/lib/common/pointers.hpp"
#include "gst/lib/encode/options.hpp"

namespace cllookahead::encode {

inline constexpr char kBinContextType[] = "cllookahead.bin-options";

ContextPtr bin_context(const InBin& in_bin);
/// Its fields are named like the properties. The encoder keeps its value for one that is removed.
ContextPtr bin_context(const RateOptions& rate);

void apply_bin_context(const GstContext* context, Options& options);

}  // namespace cllookahead::encode
