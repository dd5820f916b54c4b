// The meta library: round trips, forged metas, and survival through stock filters.
#include <cmath>
#include <cstring>

#include "gst/lib/meta/gstcllookaheadcontext.h"
#include "tests/elements/support.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr int kWidth = 72;
constexpr int kHeight = 40;

BufferPtr frame_with_metas() {
  SampleMetas metas(kWidth, kHeight);
  metas.frame.frame_number = 7;
  metas.frame.frame_type = GST_CL_LOOKAHEAD_FRAME_BREF;
  metas.frame.transition = GST_CL_LOOKAHEAD_TRANSITION_DISSOLVE;
  metas.frame.cost = G_GUINT64_CONSTANT(1) << 40;
  metas.coming_types = {GST_CL_LOOKAHEAD_FRAME_B, GST_CL_LOOKAHEAD_FRAME_P};
  metas.coming_costs = {11, 22};
  metas.motion.back() = {-24, 8};
  metas.propagation_offsets.front() = -1.5F;
  BufferPtr buffer = make_frame(video_caps(kWidth, kHeight), 0, [](int x, int y) { return x + y; });
  metas.attach_to(buffer.get());
  return buffer;
}

bool has_frame_meta(GstBuffer* buffer) {
  GstClLookaheadFrameInfo info;
  if (!gst_buffer_get_cl_lookahead_frame_info(buffer, &info)) return false;
  fail_unless(info.frame_number == 7 && info.frame_type == GST_CL_LOOKAHEAD_FRAME_BREF);
  fail_unless(info.cost == G_GUINT64_CONSTANT(1) << 40);
  fail_unless(info.n_coming == 2 && info.coming_costs[1] == 22);
  return true;
}

bool has_block_meta(GstBuffer* buffer) {
  GstClLookaheadBlockInfo info;
  if (!gst_buffer_get_cl_lookahead_block_info(buffer, &info)) return false;
  fail_unless(info.columns == 5 && info.rows == 3 && info.width == kWidth &&
              info.height == kHeight);
  fail_unless(info.motion[14].x == -24 && info.propagation_offsets[0] == -1.5F);
  return true;
}

BufferPtr pass_through(const char* launch) {
  const HarnessPtr harness = make_harness(launch, video_caps(kWidth, kHeight));
  fail_unless_equals_int(gst_harness_push(harness.get(), frame_with_metas().release()),
                         GST_FLOW_OK);
  return BufferPtr(gst_harness_pull(harness.get()));
}

void set_bytes(GstStructure* structure, const char* field, const BytesPtr& bytes) {
  gst_structure_set(structure, field, G_TYPE_BYTES, bytes.get(), nullptr);
}

/// Every way in which one field can be malformed whatever it means.
std::vector<std::function<void(GstStructure*)>> forgeries_of(const GstStructure* original,
                                                             const char* field) {
  std::vector<std::function<void(GstStructure*)>> forgeries = {
      [=](GstStructure* meta) { gst_structure_remove_field(meta, field); },
      [=](GstStructure* meta) { gst_structure_set(meta, field, G_TYPE_FLOAT, 1.0, nullptr); }};
  const GValue* value = gst_structure_get_value(original, field);
  if (G_VALUE_HOLDS_STRING(value)) {
    for (const char* text : {"sideways", static_cast<const char*>(nullptr)}) {
      forgeries.emplace_back([=](GstStructure* meta) {
        gst_structure_set(meta, field, G_TYPE_STRING, text, nullptr);
      });
    }
  }
  if (G_VALUE_HOLDS(value, G_TYPE_BYTES)) {
    const gsize size = g_bytes_get_size(static_cast<GBytes*>(g_value_get_boxed(value)));
    forgeries.emplace_back([=](GstStructure* meta) { set_bytes(meta, field, nullptr); });
    for (const gsize wrong : {gsize{0}, size - 1, size / 2, size + 8}) {
      forgeries.emplace_back([=](GstStructure* meta) {
        set_bytes(meta, field, BytesPtr(g_bytes_new_take(g_malloc0(wrong), wrong)));
      });
    }
  }
  return forgeries;
}

