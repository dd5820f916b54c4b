// The elements inside a bin: conversion, the analysis where it has a use, and the encoder.
#pragma once

#include <atomic>

#include "engine/plan/type_repair.hpp"
#include "gst/lib/bin/child.hpp"
#include "gst/lib/bin/route.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/keyframe_requests.hpp"

namespace cllookahead::bin {

/// Methods are for the streaming thread, unless they say otherwise. Failures throw ElementError.
class Chain {
 public:
  /// Fills `bin`, and points its ghost pads at the ends of the chain.
  Chain(GstBin* bin, const Stock& stock, GstPad* sink_pad, GstPad* source_pad);

  /// From any thread. The factory of an element that is not installed, or null.
  [[nodiscard]] const char* missing() const;
  /// From any thread.
  [[nodiscard]] CapsPtr acceptable_caps() const;
  /// From any thread. Whether this is the analysis's warning that it lacks something that the user
  /// never asked for: its depth, or OpenCL.
  [[nodiscard]] bool is_needless_warning(GstMessage* message) const;
  /// From any thread. Passes on the properties that can change while playing.
  void follow(const StockProperties& properties);

  /// Sets the elements up for new caps. Returns the caps to send to them.
  CapsPtr configure(GstCaps* caps, const StockProperties& properties);
  /// For each event from upstream. Returns true if it must not go on.
  bool take(GstEvent* event);
  /// Whether the next frame starts a stream, which may have another plan or source.
  [[nodiscard]] bool awaits_frame() const { return awaits_frame_; }
  /// For that frame. Changes the route if its plan or source calls for another.
  void inspect(GstBuffer* frame, const StockProperties& properties);
  /// For every frame, first. The elements get only system memory.
  [[nodiscard]] BufferPtr in_system_memory(BufferPtr frame) const;
  /// For every frame, just before it goes to the elements.
  void prepare_for(GstBuffer* frame);
  /// Both while the pads are inactive.
  void start() { relink(false); }
  void stop();

 private:
  GstVideoFormat coded_format(const GstVideoFormatInfo& input);
  [[nodiscard]] bool needs_keyframes() const;
  void forget_keyframes();
  void drain() const;
  Route choose(const Translation& translation);
  void use_route(Route route);
  void set_up_analysis(const Route& route);
  void set_up_encoder(const encode::Options& options);
  void set_rate(encode::RateOptions rate);
  void use_analysis(bool use);
  void relink(bool through_analysis);
  void stop_analysis();

  GstBin* bin_;
  const Stock& stock_;
  GstPad* sink_pad_;
  GstPad* source_pad_;
  Child converter_;
  Child raw_filter_;
  Child analysis_;
  Child encoder_;
  Child coded_filter_;

  std::optional<GstVideoInfo> input_;  ///< What the elements are set up for.
  std::optional<GstVideoInfo> video_;  ///< What the encoder gets. Changes under the bin's lock.
  Conditions conditions_;
  Route route_;
  /// These two find the keyframes of a plan from upstream, for the analysis that replaces it.
  KeyframeRequests planned_requests_;
  std::optional<TypeRepair> planned_types_;
  bool on_gpu_ = false;
  bool awaits_frame_ = true;
  bool is_analysis_linked_ = false;
  std::atomic<bool> is_analysis_starting_ = false;
  WarnOnce ignored_options_;
  WarnOnce kept_depth_;
};

}  // namespace cllookahead::bin
