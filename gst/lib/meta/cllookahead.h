/* The whole of the gstcllookahead-1.0 library: #include <gst/cllookahead/cllookahead.h> */
#ifndef GST_CL_LOOKAHEAD_H
#define GST_CL_LOOKAHEAD_H

#include "gstcllookaheadcontext.h"
#include "gstcllookaheadmeta.h"
#include "gstclmotionmeta.h"
#include "gstclratemodel.h"

#endif /* GST_CL_LOOKAHEAD_H */
