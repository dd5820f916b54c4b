// Seeded random abuse of every element.
#include <atomic>
#include <fstream>

#include "tests/pipelines/random_runs.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

/// How many frames clfirstpass has published in the working folder, or -1 if it has left nothing.
int published_frames() {
  if (std::filesystem::is_empty(".")) return -1;
  std::ifstream lines("stats");
  int frames = 0;
  for (std::string line; std::getline(lines, line);) frames += line.starts_with("in:");
  return frames;
}

/// A first pass needs every frame once and at one size. Ends it well or breaks it.
void end_the_pass(Feed& feed, Dice& dice) {
  feed.push(40);  // Enough for some to get past the analysis.
  const int ending = dice.below(4);
  if (ending == 0) {
    feed.flush();
  } else if (ending == 1) {
    feed.send_caps(feed.caps + ",width=200");
    for (int more = 0; more < 40; ++more) feed.offer(feed.frame(feed.pushed + more));
  }
  gst_harness_push_event(feed.harness(), gst_event_new_eos());
  const std::string report = pop_report(feed.harness());
  if (ending <= 1) {
    EXPECT_MENTION(report, ending == 0 ? "A seek or flush" : "The picture size changes");
  } else {
    EXPECT_TEXT(report, "");
  }
  fail_unless_equals_int(published_frames(), ending <= 1 ? -1 : feed.pushed);
}

/// Frames with every kind of timestamp and break between them, on one thread.
void abuse_the_stream(const Subject& subject, Dice& dice) {
  const bool is_pass = subject.is("clfirstpass");
  const std::string first_caps = random_caps(dice);
  const std::string first_size = first_caps.substr(
      first_caps.find(",width"), first_caps.find(",framerate") - first_caps.find(",width"));
  Feed feed(launch_of(subject), first_caps);
  GstElement* element =
      subject.plan_depth == 0
          ? feed.element()
          : ObjectPtr<GstElement>(gst_bin_get_by_name(GST_BIN(feed.element()), "subject")).get();
  Ledger ledger;
  const auto settle = [&](bool flushed) {
    for (const BufferPtr& buffer : std::exchange(feed.out, {})) ledger.leave(buffer.get());
    ledger.settle(subject, flushed);
  };
  int shot = 0;
  feed.film = [&](int index, int x, int y) { return texture(shot, x + index, y); };

  for (int step = 0; step < 24; ++step) {
    const int timing = dice.below(8);
    for (int count = dice.one_of({0, 1, 2, 5, 20}); count > 0; --count) {
      BufferPtr frame = feed.frame(feed.pushed);
      if (timing == 0) GST_BUFFER_PTS(frame.get()) = GST_CLOCK_TIME_NONE;
      if (timing <= 1) GST_BUFFER_DURATION(frame.get()) = GST_CLOCK_TIME_NONE;
      if (timing == 2) GST_BUFFER_PTS(frame.get()) = dice.below(feed.pushed + 1) * kFrameDuration;
      ledger.enter(frame.get());
      feed.push(std::move(frame));
    }
    const std::function<void()> actions[] = {
        [&] { feed.flush(), settle(true); },
        [&] { feed.finish(), settle(false), feed.flush(); },
        [&] { ++shot; },
        [&] { feed.send_caps(random_caps(dice) + (is_pass ? first_size : "")); },
        [&] { feed.send(gst_event_new_gap(feed.pushed * kFrameDuration, kFrameDuration)); },
        [&] { feed.send_segment(0, step * GST_SECOND); },
        [&] { feed.send(gst_event_new_stream_start(std::to_string(step).c_str())); },
        [&] { feed.send(gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "title", nullptr))); },
        [&] { gst_pad_peer_query(feed.harness()->srcpad, QueryPtr(gst_query_new_drain()).get()); },
        [&] { gst_harness_push_upstream_event(feed.harness(), gst_event_new_reconfigure()); },
        [&] {
          gst_harness_push_upstream_event(
              feed.harness(),
              gst_video_event_new_upstream_force_key_unit(GST_CLOCK_TIME_NONE, TRUE, 0));
        },
        [&] { change_a_property(subject, element, dice); }};
    const int first = is_pass ? 2 : 0;  // The first two would end a pass.
    actions[first + dice.below(std::size(actions) - first)]();
  }
  if (is_pass) {
    gst_pad_peer_query(feed.harness()->srcpad, QueryPtr(gst_query_new_drain()).get());
    settle(false);
    return end_the_pass(feed, dice);
  }
  feed.finish();
  settle(false);
  EXPECT_TEXT(pop_report(feed.harness()), "");
}