GstVideoRectangle visible_area(GstBuffer* buffer) {
  GstClLookaheadBlockInfo info;
  fail_unless(gst_buffer_get_cl_lookahead_block_info(buffer, &info));
  GstVideoRectangle area;
  gst_cl_lookahead_block_info_get_visible_area(&info, buffer, &area);
  return area;
}

}  // namespace

ELEMENT_TEST(meta_fields_have_their_public_names) {
  const BufferPtr buffer = frame_with_metas();
  fail_unless(has_frame_meta(buffer.get()) && has_block_meta(buffer.get()));
  const GstStructure* frame = meta_structure(buffer.get(), "GstClLookaheadFrameMeta");
  fail_unless_equals_string(gst_structure_get_string(frame, "frame-type"), "BREF");
  fail_unless_equals_string(gst_structure_get_string(frame, "transition"), "dissolve");
  fail_unless(gst_structure_has_field_typed(frame, "scene-cut", G_TYPE_BOOLEAN));
  const GstStructure* blocks = meta_structure(buffer.get(), "GstClLookaheadBlockMeta");
  fail_unless(gst_structure_has_field_typed(blocks, "motion", G_TYPE_BYTES));
}

ELEMENT_TEST(coded_type_is_optional_and_belongs_to_one_buffer) {
  const BufferPtr raw = frame_with_metas();
  const BufferPtr coded(gst_buffer_copy(raw.get()));
  fail_unless(gst_buffer_set_cl_lookahead_coded_type(coded.get(), GST_CL_LOOKAHEAD_FRAME_P));
  GstClLookaheadFrameInfo info;
  fail_unless(gst_buffer_get_cl_lookahead_frame_info(coded.get(), &info));
  fail_unless(info.has_coded_type && info.coded_type == GST_CL_LOOKAHEAD_FRAME_P);
  fail_unless(has_frame_meta(coded.get()));
  fail_unless(gst_buffer_get_cl_lookahead_frame_info(raw.get(), &info));
  fail_unless(!info.has_coded_type && info.coded_type == GST_CL_LOOKAHEAD_FRAME_BREF);

  GstStructure* fields = meta_structure(coded.get(), GST_CL_LOOKAHEAD_FRAME_META_NAME);
  fail_unless_equals_string(gst_structure_get_string(fields, "coded-type"), "P");
  gst_structure_set(fields, "coded-type", G_TYPE_STRING, "sideways", nullptr);
  fail_if(has_frame_meta(coded.get()));
  fail_if(gst_buffer_set_cl_lookahead_coded_type(BufferPtr(gst_buffer_new()).get(),
                                                 GST_CL_LOOKAHEAD_FRAME_P));
}

ELEMENT_TEST(attaching_a_frame_meta_ignores_the_optional_members) {
  constexpr size_t kPadding = offsetof(GstClLookaheadFrameInfo, has_coded_type);
  GstClLookaheadFrameInfo info = {};
  std::memset(reinterpret_cast<char*>(&info) + kPadding, 0xAB, sizeof(info) - kPadding);
  const BufferPtr buffer(gst_buffer_new());
  gst_buffer_set_cl_lookahead_frame_info(buffer.get(), &info);
  fail_unless(gst_buffer_get_cl_lookahead_frame_info(buffer.get(), &info) && !info.has_coded_type);
}

