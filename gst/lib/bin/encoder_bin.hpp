// The GstBin side of the bins that stand in for stock encoders. They share this code and no base
// type, which two plugins that link it statically would both register.
#pragma once

#include "gst/lib/bin/chain.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/lib/encode/caps.hpp"

namespace cllookahead::bin {

struct BinDefinition {
  ElementText text;
  const Stock& stock;
  const encode::CodecFormats& formats;
};

struct EncoderBin {
  explicit EncoderBin(GstBin* bin);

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

using BinElement = Subclass<GstBin, GstBinClass, EncoderBin>;

inline const Stock& stock_of(gpointer bin) {
  return BinElement::data_of<BinDefinition>(G_OBJECT_GET_CLASS(bin)).stock;
}

/// Registers the plugin's one bin type on the first call. `definition` is static.
GType define_bin(const char* type_name, const BinDefinition& definition);

void init_preset_interface(gpointer any_interface, gpointer data);

}  // namespace cllookahead::bin