/// Metas that pass the library's checks, but whose values are extreme and fit no picture.
SampleMetas wild_metas(Dice& dice) {
  SampleMetas metas(dice.one_of({1, 17, 64, 1000, 65536}), dice.one_of({1, 17, 48}));
  const auto extreme = [&] {
    return dice.one_of<guint64>({0, 1, 250, G_MAXINT16, G_MAXINT16 + 1, G_MAXUINT, G_MAXUINT64});
  };
  GstClLookaheadFrameInfo& frame = metas.frame;
  for (guint64* number : {&frame.frame_number, &frame.intra_cost, &frame.prev_cost, &frame.cost,
                          &frame.weighted_cost})
    *number = extreme();
  for (guint* number : {&frame.forward_distance, &frame.backward_distance, &frame.intra_blocks,
                        &frame.depth, &frame.key_int_max})
    *number = extreme();
  for (gboolean* flag : {&frame.scene_cut, &frame.flash, &frame.transition_start,
                         &frame.transition_end, &frame.b_pyramid})
    *flag = dice.below(2);
  frame.frame_type = static_cast<GstClLookaheadFrameType>(dice.below(5));
  frame.transition = static_cast<GstClLookaheadTransition>(dice.below(3));
  frame.bframes = dice.below(17);
  frame.propagation_strength = dice.one_of({0.0, 2.0, 1e300});
  for (int count = dice.one_of({0, 1, 1000}); count > 0; --count) {
    metas.coming_types.push_back(dice.below(5));
    metas.coming_costs.push_back(extreme());
  }
  metas.blocks.frame_width = metas.blocks.frame_height = dice.one_of({0, 65536});
  if (metas.blocks.frame_height > 0) metas.blocks.crop_y = 60000;
  for (size_t block = 0; block < metas.modes.size(); ++block) {
    metas.motion[block] = metas.forward_motion[block] = metas.backward_motion[block] = {
        static_cast<gint16>(extreme()), static_cast<gint16>(extreme())};
    metas.intra_costs[block] = extreme();
    metas.inter_costs[block] = extreme();
    metas.modes[block] = dice.below(4);
    metas.aq_offsets[block] = metas.propagation_offsets[block] =
        dice.one_of({-1000.0F, 0.0F, 1000.0F});
  }
  return metas;
}

void truncate_a_field(GstStructure* meta, Dice& dice) {
  const BytesPtr few(g_bytes_new_static("four", dice.below(5)));
  const char* field = gst_structure_nth_field_name(meta, dice.below(gst_structure_n_fields(meta)));
  gst_structure_set(meta, field, G_TYPE_BYTES, few.get(), nullptr);
}

bool has_valid_metas(GstBuffer* buffer) {
  GstClLookaheadFrameInfo frame;
  GstClLookaheadBlockInfo blocks;
  return gst_buffer_get_cl_lookahead_frame_info(buffer, &frame) &&
         gst_buffer_get_cl_lookahead_block_info(buffer, &blocks);
}

