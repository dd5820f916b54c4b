/* Reads and attaches the metas of the cllookahead element.
 *
 * Both are GstCustomMetas. A struct member below is the structure field of the same name, with
 * dashes for underscores; arrays are GBytes there, in host byte order. All functions are
 * thread-safe.
 *
 * "coded-type", "detail" and "detail-energy" are optional. Each has a function of its own that sets
 * it, and gst_buffer_set_cl_lookahead_frame_info() does not read their members.
 * When one is missing from a meta, its member reads as the default given below.
 *
 * The frame meta's "forced-keyframe" and the block meta's "reshaped" have no member. Each is in the
 * structure only when it is true. Nor has the block meta's "coding-motion", which is there only
 * when a change of light has zeroed vectors. */
#ifndef GST_CL_LOOKAHEAD_META_H
#define GST_CL_LOOKAHEAD_META_H

#include <gst/gst.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

#define GST_CL_LOOKAHEAD_FRAME_META_NAME "GstClLookaheadFrameMeta"
#define GST_CL_LOOKAHEAD_BLOCK_META_NAME "GstClLookaheadBlockMeta"

/* The side of a block, in pixels of the analysed picture. */
#define GST_CL_LOOKAHEAD_BLOCK_SIZE 16

/* In the "frame-type" field, the strings "IDR", "I", "P", "BREF" and "B". */
typedef enum {
  GST_CL_LOOKAHEAD_FRAME_IDR,
  GST_CL_LOOKAHEAD_FRAME_I,
  GST_CL_LOOKAHEAD_FRAME_P,
  GST_CL_LOOKAHEAD_FRAME_BREF,
  GST_CL_LOOKAHEAD_FRAME_B,
} GstClLookaheadFrameType;

/* In the "transition" field, the strings "none", "fade", "dissolve" and "wipe". */
typedef enum {
  GST_CL_LOOKAHEAD_TRANSITION_NONE,
  GST_CL_LOOKAHEAD_TRANSITION_FADE,
  GST_CL_LOOKAHEAD_TRANSITION_DISSOLVE,
  GST_CL_LOOKAHEAD_TRANSITION_WIPE, /* Also a slide, in which the pictures move. */
} GstClLookaheadTransition;

typedef enum {
  GST_CL_LOOKAHEAD_MODE_INTRA,
  GST_CL_LOOKAHEAD_MODE_FORWARD,
  GST_CL_LOOKAHEAD_MODE_BACKWARD,
  GST_CL_LOOKAHEAD_MODE_BIDIRECTIONAL,
} GstClLookaheadBlockMode;

/* From a block to its match, in quarter pixels of the analysed picture. Content that moves 6 pixels
 * right has x = -24 to the frame before. */
typedef struct {
  gint16 x;
  gint16 y;
} GstClLookaheadVector;

/* Costs are sums of SATD at half resolution, without the picture's border blocks. */
typedef struct {
  guint64 frame_number; /* From 0 at a start or flush. */
  GstClLookaheadFrameType frame_type;
  guint64 intra_cost;
  guint64 prev_cost;       /* As a P-frame on the frame before; the intra cost without one. */
  guint64 cost;            /* As planned. */
  guint64 weighted_cost;   /* As planned, with each block weighted by its AQ factor. */
  guint forward_distance;  /* Frames back to the past reference; 0 if there is none. */
  guint backward_distance; /* Frames on to the future reference; 0 if there is none. */
  guint intra_blocks;

  gboolean scene_cut; /* The first frame of a new shot, after a hard cut. */
  gboolean flash;
  GstClLookaheadTransition transition; /* Set on every frame of a fade, dissolve or wipe. */
  gboolean transition_start;
  gboolean transition_end;

  /* The next frames as planned so far. Far entries may still change. */
  guint n_coming;             /* Not a field: the length of both arrays. */
  const guint8* coming_types; /* GstClLookaheadFrameType values. */
  const guint64* coming_costs;

  /* The plan's limits, which an encoder needs before it opens. */
  guint bframes;
  gboolean b_pyramid;
  guint depth;
  guint key_int_max; /* 0 is no limit. */
  gdouble propagation_strength;

  /* What an encoder really made of the frame; by default `frame_type`. Set it with
   * gst_buffer_set_cl_lookahead_coded_type(). */
  gboolean has_coded_type; /* Not a field: whether the meta has the next. */
  GstClLookaheadFrameType coded_type;

  /* The mean magnitude and mean square of the luma's second differences at full resolution; by
   * default -1. Set them with gst_buffer_set_cl_lookahead_detail(). */
  gdouble detail;
  gdouble detail_energy;

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING_LARGE - 24 / sizeof(gpointer)];
} GstClLookaheadFrameInfo;

