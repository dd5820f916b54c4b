// The one walk over the pad graph, and the questions about the pads and elements that it finds.
#pragma once

#include <gst/gst.h>

#include <functional>
#include <string_view>
#include <vector>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

using ElementPtr = ObjectPtr<GstElement>;
using PadPtr = ObjectPtr<GstPad>;
using Pads = std::vector<PadPtr>;

/// The pads on the other side of this one's element, or ghost pad, that carry the same data.
Pads internal_links(GstPad* pad);
/// One step downstream, from a pad of either direction.
Pads sink_pads_after(GstPad* pad);
/// One step upstream.
Pads sink_pads_before(GstPad* sink_pad);

/// Finds the sink pads that some steps lead to, through bins and along every branch. Each is found
/// once, also in a pipeline with a loop, and the nearest first.
struct PadWalk {
  using Step = Pads (*)(GstPad*);

  /// The walk does not go past a pad for which `is_end` holds. `start` is not tested.
  PadWalk(GstPad* start, Step step, std::function<bool(GstPad*)> is_end = nullptr);
  /// Walks on from all the pads that were passed.
  void extend(Step step);

  Pads passed;  ///< Begins with `start`.
  Pads ends;

 private:
  std::function<bool(GstPad*)> is_end_;
};

bool contains(const Pads& pads, const GstPad* pad);
bool is_flushing(GstPad* pad);

/// Null for the inner pad of a ghost pad.
ElementPtr element_of(GstPad* pad);
/// Empty if `element` is null or was not made by a factory.
std::string_view factory_name(GstElement* element);
/// Whether `word` is in the classification of `element`, which may be null.
bool has_class(GstElement* element, const char* word);

/// A probe that is removed with this object. Its callback may still be running then.
class PadProbe {
 public:
  PadProbe(GstPad* pad, int types, GstPadProbeCallback callback, gpointer data = nullptr,
           GDestroyNotify free_data = nullptr)
      : pad_(GST_PAD_CAST(gst_object_ref(pad))),
        id_(gst_pad_add_probe(pad, static_cast<GstPadProbeType>(types), callback, data,
                              free_data)) {}
  ~PadProbe() { gst_pad_remove_probe(pad(), id_); }
  PadProbe(const PadProbe&) = delete;
  PadProbe& operator=(const PadProbe&) = delete;

  [[nodiscard]] GstPad* pad() const { return pad_.get(); }

 private:
  PadPtr pad_;
  gulong id_;
};

}  // namespace cllookahead