void feed_forged_metas(const Subject& subject, Dice& dice) {
  const bool logs = subject.is("cllookaheadlog");
  const bool is_pass = subject.is("clfirstpass");
  Feed feed(format_text("%s %s %s", subject.factory, subject.settings, logs ? "blocks=true" : ""),
            random_caps(dice));
  for (int index = 0; index < 8; ++index) {
    if (subject.is("cllookaheadoverlay")) change_a_property(subject, feed.element(), dice);
    BufferPtr frame = feed.frame(index);
    wild_metas(dice).attach_to(frame.get());
    frame_info(frame);  // These fail unless the metas get past the library's checks.
    block_info(frame);
    for (const char* name : {GST_CL_LOOKAHEAD_FRAME_META_NAME, GST_CL_LOOKAHEAD_BLOCK_META_NAME}) {
      if (dice.below(is_pass ? 16 : 4) == 0)
        truncate_a_field(meta_structure(frame.get(), name), dice);
    }
    if (is_pass && !has_valid_metas(frame.get())) {
      fail_unless_equals_int(feed.offer(std::move(frame)), GST_FLOW_ERROR);
      EXPECT_MENTION(pop_report(feed.harness()), "has no valid");
      feed.finish();
      fail_unless_equals_int(published_frames(), -1);
      return;
    }
    feed.push(std::move(frame));
  }
  feed.finish();
  fail_unless_equals_int(feed.out.size(), 8);
  if (is_pass) fail_unless_equals_int(published_frames(), 8);

  // This one reads no meta. It must leave nothing of the forged ones for later elements to read.
  if (subject.is("cllookahead")) {
    Feed clean(launch_of(subject), feed.caps);
    clean.finish(8);
    fail_unless(same_metas(feed, clean) && same_metas(clean, feed), "a forged meta left a trace");
  }
}

/// A running pipeline, which the application's thread seeks, stops, relinks and breaks.
class RunningPipeline {
 public:
  RunningPipeline(const Subject& subject, Dice& dice)
      : subject_(subject),
        dice_(dice),
        // The ball pattern writes outside its row if that is narrower than the ball.
        pipeline_(
            "videotestsrc name=source pattern=zone-plate kx2=20 ky2=20 kt=3 ! "
            "capsfilter name=caps ! " +
            launch_of(subject) + " ! queue name=queue max-size-buffers=2 ! fakesink name=sink") {
    change_caps();
    watch_subject();
    // Before the queue, which after an EOS refusal drops a waiting query and never wakes its
    // sender.
    refuse_on_demand(pipeline_.pad("queue", "sink"), refusal_);
    // This makes the source end by itself. Sending it EOS would block while the sink is paused.
    refuse_on_demand(pipeline_.pad("source", "src"), early_end_);
    set_state(GST_STATE_PAUSED);
  }

  void abuse(int steps) {
    const std::function<void()> actions[] = {
        [&] {
          break_a_pass(), seek(dice_.one_of({1.0, 1.0, 2.0, -1.0}));
        },
        [&] {
          set_state(dice_.one_of({GST_STATE_PAUSED, GST_STATE_PLAYING, GST_STATE_PLAYING}));
        },
        [&] {
          stop(dice_.one_of({GST_STATE_READY, GST_STATE_NULL})), set_state(GST_STATE_PLAYING);
        },
        [&] { break_a_pass(), change_caps(); },
        [&] { change_a_property(subject_, pipeline_.element("subject"), dice_); },
        [&] { relink(); },
        [&] {
          troubled_ = true,
          refusal_ = dice_.one_of({GST_FLOW_ERROR, GST_FLOW_EOS, GST_FLOW_NOT_NEGOTIATED});
        },
        [&] { early_end_ = GST_FLOW_EOS; }};
    for (int step = 0; step < steps; ++step) {
      g_usleep(dice_.below(4000));
      actions[dice_.below(std::size(actions))]();
    }
  }

  /// Sets and reads properties while the frames flow, none of which may get lost.
  void retune() {
    set_state(GST_STATE_PLAYING);
    gst_element_get_state(pipeline_.get(), nullptr, nullptr, 60 * GST_SECOND);
    GstElement* element = pipeline_.element("subject");
    for (int step = 0; step < 24; ++step) {
      g_usleep(dice_.below(2000));
      change_a_property(subject_, element, dice_);
      for (const GParamSpec* spec : settings_of(subject_, element)) {
        GValue value = G_VALUE_INIT;
        g_object_get_property(G_OBJECT(element), spec->name, &value);
      }
      if (step % 8 == 4 && !subject_.is("clfirstpass")) change_caps_between_frames();
    }
    early_end_ = GST_FLOW_EOS;
    EXPECT_TEXT(pipeline_.wait(), "");
    fail_unless(frames_out_ > 0);
  }

