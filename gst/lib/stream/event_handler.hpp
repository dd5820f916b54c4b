// Decides what each event from upstream means for the held frames.
#pragma once

#include <gst/base/gstbasetransform.h>

#include "gst/lib/stream/delay_line.hpp"

namespace cllookahead {

/// Serialized events come under the sink pad's stream lock. No method throws.
class EventHandler {
 public:
  EventHandler(GstBaseTransform* element, EventForwarder forward, DelayLine& line)
      : element_(element), forward_(forward), line_(line) {}

  bool take(EventPtr event);

 private:
  [[nodiscard]] bool repeats_current(GstEvent* event) const;
  bool finish(EventPtr event);
  bool flush(EventPtr flush_stop);

  GstBaseTransform* element_;
  EventForwarder forward_;
  DelayLine& line_;
};

}  // namespace cllookahead
