/* Holds the C API to that of version 0.2.0, on any processor. A break fails to compile. */
#include <gst/cllookahead/cllookahead.h>
#include <stddef.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
#define HAS_TYPE(value, ...) _Generic(value, __VA_ARGS__ : 1, default : 0)
#define KEEPS(constant, value) _Static_assert((constant) == (value), #constant " has changed")

/* Each list of members makes a struct as it was, and compares today's with it. */
#define DECLARE_MEMBER(Struct, Type, name) Type name;
#define CHECK_MEMBER(Struct, Type, name)                                       \
  _Static_assert(offsetof(Struct, name) == offsetof(Released##Struct, name) && \
                     HAS_TYPE(((Struct*)0)->name, Type),                       \
                 #Struct "." #name " has changed");
#define KEEPS_LAYOUT(Struct, MEMBERS, padding)         \
  typedef struct {                                     \
    MEMBERS(DECLARE_MEMBER, Struct) padding            \
  } Released##Struct;                                  \
  MEMBERS(CHECK_MEMBER, Struct)                        \
  KEEPS(_Alignof(Struct), _Alignof(Released##Struct)); \
  KEEPS(sizeof(Struct), sizeof(Released##Struct))
#define PADDING gpointer padding[20];
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
#define LOOKAHEAD_VECTOR(M, S) \
  M(S, gint16, x) M(S, gint16, y)
KEEPS_LAYOUT(GstClLookaheadVector, LOOKAHEAD_VECTOR, );

#define LOOKAHEAD_FRAME_INFO(M, S) \
  M(S, guint64, frame_number) M(S, GstClLookaheadFrameType, frame_type) M(S, guint64, intra_cost) \
  M(S, guint64, prev_cost) M(S, guint64, cost) M(S, guint64, weighted_cost) \
  M(S, guint, forward_distance) M(S, guint, backward_distance) M(S, guint, intra_blocks) \
  M(S, gboolean, scene_cut) M(S, gboolean, flash) M(S, GstClLookaheadTransition, transition) \
  M(S, gboolean, transition_start) M(S, gboolean, transition_end) M(S, guint, n_coming) \
  M(S, const guint8*, coming_types) M(S, const guint64*, coming_costs) M(S, guint, bframes) \
  M(S, gboolean, b_pyramid) M(S, guint, depth) M(S, guint, key_int_max) \
  M(S, gdouble, propagation_strength) M(S, gboolean, has_coded_type) \
  M(S, GstClLookaheadFrameType, coded_type) M(S, gdouble, detail) M(S, gdouble, detail_energy)
KEEPS_LAYOUT(GstClLookaheadFrameInfo, LOOKAHEAD_FRAME_INFO,
             gpointer padding[20 - 24 / sizeof(gpointer)];);

#define LOOKAHEAD_BLOCK_INFO(M, S) \
  M(S, guint, columns) M(S, guint, rows) M(S, guint, width) M(S, guint, height) \
  M(S, const GstClLookaheadVector*, motion) M(S, const GstClLookaheadVector*, forward_motion) \
  M(S, const GstClLookaheadVector*, backward_motion) M(S, const guint16*, intra_costs) \
  M(S, const guint16*, inter_costs) M(S, const guint8*, modes) M(S, const guint32*, row_costs) \
  M(S, const gfloat*, aq_offsets) M(S, const gfloat*, propagation_offsets) M(S, guint, crop_x) \
  M(S, guint, crop_y) M(S, guint, frame_width) M(S, guint, frame_height)
KEEPS_LAYOUT(GstClLookaheadBlockInfo, LOOKAHEAD_BLOCK_INFO, PADDING);

#define MOTION_REQUEST(M, S) \
  M(S, const guint8*, predictor_counts) M(S, guint, n_predictor_counts) \
  M(S, const GstClLookaheadVector*, predictors) M(S, guint, n_predictors) \
  M(S, const guint8*, backward_predictor_counts) M(S, guint, n_backward_predictor_counts) \
  M(S, const GstClLookaheadVector*, backward_predictors) M(S, guint, n_backward_predictors) \
  M(S, guint, check_block_size) M(S, const guint8*, skip_counts) M(S, guint, n_skip_counts) \
  M(S, const GstClLookaheadVector*, skip_vectors) M(S, guint, n_skip_vectors) \
  M(S, const guint8*, pair_counts) M(S, guint, n_pair_counts) \
  M(S, const GstClLookaheadVector*, pair_vectors) M(S, guint, n_pair_vectors)
KEEPS_LAYOUT(GstClMotionRequest, MOTION_REQUEST, PADDING);

#define MOTION_INFO(M, S) \
  M(S, guint64, frame_number) M(S, guint, block_size) M(S, guint, columns) M(S, guint, rows) \
  M(S, GstClMotionDistortion, distortion) M(S, gboolean, has_previous) M(S, gboolean, has_next) \
  M(S, guint, width) M(S, guint, height) M(S, guint, crop_x) M(S, guint, crop_y) \
  M(S, guint, frame_width) M(S, guint, frame_height) M(S, guint, region_x) M(S, guint, region_y) \
  M(S, guint, region_width) M(S, guint, region_height) M(S, const GstClLookaheadVector*, motion) \
  M(S, const guint32*, residuals) M(S, const GstClLookaheadVector*, backward_motion) \
  M(S, const guint32*, backward_residuals) M(S, const guint32*, blend_residuals) \
  M(S, guint, check_block_size) M(S, const guint32*, skip_residuals) \
  M(S, guint, n_skip_residuals) M(S, const guint32*, pair_residuals) \
  M(S, guint, n_pair_residuals) M(S, const guint8*, intra_modes_16) \
  M(S, const guint32*, intra_residuals_16) M(S, const guint8*, intra_modes_8) \
  M(S, const guint32*, intra_residuals_8) M(S, const guint8*, intra_modes_4) \
  M(S, const guint32*, intra_residuals_4)
KEEPS_LAYOUT(GstClMotionInfo, MOTION_INFO, PADDING);

#define RATE_PREDICTION(M, S) \
  M(S, gdouble, bits) M(S, gdouble, psnr) M(S, gdouble, coded_psnr)
KEEPS_LAYOUT(GstClRatePrediction, RATE_PREDICTION, gpointer padding[4];);
/* clang-format on */

KEEPS(GST_CL_LOOKAHEAD_FRAME_IDR, 0);
KEEPS(GST_CL_LOOKAHEAD_FRAME_I, 1);
KEEPS(GST_CL_LOOKAHEAD_FRAME_P, 2);
KEEPS(GST_CL_LOOKAHEAD_FRAME_BREF, 3);
KEEPS(GST_CL_LOOKAHEAD_FRAME_B, 4);
KEEPS(GST_CL_LOOKAHEAD_TRANSITION_NONE, 0);
KEEPS(GST_CL_LOOKAHEAD_TRANSITION_FADE, 1);
KEEPS(GST_CL_LOOKAHEAD_TRANSITION_DISSOLVE, 2);
KEEPS(GST_CL_LOOKAHEAD_TRANSITION_WIPE, 3);
KEEPS(GST_CL_LOOKAHEAD_MODE_INTRA, 0);
KEEPS(GST_CL_LOOKAHEAD_MODE_FORWARD, 1);
KEEPS(GST_CL_LOOKAHEAD_MODE_BACKWARD, 2);
KEEPS(GST_CL_LOOKAHEAD_MODE_BIDIRECTIONAL, 3);
KEEPS(GST_CL_MOTION_DISTORTION_SAD, 0);
KEEPS(GST_CL_MOTION_DISTORTION_HADAMARD, 1);
KEEPS(GST_CL_LOOKAHEAD_BLOCK_SIZE, 16);
KEEPS(GST_CL_MOTION_MACROBLOCK_SIZE, 16);
KEEPS(GST_CL_MOTION_MAX_PREDICTORS, 8);
KEEPS(GST_CL_MOTION_MAX_SKIPS, 8);
KEEPS(GST_CL_MOTION_MAX_PAIRS, 4);
KEEPS(GST_CL_MOTION_UNCHECKED, G_MAXUINT32);

/* A second declaration must agree with the first. */
void gst_cl_lookahead_meta_init(void);
gboolean gst_buffer_get_cl_lookahead_frame_info(GstBuffer*, GstClLookaheadFrameInfo*);
gboolean gst_buffer_get_cl_lookahead_block_info(GstBuffer*, GstClLookaheadBlockInfo*);
void gst_buffer_set_cl_lookahead_frame_info(GstBuffer*, const GstClLookaheadFrameInfo*);
void gst_buffer_set_cl_lookahead_block_info(GstBuffer*, const GstClLookaheadBlockInfo*, GBytes*);
gboolean gst_buffer_set_cl_lookahead_coded_type(GstBuffer*, GstClLookaheadFrameType);
gboolean gst_buffer_set_cl_lookahead_detail(GstBuffer*, gdouble, gdouble);
void gst_cl_lookahead_block_info_get_visible_area(const GstClLookaheadBlockInfo*, GstBuffer*,
                                                  GstVideoRectangle*);
const gchar* gst_cl_lookahead_frame_type_get_name(GstClLookaheadFrameType);
const gchar* gst_cl_lookahead_transition_get_name(GstClLookaheadTransition);
gboolean gst_buffer_get_cl_motion_info(GstBuffer*, GstClMotionInfo*);
void gst_buffer_set_cl_motion_info(GstBuffer*, const GstClMotionInfo*, GBytes*);
void gst_cl_motion_info_get_visible_area(const GstClMotionInfo*, GstBuffer*, GstVideoRectangle*);
const gchar* gst_cl_motion_distortion_get_name(GstClMotionDistortion);
void gst_buffer_set_cl_motion_request(GstBuffer*, const GstClMotionRequest*);
gboolean gst_buffer_get_cl_motion_request(GstBuffer*, GstClMotionRequest*, GError**);
GstContext* gst_cl_lookahead_context_new(struct _cl_context*, struct _cl_device_id*,
                                         struct _cl_command_queue*);
gboolean gst_cl_lookahead_context_get_handles(const GstContext*, struct _cl_context**,
                                              struct _cl_device_id**, struct _cl_command_queue**);
GstClRateModel* gst_cl_rate_model_new(const gchar*);
void gst_cl_rate_model_free(GstClRateModel*);
GstClRateFrame* gst_cl_rate_model_add_frame(GstClRateModel*, GstBuffer*);
void gst_cl_rate_frame_free(GstClRateFrame*);
void gst_cl_rate_model_predict(const GstClRateModel*, const GstClRateFrame*, guint, guint, gdouble,
                               GstClRatePrediction*);
void gst_cl_rate_model_correct(GstClRateModel*, const GstClRateFrame*, guint, guint, gdouble,
                               guint64);
