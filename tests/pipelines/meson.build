foreach name : ['abuse', 'encoders', 'loops']
  test(name, executable('test-' + name, name + '.cpp', override_options: ['optimization=1'],
      dependencies: element_test_dep),
    env: element_test_env, depends: plugins, suite: 'pipelines', timeout: 600)
endforeach

test('stalls', executable('test-stalls', 'stalls.cpp', override_options: ['optimization=1'],
    dependencies: element_test_dep),
  env: element_test_env, depends: plugins, suite: 'pipelines', timeout: 600)

foreach subject : ['recording', 'transcode']
  program = executable('test-' + subject, subject + '.cpp', override_options: ['optimization=1'],
    dependencies: element_test_dep)
  foreach name, codec_env : codec_envs
    # The time of these goes to libx265, which the sanitizers cannot see into.
    if name == 'x265' and get_option('b_sanitize') != 'none'
      continue
    endif
    test(subject + '-' + name, program, env: codec_env, depends: plugins, suite: 'pipelines', timeout: 600)
  endforeach
endforeach

test('rate-control', executable('test-rate-control', 'rate_control.cpp',
    override_options: ['optimization=1'], dependencies: element_test_dep),
  env: element_test_env, depends: plugins, suite: 'pipelines', timeout: 600)
