# Most of the time of these goes to the encoding libraries, which the sanitizers cannot see into.
encoding_suites = ['pipelines', 'encoding']
# These run under ThreadSanitizer too.
threaded_suites = ['pipelines', 'threads']

foreach name, suites : {'abuse': threaded_suites, 'loops': 'pipelines', 'encoders': encoding_suites,
    'stalls': threaded_suites, 'rate-control': threaded_suites, 'hardware-control': threaded_suites}
  test(name, executable('test-' + name, name.underscorify() + '.cpp',
      override_options: ['optimization=1'], dependencies: element_test_dep),
    env: element_test_env, depends: plugins, suite: suites, timeout: 600,
    priority: name in ['abuse', 'rate-control'] ? 2 : 0)
endforeach

foreach subject : ['recording', 'transcode']
  program = executable('test-' + subject, subject + '.cpp', override_options: ['optimization=1'],
    dependencies: element_test_dep)
  foreach name, codec_env : codec_envs
    test(subject + '-' + name, program, env: codec_env, depends: plugins, timeout: 600,
      suite: subject + '-' + name == 'transcode-x264' ? 'pipelines' : encoding_suites)
  endforeach
endforeach

beside_stock = executable('test-beside-stock', 'beside_stock.cpp', 'beside_stock_run.cpp',
  'beside_stock_settings.cpp', 'beside_stock_trial.cpp', 'beside_stock_video.cpp',
  override_options: ['optimization=1'], dependencies: [element_test_dep, dependency('threads')])
foreach name, codec_env : codec_envs
  test('beside-stock-' + name, beside_stock, env: codec_env, depends: plugins, suite: encoding_suites,
    timeout: 600)
endforeach

gst_allocators_dep = dependency('gstreamer-allocators-1.0', include_type: 'system')
test('surfaces', executable('test-surfaces', 'surfaces.cpp', override_options: ['optimization=1'],
    dependencies: [element_test_dep, gst_allocators_dep]),
  env: element_test_env, depends: plugins, suite: 'pipelines', timeout: 600)

# The sanitizers would report on Mesa.
xvfb_run = find_program('xvfb-run', required: get_option('tests'))
if sanitizers == 'none' and xvfb_run.found()
  gl_test = executable('test-gl-memory', 'gl_memory.cpp', override_options: ['optimization=1'],
    dependencies: element_test_dep)
  test('gl-memory', xvfb_run, args: ['--auto-servernum', gl_test], env: element_test_env,
    depends: plugins, suite: 'pipelines', timeout: 600)
endif
