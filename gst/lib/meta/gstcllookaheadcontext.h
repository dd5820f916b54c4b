/* Shares an OpenCL context between an application and the elements.
 *
 * The GstContext's structure has the fields "cl-context", and optionally "cl-device" and
 * "cl-queue". Each is a pointer, or the address as a 64-bit integer for languages without pointers,
 * so a program can also fill one in without this library. */
#ifndef GST_CL_LOOKAHEAD_CONTEXT_H
#define GST_CL_LOOKAHEAD_CONTEXT_H

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_CL_LOOKAHEAD_CONTEXT_TYPE "gst.cllookahead.device"

/* What cl_context, cl_device_id and cl_command_queue point to; no OpenCL header is needed. */
struct _cl_context;
struct _cl_device_id;
struct _cl_command_queue;

/* A persistent context for gst_element_set_context(). A NULL `device` picks the queue's, or else
 * the context's first. With a `queue`, which must be in-order, the kernels run on it.
 *
 * The GstContext does not retain the objects. An element does, from when it is given the context,
 * so keep them alive as long as elements may still be added to the pipeline. */
GST_API_EXPORT
GstContext* gst_cl_lookahead_context_new(struct _cl_context* cl_context,
                                         struct _cl_device_id* device,
                                         struct _cl_command_queue* queue);

/* Borrows the objects of a context, an application's or one that an element announced. Returns
 * FALSE if it is of another type or names no cl_context. Any of the outputs may be NULL. */
GST_API_EXPORT
gboolean gst_cl_lookahead_context_get_handles(const GstContext* context,
                                              struct _cl_context** cl_context,
                                              struct _cl_device_id** device,
                                              struct _cl_command_queue** queue);

G_END_DECLS

#endif /* GST_CL_LOOKAHEAD_CONTEXT_H */
