#include "tools/cllookahead/plugins.hpp"

#include <filesystem>

#include "gst/lib/common/pointers.hpp"
#include "tools/cllookahead/console.hpp"

namespace cllookahead::program {
namespace {

namespace fs = std::filesystem;

/// `built` is its place in the build folder's `gst`. An optional plugin may be absent.
void load_plugin(const fs::path& built) {
  const fs::path own_folder = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path file = fs::exists(own_folder / "../../build.ninja")
                            ? own_folder / "../../gst" / built
                            : own_folder / CLLOOKAHEAD_PLUGINS_FROM_BINDIR / built.filename();
  if (!fs::exists(file)) return;
  GError* error = nullptr;
  const ObjectPtr<GstPlugin> plugin(gst_plugin_load_file(fs::canonical(file).c_str(), &error));
  if (!plugin) note(ErrorPtr(error)->message);
}

}  // namespace

void load_plugins(Plugins which) {
  if (which == Plugins::kAnalysis) g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init(nullptr, nullptr);
  load_plugin("libgstcllookahead.so");
  if (which == Plugins::kAnalysis) return;
  load_plugin("x264/libgstclx264.so");
  load_plugin("x265/libgstclx265.so");
}

}  // namespace cllookahead::program
