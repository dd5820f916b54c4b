/* Reads the meta of the clmotion element, and attaches the requests that it answers.
 *
 * Both are GstCustomMetas. A struct member below is the structure field of the same name, with
 * dashes for underscores; arrays are GBytes there, in host byte order, and a NULL array has no
 * field. All functions are thread-safe. */
#ifndef GST_CL_MOTION_META_H
#define GST_CL_MOTION_META_H

#include "gstcllookaheadmeta.h"

G_BEGIN_DECLS

#define GST_CL_MOTION_META_NAME "GstClMotionMeta"
#define GST_CL_MOTION_REQUEST_META_NAME "GstClMotionRequestMeta"

/* Macroblocks cover the region from its top-left corner, in raster order. The last column and row
 * may reach past it. */
#define GST_CL_MOTION_MACROBLOCK_SIZE 16

/* The entries that each macroblock has room for. */
#define GST_CL_MOTION_MAX_PREDICTORS 8
#define GST_CL_MOTION_MAX_SKIPS 8
#define GST_CL_MOTION_MAX_PAIRS 4

/* The residual of an entry beyond its macroblock's count, or whose reference does not exist. */
#define GST_CL_MOTION_UNCHECKED G_MAXUINT32

/* In the "distortion" field, the strings "sad" and "hadamard". */
typedef enum {
  GST_CL_MOTION_DISTORTION_SAD,
  GST_CL_MOTION_DISTORTION_HADAMARD,
} GstClMotionDistortion;

/* What an application wants of one frame. Each group of two arrays is optional. Its counts have one
 * entry a macroblock; its vectors have the shape given, whatever the counts. The n_ members are not
 * fields: they are the arrays' lengths, in entries. Zero the struct before filling it. */
typedef struct {
  /* [macroblock][8]: the centres of the search windows in the frame before. The first is also the
   * centre of the cost penalty. A count of 0 leaves the choice to the element. */
  const guint8* predictor_counts;
  guint n_predictor_counts;
  const GstClLookaheadVector* predictors;
  guint n_predictors;

  /* The same for the frame after. Needs bidirectional=true. */
  const guint8* backward_predictor_counts;
  guint n_backward_predictor_counts;
  const GstClLookaheadVector* backward_predictors;
  guint n_backward_predictors;

  /* 16 or 8; 0 means 16. At 8, an entry of the next two groups has four blocks, in raster order. */
  guint check_block_size;

  /* [macroblock][8][block]: vectors to the frame before, whose residuals are wanted. */
  const guint8* skip_counts;
  guint n_skip_counts;
  const GstClLookaheadVector* skip_vectors;
  guint n_skip_vectors;

  /* [macroblock][4][block][2]: a vector to the frame before, then one to the frame after, whose
   * blend's residual is wanted. Needs bidirectional=true. */
  const guint8* pair_counts;
  guint n_pair_counts;
  const GstClLookaheadVector* pair_vectors;
  guint n_pair_vectors;

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING_LARGE];
} GstClMotionRequest;

/* A residual is the distortion of a block's luma at 8 bits, without the cost penalty. */
typedef struct {
  guint64 frame_number; /* From 0 at a start or flush. */
  guint block_size;     /* 16, 8 or 4. */
  guint columns;
  guint rows;
  GstClMotionDistortion distortion;
  gboolean has_previous; /* Whether there was a frame before to search, */
  gboolean has_next;     /* and one after. Vectors and residuals are zero without. */

  /* As in GstClLookaheadBlockInfo. When attaching, the last four may be left 0. */
  guint width;
  guint height;
  guint crop_x;
  guint crop_y;
  guint frame_width;
  guint frame_height;

  /* The part of the analysed picture that the blocks cover, from its top-left corner. */
  guint region_x;
  guint region_y;
  guint region_width;
  guint region_height;

  /* `columns` x `rows` entries, row-major. The last three are NULL unless bidirectional=true. */
  const GstClLookaheadVector* motion; /* To the frame before. */
  const guint32* residuals;
  const GstClLookaheadVector* backward_motion; /* To the frame after. */
  const guint32* backward_residuals;
  const guint32* blend_residuals; /* Of the two matches, blended. */

  /* The answers to the frame's request, or NULL. */
  guint check_block_size;
  const guint32* skip_residuals; /* [macroblock][8][block] */
  guint n_skip_residuals;
  const guint32* pair_residuals; /* [macroblock][4][block] */
  guint n_pair_residuals;

  /* NULL unless intra=true. One entry for each block of that size that covers the region,
   * row-major. Modes have H.264's numbers: 0 to 3 at 16x16, else 0 to 8. */
  const guint8* intra_modes_16;
  const guint32* intra_residuals_16;
  const guint8* intra_modes_8;
  const guint32* intra_residuals_8;
  const guint8* intra_modes_4;
  const guint32* intra_residuals_4;

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING_LARGE];
} GstClMotionInfo;

/* Fills `info` and returns TRUE if `buffer` has the meta and all its fields are well-formed: arrays
 * as long as the grid says and aligned, modes in range, and a region inside the picture. The arrays
 * are borrowed from the meta. Otherwise `info` is zeroed. */
GST_API_EXPORT
gboolean gst_buffer_get_cl_motion_info(GstBuffer* buffer, GstClMotionInfo* info);

/* Like gst_buffer_set_cl_lookahead_block_info(). */
GST_API_EXPORT
void gst_buffer_set_cl_motion_info(GstBuffer* buffer, const GstClMotionInfo* info, GBytes* owner);

/* Like gst_cl_lookahead_block_info_get_visible_area(). */
GST_API_EXPORT
void gst_cl_motion_info_get_visible_area(const GstClMotionInfo* info, GstBuffer* buffer,
                                         GstVideoRectangle* area);

/* The string of the meta's field, or NULL for a value out of range. */
GST_API_EXPORT
const gchar* gst_cl_motion_distortion_get_name(GstClMotionDistortion distortion);

/* Attaches a copy of the request to a writable buffer, in place of one that it has; `request` must
 * not borrow from that one. Only the element knows its grid: it checks the lengths and the counts,
 * and posts an error that says what it expected. */
GST_API_EXPORT
void gst_buffer_set_cl_motion_request(GstBuffer* buffer, const GstClMotionRequest* request);

/* Fills `request` and returns TRUE if `buffer` has one. The arrays are borrowed from the meta.
 * Otherwise `request` is zeroed, and `error` is set if the cause is a field of the wrong type. */
GST_API_EXPORT
gboolean gst_buffer_get_cl_motion_request(GstBuffer* buffer, GstClMotionRequest* request,
                                          GError** error);

G_END_DECLS

#endif /* GST_CL_MOTION_META_H */