  /// Whatever happened, a restart must bring a whole stream through.
  void play_to_the_end() {
    stop(GST_STATE_NULL);
    // The random settings may contradict each other.
    for (GParamSpec* spec : settings_of(subject_, pipeline_.element("subject"))) {
      g_object_set_property(G_OBJECT(pipeline_.element("subject")), spec->name,
                            g_param_spec_get_default_value(spec));
    }
    const int before = frames_out_;
    g_object_set(pipeline_.element("source"), "num-buffers", 40, nullptr);
    pipeline_.run();
    fail_unless_equals_int(frames_out_ - before, 40);
    if (subject_.is("clfirstpass")) fail_unless_equals_int(published_frames(), 40);
  }

 private:
  void watch_subject() {
    Pipeline::probe(pipeline_.pad("subject", "sink"),
                    GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
                    [this](GstPadProbeInfo* info) {
                      if (GST_IS_BUFFER(info->data)) {
                        info->data = gst_buffer_make_writable(GST_BUFFER(info->data));
                        ledger_.enter(GST_BUFFER(info->data));
                        if (subject_.encodes && !is_in_segment(GST_BUFFER(info->data)))
                          troubled_ = true;
                      } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_FLUSH_STOP) {
                        ledger_.settle(subject_, true);
                      }
                      return GST_PAD_PROBE_OK;
                    });
    Pipeline::probe(pipeline_.pad("subject", "src"), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
                    [this](GstPadProbeInfo* info) {
                      if (GST_IS_BUFFER(info->data)) {
                        ledger_.leave(GST_BUFFER(info->data));
                        ++frames_out_;
                      } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS) {
                        ledger_.settle(subject_, troubled_);
                      }
                      return GST_PAD_PROBE_OK;
                    });
  }

  bool is_in_segment(const GstBuffer* frame) const {
    const EventPtr event(
        gst_pad_get_sticky_event(pipeline_.pad("subject", "sink"), GST_EVENT_SEGMENT, 0));
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event.get(), &segment);
    return gst_segment_clip(segment, GST_FORMAT_TIME, frame->pts, frame->pts + frame->duration,
                            nullptr, nullptr);
  }

  /// Answers the next frame on `pad` with `flow`, whenever that is not OK.
  static void refuse_on_demand(GstPad* pad, std::atomic<GstFlowReturn>& flow) {
    Pipeline::probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [&flow](GstPadProbeInfo* info) {
      const GstFlowReturn refusal = flow.exchange(GST_FLOW_OK);
      if (refusal == GST_FLOW_OK) return GST_PAD_PROBE_OK;
      const BufferPtr refused(GST_BUFFER(info->data));
      GST_PAD_PROBE_INFO_FLOW_RETURN(info) = refusal;
      return GST_PAD_PROBE_HANDLED;
    });
  }

  /// A first pass answers a seek or a new size with an error.
  void break_a_pass() {
    if (subject_.is("clfirstpass")) troubled_ = true;
  }

  void set_state(GstState state) { gst_element_set_state(pipeline_.get(), state); }

  void stop(GstState state) {
    troubled_ = true;
    set_state(state);
    ledger_.settle(subject_, true);
    refusal_ = early_end_ = GST_FLOW_OK;
    troubled_ = false;
  }

  void seek(double rate) {
    const GstClockTime start = dice_.below(50) * kFrameDuration;
    gst_element_seek(pipeline_.get(), rate, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
                     start, GST_SEEK_TYPE_SET, start + (1 + dice_.below(60)) * kFrameDuration);
  }

  void set_caps(const std::string& caps) {
    gst_util_set_object_arg(G_OBJECT(pipeline_.element("caps")), "caps", caps.c_str());
  }

  void change_caps() { set_caps(random_caps(dice_, "25/1")); }

  /// From another thread, the filter might refuse a frame that the source has already made.
  void change_caps_between_frames() {
    Pipeline::probe(pipeline_.pad("caps", "src"), GST_PAD_PROBE_TYPE_BUFFER,
                    [this, caps = random_caps(dice_, "25/1")](GstPadProbeInfo*) {
                      set_caps(caps);
                      return GST_PAD_PROBE_REMOVE;
                    });
  }

  /// With no care for the frames under way, which may find the pad unlinked.
  void relink() {
    troubled_ = true;
    gst_pad_unlink(pipeline_.pad("subject", "src"), pipeline_.pad("queue", "sink"));
    gst_pad_link_full(pipeline_.pad("subject", "src"), pipeline_.pad("queue", "sink"),
                      GST_PAD_LINK_CHECK_NOTHING);
  }

  const Subject& subject_;
  Dice& dice_;
  Ledger ledger_;
  std::atomic<int> frames_out_ = 0;
  std::atomic<bool> troubled_ = false;  ///< Whether frames may rightly have been dropped.
  std::atomic<GstFlowReturn> refusal_ = GST_FLOW_OK;
  std::atomic<GstFlowReturn> early_end_ = GST_FLOW_OK;
  Pipeline pipeline_;
};

}  // namespace

