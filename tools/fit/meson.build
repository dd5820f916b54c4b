executable('rate-rows', 'rate_rows.cpp', dependencies: [common_dep, meta_dep, gst_app_dep],
  build_by_default: false)

executable('scene-features', 'scene_features.cpp', dependencies: engine_dep,
  build_by_default: false)
