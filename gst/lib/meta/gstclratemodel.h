/* Predicts the size and the PSNR of a frame from the metas of cllookahead, without encoding it.
 *
 * The predictions are for clx264enc at a CRF. Corrected with the sizes of coded frames, they follow
 * other encoders too. One thread at a time may use a model. */
#ifndef GST_CL_RATE_MODEL_H
#define GST_CL_RATE_MODEL_H

#include <gst/gst.h>

G_BEGIN_DECLS

/* One stream. */
typedef struct _GstClRateModel GstClRateModel;
/* What a model needs to know of one frame: about 500 bytes, and no reference to the buffer. */
typedef struct _GstClRateFrame GstClRateFrame;

typedef struct {
  gdouble bits;
  gdouble psnr;       /* Of the luma, in dB, after scaling back to the analysed size. */
  gdouble coded_psnr; /* The same against the picture that the encoder is given. */

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING];
} GstClRatePrediction;

/* `speed_preset` is one of x264's, "ultrafast" to "placebo"; NULL is "medium". Returns NULL for any
 * other. */
GST_API_EXPORT
GstClRateModel* gst_cl_rate_model_new(const gchar* speed_preset);
GST_API_EXPORT
void gst_cl_rate_model_free(GstClRateModel* model);

/* Gives the raw video caps of the buffers that follow, so that the model can read their pixels.
 * Without them, it predicts too few bits where colour changes more than brightness does. Returns
 * FALSE, and changes nothing, unless they are fixed video caps. */
GST_API_EXPORT
gboolean gst_cl_rate_model_set_caps(GstClRateModel* model, const GstCaps* caps);

/* Give each frame in display order, as its cost depends on those before. One with no duration
 * counts as 1/25 s. Returns NULL unless the buffer has both metas. Free the result. */
GST_API_EXPORT
GstClRateFrame* gst_cl_rate_model_add_frame(GstClRateModel* model, GstBuffer* buffer);
GST_API_EXPORT
void gst_cl_rate_frame_free(GstClRateFrame* frame);

/* For the frame scaled to `width` x `height`, which are at most 65536, or both 0 for the analysed
 * size. `crf` is from 0 to 51. */
GST_API_EXPORT
void gst_cl_rate_model_predict(const GstClRateModel* model, const GstClRateFrame* frame,
                               guint width, guint height, gdouble crf,
                               GstClRatePrediction* prediction);

/* Tells how many bits a frame took, in any order. It changes the `bits` of all later predictions,
 * so keep a model for each encoder. */
GST_API_EXPORT
void gst_cl_rate_model_correct(GstClRateModel* model, const GstClRateFrame* frame, guint width,
                               guint height, gdouble crf, guint64 coded_bits);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstClRateModel, gst_cl_rate_model_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstClRateFrame, gst_cl_rate_frame_free)

G_END_DECLS

#endif /* GST_CL_RATE_MODEL_H */
