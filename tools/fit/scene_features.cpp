// For scene_fit.py: turns films on the standard input into the scene classifier's features.
//
// A film is a FilmHeader and then its frames, each with planes of Y, Cb and Cr. The answer has a
// PictureRow for each distinct picture.
#include <cstdio>
#include <vector>

#include "engine/lookahead/cpu/back_end.hpp"
#include "engine/lookahead/scenes/features.hpp"

using namespace cllookahead;

namespace {

struct FilmHeader {
  Size size;
  Size chroma_size;
  int frames = 0;
  int fade_weights = 0;
};

struct PictureRow {
  int16_t frame;
  scenes::Features features;
};

bool measure(const FilmHeader& film) {
  const auto back_end = cpu::make_lookahead_back_end(
      {.size = film.size, .settings = {.fade_weights = film.fade_weights != 0}, .capacity = 3},
      *cpu::supported_routines().front());
  scenes::Sketcher sketcher(*back_end, film.size);
  scenes::FeatureTracker tracker;
  const size_t area = static_cast<size_t>(film.size.width) * film.size.height;
  const size_t chroma_area = static_cast<size_t>(film.chroma_size.width) * film.chroma_size.height;
  std::vector<uint8_t> pixels(area + 2 * chroma_area);
  const auto plane = [&](size_t start, Size size) {
    return LumaView{&pixels[start], size.width, size, {}};
  };
  const InputFrame input{
      .luma = plane(0, film.size),
      .chroma = {plane(area, film.chroma_size), plane(area + chroma_area, film.chroma_size)}};
  ThreadPool this_thread(1);
  std::vector<PictureRow> rows;
  for (int frame = 0; frame < film.frames; ++frame) {
    if (std::fread(pixels.data(), pixels.size(), 1, stdin) != 1) return false;
    back_end->add_frame(frame, input.luma);
    scenes::Sketch sketch = sketcher.begin_next();
    sketcher.complete(input, sketch);
    tracker.add({&sketch, 1}, this_thread, [&](const scenes::Features& features) {
      rows.push_back({static_cast<int16_t>(frame), features});
    });
  }
  std::fwrite(rows.data(), sizeof(PictureRow), rows.size(), stdout);
  return std::fflush(stdout) == 0;
}

}  // namespace

int main() {
  for (FilmHeader film; std::fread(&film, sizeof film, 1, stdin) == 1;) {
    if (!measure(film)) return 1;
  }
  return 0;
}
