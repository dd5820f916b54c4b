throughput_dep = declare_dependency(
  link_with: static_library('throughput', 'footage.cpp', 'sources.cpp', 'throughput.cpp',
    dependencies: [common_dep, gst_app_dep], build_by_default: false),
  dependencies: [common_dep, gst_app_dep],
)

if x264_dep.found()
  executable('speed', 'speed.cpp', 'latency.cpp', 'x264_first_pass.cpp',
    dependencies: [throughput_dep, engine_dep, x264_dep], build_by_default: false)
endif

executable('control-time', 'control_time.cpp', dependencies: common_dep, build_by_default: false)

avfilter_deps = [
  dependency('libavfilter', required: false, disabler: true, include_type: 'system'),
  dependency('libavutil', required: false, disabler: true, include_type: 'system'),
]
# It scores vectors with the tests' plain interpolation, which shares no code with clmotion.
executable('motion', 'motion.cpp', '../../tests/support/pictures.cpp',
  cpp_args: '-D__STDC_CONSTANT_MACROS', dependencies: [throughput_dep, meta_dep, avfilter_deps],
  build_by_default: false)