ELEMENT_TEST(random_streams_lose_no_frame) { for_each_run(abuse_the_stream); }

ELEMENT_TEST(forged_metas_harm_no_reader) { for_each_run(feed_forged_metas); }

ELEMENT_TEST(random_seeks_stops_and_refusals_never_hang) {
  for_each_run([](const Subject& subject, Dice& dice) {
    RunningPipeline pipeline(subject, dice);
    pipeline.abuse(16);
    pipeline.play_to_the_end();
  });
}

ELEMENT_TEST(properties_set_by_another_thread_lose_no_frame) {
  for_each_run([](const Subject& subject, Dice& dice) { RunningPipeline(subject, dice).retune(); });
}

#ifdef CLLOOKAHEAD_HAVE_X264
ELEMENT_TEST(channels_of_a_pool_survive_each_others_troubles) {
  for_each_seed([](Dice& dice) {
    RunningPipeline channels[] = {
        {kPooledChannel, dice}, {kPooledChannel, dice}, {kPooledChannel, dice}};
    for (int step = 0; step < 36; ++step) channels[dice.below(3)].abuse(1);
    for (RunningPipeline& channel : channels) channel.play_to_the_end();
  });
}
#endif

ELEMENT_TEST(reverse_playback_keeps_every_frame_and_the_grid) {
  const Pipeline pipeline(
      "videotestsrc pattern=ball ! " + video_caps(64, 48) +
      " ! cllookahead backend=cpu scenecut=0 segment-duration=1000000000 ! fakesink name=sink");
  gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
  gst_element_get_state(pipeline.get(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
  std::vector<GstClockTime> times;
  std::vector<int> keyframes;
  Pipeline::probe(pipeline.pad("sink", "sink"), GST_PAD_PROBE_TYPE_BUFFER,
                  [&](GstPadProbeInfo* info) {
                    const BufferPtr frame = share(GST_BUFFER(info->data));
                    if (frame_info(frame).frame_type == GST_CL_LOOKAHEAD_FRAME_IDR)
                      keyframes.push_back(times.size());
                    times.push_back(GST_BUFFER_PTS(frame.get()));
                    return GST_PAD_PROBE_OK;
                  });
  fail_unless(gst_element_seek(pipeline.get(), -1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                               GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_SET, 60 * kFrameDuration));
  pipeline.run();
  fail_unless(times.size() >= 60 && times.back() == 0);
  for (size_t index = 1; index < times.size(); ++index)
    fail_unless(times[index - 1] - times[index] == kFrameDuration);
  EXPECT_TEXT(listed(keyframes), "0 25 50");
}

ELEMENT_TEST(many_instances_in_one_process_agree) {
  constexpr int kInstances = 24;
  std::string launch =
      "videotestsrc pattern=ball num-buffers=40 ! " + video_caps(64, 48) + " ! tee name=tee";
  for (int index = 0; index < kInstances; ++index) {
    launch += format_text(" tee. ! queue ! cllookahead backend=cpu depth=10 ! fakesink name=sink%d",
                          index);
  }
  const Pipeline pipeline(launch);
  std::vector<std::vector<int>> costs(kInstances);
  for (int index = 0; index < kInstances; ++index) {
    Pipeline::probe(pipeline.pad(format_text("sink%d", index).c_str(), "sink"),
                    GST_PAD_PROBE_TYPE_BUFFER, [&own = costs[index]](GstPadProbeInfo* info) {
                      own.push_back(frame_info(share(GST_BUFFER(info->data))).cost);
                      return GST_PAD_PROBE_OK;
                    });
  }
  pipeline.run();
  fail_unless(costs[0].size() == 40 && std::ranges::count(costs, costs[0]) == kInstances);
}
