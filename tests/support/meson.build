# Painting is much of the tests' time, and none of what they check.
pictures_lib = static_library('pictures', 'pictures.cpp', include_directories: root_inc,
  cpp_args: '-fno-sanitize=all', override_options: ['optimization=3'])

# Gives an executable its main() and the helpers of engine_test.hpp and pictures.hpp.
engine_test_dep = declare_dependency(
  link_whole: static_library('engine-test', 'engine_test.cpp', dependencies: [glib_dep, engine_dep]),
  link_with: pictures_lib,
  dependencies: [glib_dep, engine_dep],
)