ELEMENT_TEST(meta_replaces_its_kind_and_copies_share_arrays) {
  const BufferPtr buffer = frame_with_metas();
  const BufferPtr copy(gst_buffer_copy(buffer.get()));
  GstClLookaheadBlockInfo first;
  GstClLookaheadBlockInfo second;
  fail_unless(gst_buffer_get_cl_lookahead_block_info(buffer.get(), &first));
  fail_unless(gst_buffer_get_cl_lookahead_block_info(copy.get(), &second));
  fail_unless(first.motion == second.motion);

  SampleMetas(16, 16).attach_to(copy.get());
  const GType api = gst_meta_get_info(GST_CL_LOOKAHEAD_BLOCK_META_NAME)->api;
  fail_unless_equals_int(gst_buffer_get_n_meta(copy.get(), api), 1);
  fail_unless(gst_buffer_get_cl_lookahead_block_info(copy.get(), &second) && second.columns == 1);
  fail_unless(has_block_meta(buffer.get()));
}

ELEMENT_TEST(meta_with_any_malformed_field_is_refused) {
  const BufferPtr original = frame_with_metas();
  int refused = 0;
  for (const auto& [name, is_read] :
       {std::pair{GST_CL_LOOKAHEAD_FRAME_META_NAME, &has_frame_meta},
        std::pair{GST_CL_LOOKAHEAD_BLOCK_META_NAME, &has_block_meta}}) {
    const GstStructure* fields = meta_structure(original.get(), name);
    for (int index = 0; index < gst_structure_n_fields(fields); ++index) {
      const char* field = gst_structure_nth_field_name(fields, index);
      for (const auto& forge : forgeries_of(fields, field)) {
        const BufferPtr forged(gst_buffer_copy(original.get()));
        forge(meta_structure(forged.get(), name));
        fail_if(is_read(forged.get()), "a forged %s was read", field);
        ++refused;
      }
    }
  }
  fail_unless(refused > 100);
}

ELEMENT_TEST(meta_with_impossible_values_is_refused) {
  const std::function<void(SampleMetas&)> changes[] = {
      [](SampleMetas& metas) { metas.blocks.width = 200; },
      [](SampleMetas& metas) { metas.blocks.height = 0; },
      [](SampleMetas& metas) {
        std::swap(metas.blocks.columns, metas.blocks.rows);
        metas.row_costs.resize(metas.blocks.rows);
      },
      [](SampleMetas& metas) { metas.blocks.crop_x = G_MAXUINT; },
      [](SampleMetas& metas) { metas.blocks.frame_height = G_MAXUINT; },
      [](SampleMetas& metas) { metas.modes.back() = 4; },
      [](SampleMetas& metas) { metas.aq_offsets.back() = NAN; },
      [](SampleMetas& metas) { metas.propagation_offsets.back() = -INFINITY; },
      [](SampleMetas& metas) { metas.frame.bframes = 17; },
      [](SampleMetas& metas) { metas.frame.propagation_strength = NAN; },
      [](SampleMetas& metas) { metas.coming_costs = {0}, metas.coming_types = {5}; }};
  for (const auto& change : changes) {
    SampleMetas metas(kWidth, kHeight);
    change(metas);
    const BufferPtr buffer(gst_buffer_new());
    metas.attach_to(buffer.get());
    GstClLookaheadFrameInfo frame;
    GstClLookaheadBlockInfo blocks;
    fail_unless(gst_buffer_get_cl_lookahead_frame_info(buffer.get(), &frame) !=
                gst_buffer_get_cl_lookahead_block_info(buffer.get(), &blocks));
  }

  const BufferPtr buffer = frame_with_metas();
  const BytesPtr storage(g_bytes_new_take(g_malloc0(64), 64));
  set_bytes(meta_structure(buffer.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME), "aq-offsets",
            BytesPtr(g_bytes_new_from_bytes(storage.get(), 1, 15 * sizeof(gfloat))));
  fail_if(has_block_meta(buffer.get()), "a misaligned array was read");
}

ELEMENT_TEST(metas_survive_conversion_scaling_and_encoding) {
  for (const char* launch : {"queue", "videoconvert ! capsfilter caps=video/x-raw,format=RGBA",
                             "videoscale ! capsfilter caps=video/x-raw,width=36,height=20",
                             "videobalance hue=0.5", "x264enc tune=zerolatency"}) {
    const BufferPtr out = pass_through(launch);
    fail_unless(has_frame_meta(out.get()) && has_block_meta(out.get()), "lost in %s", launch);
  }
}

