# The folder 0.1.0 holds what that version's build wrote, and never changes:
#   interface.txt  the output of describe.py
#   metas.txt      six frames' metas after `cllookahead ! clmotion`, a structure a line, with arrays
#                  in base64 and an empty line after each frame
#   log.*          those frames in each format of cllookaheadlog
test('stored',
  executable('test-stored', 'c_api.c', 'stored.cpp',
    cpp_args: '-DRELEASED_FILES="@0@"'.format(meson.current_source_dir() / '0.1.0'),
    override_options: ['optimization=1'], dependencies: element_test_dep),
  env: element_test_env, depends: plugins, suite: 'released', timeout: 600)

# Python has no sanitizer runtime.
if get_option('b_sanitize') == 'none'
  built_elements = ['cllookahead', 'cllookaheadlog', 'clmotion']
  built_elements += cairo_dep.found() ? ['cllookaheadoverlay'] : []
  built_elements += x264_dep.found() ? ['clx264enc'] : []
  test('interface', tools_python, args: [files('test_interface.py'), meta_lib, built_elements],
    env: test_env, depends: plugins, suite: 'released', timeout: 600)
endif
