// The raw video that the elements take.
#pragma once

/// Every YUV or grey layout whose samples are whole bytes or 16-bit words at a regular step.
#define CLLOOKAHEAD_YUV_FORMATS                                                                \
  "I420, YV12, NV12, NV21, Y42B, NV16, NV61, Y444, NV24, Y41B, YUV9, YVU9, A420, AV12, YUY2, " \
  "UYVY, YVYU, VYUY, AYUV, VUYA, v308, IYU2, GRAY8, GRAY16_LE, GRAY16_BE, "                    \
  "I420_10LE, I420_10BE, I422_10LE, I422_10BE, Y444_10LE, Y444_10BE, "                         \
  "A420_10LE, A420_10BE, A422_10LE, A422_10BE, A444_10LE, A444_10BE, "                         \
  "I420_12LE, I420_12BE, I422_12LE, I422_12BE, Y444_12LE, Y444_12BE, Y444_16LE, Y444_16BE, "   \
  "P010_10LE, P010_10BE, P012_LE, P012_BE, P016_LE, P016_BE, "                                 \
  "Y210, Y212_LE, Y212_BE, Y412_LE, Y412_BE, v216, AYUV64"

#define CLLOOKAHEAD_RGB_FORMATS "BGRx, BGRA, RGBx, RGBA, xRGB, ARGB, xBGR, ABGR, RGB, BGR"

#define CLLOOKAHEAD_CAPS_OF(formats)          \
  "video/x-raw, format = (string) { " formats \
  " }, width = (int) [ 2, 8192 ], height = (int) [ 2, 8192 ], framerate = (fraction) [ 0, max ]"

/// For the analysing elements.
#define CLLOOKAHEAD_VIDEO_CAPS \
  CLLOOKAHEAD_CAPS_OF(CLLOOKAHEAD_YUV_FORMATS ", v210, " CLLOOKAHEAD_RGB_FORMATS)