ELEMENT_TEST(block_meta_is_dropped_by_a_crop_or_flip) {
  for (const char* launch : {"videocrop left=16", "videobox top=16",
                             "videoflip video-direction=horiz", "videoflip video-direction=90r"}) {
    const BufferPtr out = pass_through(launch);
    fail_unless(has_frame_meta(out.get()) && !has_block_meta(out.get()), "wrong after %s", launch);
  }
}

ELEMENT_TEST(visible_area_follows_a_crop_meta) {
  const BufferPtr buffer = frame_with_metas();
  GstVideoRectangle area = visible_area(buffer.get());
  fail_unless(area.x == 0 && area.y == 0 && area.w == kWidth && area.h == kHeight);

  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  *crop = {crop->meta, 8, 4, 20, 10};
  area = visible_area(buffer.get());
  fail_unless(area.x == 8 && area.y == 4 && area.w == 20 && area.h == 10);

  gst_buffer_add_video_meta(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_I420,
                            kWidth / 2, kHeight / 2);
  area = visible_area(buffer.get());
  fail_unless(area.x == 16 && area.y == 8 && area.w == 40 && area.h == 20);

  *crop = {crop->meta, G_MAXUINT, 0, G_MAXUINT, G_MAXUINT};
  area = visible_area(buffer.get());
  fail_unless(area.x == kWidth - 1 && area.y == 0 && area.w == 1 && area.h == kHeight);
}

ELEMENT_TEST(context_gives_back_pointers_and_addresses) {
  auto* const handle = reinterpret_cast<_cl_context*>(0x1000);
  const ContextPtr context(gst_cl_lookahead_context_new(handle, nullptr, nullptr));
  gst_structure_set(gst_context_writable_structure(context.get()), "cl-queue", G_TYPE_UINT64,
                    guint64{0x2000}, nullptr);
  _cl_context* found = nullptr;
  _cl_command_queue* queue = nullptr;
  fail_unless(gst_cl_lookahead_context_get_handles(context.get(), &found, nullptr, &queue));
  fail_unless(found == handle && queue == reinterpret_cast<_cl_command_queue*>(0x2000));

  const ContextPtr empty(gst_context_new(GST_CL_LOOKAHEAD_CONTEXT_TYPE, TRUE));
  fail_if(gst_cl_lookahead_context_get_handles(empty.get(), nullptr, nullptr, nullptr));
}

#if GST_CHECK_VERSION(1, 24, 0)
ELEMENT_TEST(metas_survive_serialization) {
  const auto round_trip = [](const BufferPtr& buffer) {
    BufferPtr copy(gst_buffer_new());
    gpointer state = nullptr;
    while (GstMeta* meta = gst_buffer_iterate_meta(buffer.get(), &state)) {
      const Owned<GByteArray, g_byte_array_unref> bytes(g_byte_array_new());
      guint32 used = 0;
      fail_unless(gst_meta_serialize_simple(meta, bytes.get()));
      fail_unless(gst_meta_deserialize(copy.get(), bytes->data, bytes->len, &used) != nullptr);
    }
    return copy;
  };
  const BufferPtr copy = round_trip(frame_with_metas());
  fail_unless(has_frame_meta(copy.get()) && has_block_meta(copy.get()));

  // The longest arrays, and the empty ones of a stream's last frame.
  const BufferPtr last(gst_buffer_new());
  SampleMetas(8192, 8192).attach_to(last.get());
  GstClLookaheadFrameInfo info;
  fail_unless(gst_buffer_get_cl_lookahead_frame_info(round_trip(last).get(), &info));
  GstClLookaheadBlockInfo blocks;
  fail_unless(gst_buffer_get_cl_lookahead_block_info(round_trip(last).get(), &blocks));
}
#endif
