// The GstBin side of the bins that stand in for stock encoders. They share this code and no base
// type, which two plugins that link it statically would both register.
#pragma once

#include "gst/lib/bin/chain.hpp"

namespace cllookahead::bin {

/// The instance struct of each bin's type.
struct EncoderBin {
  GstBin parent;
  /// Under the object lock. A change replaces it, so that other threads can go on reading theirs.
  std::shared_ptr<const StockProperties> properties;
  Chain chain;

  /// Under the object lock.
  StockProperties& edit_properties() {
    const std::shared_ptr<StockProperties> copy = properties->copy();
    properties = copy;
    return *copy;
  }
};

struct EncoderBinClass {
  GstBinClass parent_class;
  const Stock* stock;
};

inline const Stock& stock_of(gpointer bin) {
  return *reinterpret_cast<EncoderBinClass*>(G_OBJECT_GET_CLASS(bin))->stock;
}

/// For `class_init`: installs the properties, the pad templates and the functions. `stock` is
/// static.
void init_bin_class(EncoderBinClass* bin_class, const Stock& stock, const CapsPtr& source_caps);
/// For `init`.
void init_bin(EncoderBin* bin);
/// For G_IMPLEMENT_INTERFACE.
void init_preset_interface(GstPresetInterface* preset_interface);

}  // namespace cllookahead::bin
