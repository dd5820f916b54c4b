# Painting is much of the tests' time, and none of what they check.
pictures_lib = static_library('pictures', 'pictures.cpp', include_directories: root_inc,
  cpp_args: '-fno-sanitize=all', override_options: ['optimization=3'])

engine_test_libs = [
  static_library('engine-test', 'engine_test.cpp', dependencies: [glib_dep, engine_dep]),
]
# Linked first, this copy takes the place of the engine's own, which has no sanitizers.
if sanitizers != 'none'
  engine_test_libs += static_library('sanitized-scene-arithmetic', scene_arithmetic,
    include_directories: root_inc, dependencies: highway_dep)
endif
if sanitizers == 'thread'
  engine_test_libs += static_library('sanitized-routines', routines, include_directories: root_inc,
    cpp_args: routines_args, dependencies: highway_dep, override_options: ['unity=off'])
endif

# Gives an executable its main() and the helpers of engine_test.hpp and pictures.hpp.
engine_test_dep = declare_dependency(
  link_whole: engine_test_libs,
  link_with: pictures_lib,
  dependencies: [glib_dep, engine_dep],
)

# These take the place of libraries' functions, to find what the sanitizers alone would miss.
watcher_sources = files('open_encoders.cpp')
if sanitizers == 'thread'
  watcher_sources += files('glib_locks.cpp')
endif
watcher_args = []
watcher_deps = [gst_dep]
foreach name, library : {'X264': x264_dep, 'X265': x265_dep}
  if library.found()
    watcher_args += '-DCLLOOKAHEAD_HAVE_' + name
    watcher_deps += library.partial_dependency(compile_args: true)
  endif
endforeach
watchers_dep = declare_dependency(
  link_whole: static_library('watchers', watcher_sources, include_directories: root_inc,
    cpp_args: watcher_args, dependencies: watcher_deps),
  link_args: '-Wl,--export-dynamic-symbol=x26[45]_*',
  dependencies: dependency('dl'),
)
