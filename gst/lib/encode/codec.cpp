#include "gst/lib/encode/codec.hpp"

#include <cmath>

namespace cllookahead::encode {

double blind_first_qp(const PictureFormat& picture, double bits_a_frame) {
  const double step = 7000 * std::sqrt(picture.width * picture.height / 256.0) / bits_a_frame;
  return 12 + 6 * std::log2(step / 0.85);
}

}  // namespace cllookahead::encode
