gst_check_dep = dependency('gstreamer-check-1.0', version: gst_version, include_type: 'system',
  required: get_option('tests'), disabler: true)

# An optional element that was built must be there: no test looks it up in order to skip it.
built_elements_args = cairo_dep.found() ? ['-DCLLOOKAHEAD_HAVE_OVERLAY'] : []
built_elements_args += x264_dep.found() ? ['-DCLLOOKAHEAD_HAVE_X264'] : []
built_elements_args += x265_dep.found() ? ['-DCLLOOKAHEAD_HAVE_X265'] : []

# Gives an executable its main() and the helpers of support.hpp.
element_test_dep = declare_dependency(
  link_whole: static_library('element-test', 'support.cpp', dependencies: [gst_check_dep, meta_dep]),
  dependencies: [gst_check_dep, common_dep, meta_dep, watchers_dep],
  compile_args: built_elements_args,
)

# A test fails if GStreamer's leak tracer finds an object alive at its end.
element_test_env = test_env
element_test_env.set('GST_TRACERS', 'leaks')

element_tests = {
  'first-pass': files('first_pass.cpp'),
  'log': files('log.cpp', 'log_editing.cpp'),
  'lookahead': files('input.cpp', 'keyframes.cpp', 'stream.cpp'),
  'meta': files('meta.cpp'),
  'motion': files('motion.cpp'),
  'rate-model': files('rate_model.cpp'),
  'stream': files('frame_clock.cpp', 'pixels.cpp', 'reports.cpp'),
  'plan': files('plan.cpp', 'steering.cpp', '../../gst/lib/encode/timeline.cpp'),
}

if cairo_dep.found()
  element_tests += {'overlay': files('overlay.cpp')}
endif

foreach name, sources : element_tests
  test(name, executable('test-' + name, sources, override_options: element_test_options,
      dependencies: element_test_dep),
    env: element_test_env, depends: plugins, suite: 'elements', timeout: 600)
endforeach

test('control-laws', executable('test-control-laws', 'control_laws.cpp',
    override_options: element_test_options, dependencies: [element_test_dep, control_laws_dep]),
  env: element_test_env, suite: 'elements')

test('formats', executable('test-formats', 'formats.cpp', override_options: element_test_options,
    dependencies: element_test_dep),
  env: element_test_env, depends: plugins, suite: 'elements', timeout: 600)

# Both encoders pass the same tests, which take their codec from the environment.
codec_envs = {}
foreach name, library : {'x264': x264_dep, 'x265': x265_dep}
  if library.found()
    codec_env = element_test_env
    codec_env.set('CLLOOKAHEAD_CODEC', name)
    codec_envs += {name: codec_env}
    test(name, executable('test-' + name, name + '.cpp', override_options: element_test_options,
        dependencies: [element_test_dep, library.partial_dependency(compile_args: true)]),
      env: codec_env, depends: plugins, suite: 'elements', timeout: 600)
  endif
endforeach

encoder_test = executable('test-encoder', 'encoder_plan.cpp', 'encoder_stream.cpp',
  override_options: element_test_options, dependencies: element_test_dep)
foreach name, codec_env : codec_envs
  test('encoder-' + name, encoder_test, env: codec_env, depends: plugins, suite: 'elements', timeout: 600)
endforeach

bin_test = executable('test-bin', 'bin.cpp', 'bin_routes.cpp', 'bin_zero_latency.cpp',
  override_options: element_test_options, dependencies: element_test_dep)
foreach name, codec_env : codec_envs
  test('bin-' + name, bin_test, env: codec_env, depends: plugins, suite: 'elements', timeout: 600)
endforeach