/* Arrays have `columns` x `rows` entries, row-major. Vectors are zero where their reference does
 * not exist. */
typedef struct {
  guint columns;
  guint rows;
  guint width; /* Of the analysed picture. It stays when the video is scaled; readers map it. */
  guint height;
  const GstClLookaheadVector* motion;          /* To the frame before, on keyframes too. */
  const GstClLookaheadVector* forward_motion;  /* To the planned past reference. */
  const GstClLookaheadVector* backward_motion; /* To the planned future reference. */
  const guint16* intra_costs;
  const guint16* inter_costs;        /* Of the chosen mode, so never above the intra cost. */
  const guint8* modes;               /* GstClLookaheadBlockMode values. */
  const guint32* row_costs;          /* `rows` entries: the sum of each row's inter costs. */
  const gfloat* aq_offsets;          /* QP. */
  const gfloat* propagation_offsets; /* QP; lower where later frames depend on the block. */

  /* The part of the buffer's frame that was analysed, when a crop meta hid the rest: its corner,
   * and the size of the whole frame then. Otherwise 0, 0, `width` and `height`; when attaching,
   * all four may be left 0. */
  guint crop_x;
  guint crop_y;
  guint frame_width;
  guint frame_height;

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING_LARGE];
} GstClLookaheadBlockInfo;

/* Registers all the library's metas. Each function does so itself; call this before
 * deserializing one. */
GST_API_EXPORT
void gst_cl_lookahead_meta_init(void);

/* Each fills `info` and returns TRUE if `buffer` has the meta and all its fields are well-formed:
 * arrays as long as they claim and aligned, enumerations in range, at most 16 B-frames, QP offsets
 * within 1000 either way, and a grid that fits a size of at most 65536 a side. The arrays are
 * borrowed from the meta. Otherwise `info` is zeroed. */
GST_API_EXPORT
gboolean gst_buffer_get_cl_lookahead_frame_info(GstBuffer* buffer, GstClLookaheadFrameInfo* info);
GST_API_EXPORT
gboolean gst_buffer_get_cl_lookahead_block_info(GstBuffer* buffer, GstClLookaheadBlockInfo* info);

/* Each attaches the meta to a writable buffer, in place of one that it has; `info` must not borrow
 * from that one. The arrays are copied, unless `owner` is given: then they are shared, and hold a
 * reference to it. */
GST_API_EXPORT
void gst_buffer_set_cl_lookahead_frame_info(GstBuffer* buffer, const GstClLookaheadFrameInfo* info);
GST_API_EXPORT
void gst_buffer_set_cl_lookahead_block_info(GstBuffer* buffer, const GstClLookaheadBlockInfo* info,
                                            GBytes* owner);

/* For encoders: adds "coded-type" to the frame meta of a writable buffer. Returns FALSE, and
 * changes nothing, if it has no such meta. */
GST_API_EXPORT
gboolean gst_buffer_set_cl_lookahead_coded_type(GstBuffer* buffer, GstClLookaheadFrameType type);
/* The same for "detail" and "detail-energy". */
GST_API_EXPORT
gboolean gst_buffer_set_cl_lookahead_detail(GstBuffer* buffer, gdouble detail, gdouble energy);

/* The part of the analysed picture, in its pixels, that `buffer` shows: all of it, unless a crop
 * meta was added or changed since. Never empty. Stretch it over the visible frame to map blocks. */
GST_API_EXPORT
void gst_cl_lookahead_block_info_get_visible_area(const GstClLookaheadBlockInfo* info,
                                                  GstBuffer* buffer, GstVideoRectangle* area);

/* The string of the meta's field, or NULL for a value out of range. */
GST_API_EXPORT
const gchar* gst_cl_lookahead_frame_type_get_name(GstClLookaheadFrameType type);
GST_API_EXPORT
const gchar* gst_cl_lookahead_transition_get_name(GstClLookaheadTransition transition);

G_END_DECLS

#endif /* GST_CL_LOOKAHEAD_META_H */
