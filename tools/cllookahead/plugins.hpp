// Starts GStreamer with the plugins that were built or installed with this program.
#pragma once

namespace cllookahead::program {

enum class Plugins {
  kAnalysis,  ///< Needs no scan of the system's plugins, which takes seconds the first time.
  kAll,
};

void load_plugins(Plugins which);

}  // namespace cllookahead::program
