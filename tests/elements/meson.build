gst_check_dep = dependency('gstreamer-check-1.0', version: gst_version, include_type: 'system',
  required: get_option('tests'), disabler: true)

# Gives an executable its main() and the helpers of support.hpp.
element_test_dep = declare_dependency(
  link_whole: static_library('element-test', 'support.cpp', dependencies: [gst_check_dep, meta_dep]),
  dependencies: [gst_check_dep, meta_dep, plan_dep],
)

# A test fails if GStreamer's leak tracer finds an object alive at its end.
element_test_env = test_env
element_test_env.set('GST_TRACERS', 'leaks')

element_tests = {
  'log': files('log.cpp'),
  'lookahead': files('input.cpp', 'keyframes.cpp', 'stream.cpp'),
  'meta': files('meta.cpp'),
  'motion': files('motion.cpp'),
  'rate-model': files('rate_model.cpp'),
}
if x264_dep.found()
  element_tests += {
    'x264': files('x264_plan.cpp', 'x264_stream.cpp'),
  }
endif

if cairo_dep.found()
  element_tests += {'overlay': files('overlay.cpp')}
endif

foreach name, sources : element_tests
  test(name, executable('test-' + name, sources, dependencies: element_test_dep),
    env: element_test_env, depends: plugins, suite: 'elements', timeout: 600)
endforeach
