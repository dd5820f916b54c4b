gst_app_dep = dependency('gstreamer-app-1.0', version: gst_version, include_type: 'system')

# Benchmarks are built on request: ninja -C build tests/bench/speed
throughput_dep = declare_dependency(
  link_with: static_library('throughput', 'footage.cpp', 'sources.cpp', 'throughput.cpp',
    dependencies: [common_dep, gst_app_dep], build_by_default: false),
  dependencies: [common_dep, gst_app_dep],
)

if x264_dep.found()
  executable('speed', 'speed.cpp', 'latency.cpp', 'x264_first_pass.cpp',
    dependencies: [throughput_dep, engine_dep, x264_dep], build_by_default: false)
  # For compression.py, ladder.py and rate_control.py.
  executable('encoder-time', 'encoder_time.cpp', dependencies: common_dep, build_by_default: false)
endif

# For rate_fit.py.
executable('rate-rows', 'rate_rows.cpp', dependencies: [plan_dep, gst_app_dep],
  build_by_default: false)

# For scene_fit.py.
executable('scene-features', 'scene_features.cpp', dependencies: engine_dep,
  build_by_default: false)

executable('control-time', 'control_time.cpp', dependencies: common_dep, build_by_default: false)

avfilter_deps = [
  dependency('libavfilter', required: false, disabler: true, include_type: 'system'),
  dependency('libavutil', required: false, disabler: true, include_type: 'system'),
]
executable('motion', 'motion.cpp', link_with: pictures_lib, cpp_args: '-D__STDC_CONSTANT_MACROS',
  dependencies: [throughput_dep, meta_dep, avfilter_deps], build_by_default: false)
