# The stored files never change. The folder 0.2.0 holds what that version's build wrote:
#   interface.txt    the output of describe.py
#   metas.txt        the metas that `cllookahead depth=16` gave to the film in stored.cpp: a structure
#                    a line, with arrays in base64 and an empty line after each frame
#   log.*            those frames in the formats of cllookaheadlog
#   first-pass.log*  the files of clfirstpass for them
#   x264-pass.log    the statistics of clx264enc's own first pass
#   *.prs            a saved preset of each bin, with every property that it can hold
# log-version-1 has the oldest logs of that format version, of six frames after `cllookahead !
# clmotion`. Its metas.txt has those frames' values, as the library of 0.2.0 writes them.
test('stored',
  executable('test-stored', 'c_api.c', 'stored.cpp',
    cpp_args: '-DRELEASED_FILES="@0@"'.format(meson.current_source_dir()),
    override_options: ['optimization=1'], dependencies: element_test_dep),
  env: element_test_env, depends: plugins, suite: 'released', timeout: 600)

# Python has no sanitizer runtime.
if get_option('b_sanitize') == 'none'
  built_elements = ['cllookahead', 'cllookaheadlog', 'clmotion', 'clfirstpass', 'clratecontrol']
  built_elements += cairo_dep.found() ? ['cllookaheadoverlay'] : []
  built_elements += x264_dep.found() ? ['clx264enc', 'clx264bin'] : []
  built_elements += x265_dep.found() ? ['clx265enc', 'clx265bin'] : []
  test('interface', tools_python, args: [files('test_interface.py'), meta_lib, built_elements],
    env: test_env, depends: plugins, suite: 'released', timeout: 600)
endif
