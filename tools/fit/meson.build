executable('rate-rows', 'rate_rows.cpp', dependencies: [common_dep, meta_dep, gst_app_dep],
  build_by_default: false)

executable('scene-features', 'scene_features.cpp', dependencies: engine_dep,
  build_by_default: false)

# The plugins' code, in a program that can change the fitted constants.
if x264_dep.found() and x265_dep.found()
  plugin_objects = []
  foreach plugin : plugins
    plugin_objects += plugin.extract_all_objects(recursive: false)
  endforeach
  executable('tuning-trial', 'tuning_trial.cpp', objects: plugin_objects, link_with: part_libs,
    dependencies: [plugin_deps, bin_dep, x264_dep, x265_dep, gst_app_dep], build_by_default: false)
endif
