# Gives an executable its main() and the helpers of engine_test.hpp and pictures.hpp.
engine_test_dep = declare_dependency(
  link_whole: static_library('engine-test', 'engine_test.cpp', 'pictures.cpp',
    dependencies: [glib_dep, engine_dep]),
  dependencies: [glib_dep, engine_dep],
)
