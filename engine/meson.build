opencl_dep = dependency('OpenCL', include_type: 'system')
highway_dep = dependency('libhwy', include_type: 'system')
threads_dep = dependency('threads')

# Apart from the rest, so that code which only reads pixels needs no OpenCL.
core_lib = static_library('core', 'core/host_memory.cpp', 'core/luma.cpp', 'core/thread_pool.cpp',
  include_directories: root_inc,
  dependencies: threads_dep,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)

subdir('plan')

engine_sources = files(
  'light/light_sample.cpp',
  'lookahead/b_frames.cpp',
  'lookahead/cpu/analysis.cpp',
  'lookahead/cpu/back_end.cpp',
  'lookahead/cpu/export.cpp',
  'lookahead/cpu/pyramid.cpp',
  'lookahead/detail.cpp',
  'lookahead/geometry.cpp',
  'lookahead/keyframes.cpp',
  'lookahead/lookahead.cpp',
  'lookahead/opencl/back_end.cpp',
  'lookahead/opencl/grouped_back_end.cpp',
  'lookahead/opencl/seat.cpp',
  'lookahead/opencl/stages.cpp',
  'lookahead/opencl/stream_group.cpp',
  'lookahead/persistence.cpp',
  'lookahead/planner.cpp',
  'lookahead/propagation.cpp',
  'lookahead/replay.cpp',
  'lookahead/scenes/evidence.cpp',
  'lookahead/scenes/observer.cpp',
  'lookahead/scenes/pictures.cpp',
  'lookahead/scenes/scene_detector.cpp',
  'lookahead/scenes/sketch.cpp',
  'lookahead/scenes/transitions.cpp',
  'lookahead/slot_table.cpp',
  'motion/cpu/back_end.cpp',
  'motion/estimator.cpp',
  'motion/layout.cpp',
  'motion/opencl/back_end.cpp',
  'motion/task.cpp',
  'opencl/api.cpp',
  'opencl/background_compiler.cpp',
  'opencl/clover.cpp',
  'opencl/device_list.cpp',
  'opencl/device_session.cpp',
  'opencl/dispatcher.cpp',
  'opencl/driver_thread.cpp',
  'opencl/luma_stage.cpp',
  'opencl/pinned_memory.cpp',
  'opencl/program_cache.cpp',
  'opencl/queues.cpp',
  'opencl/shared_device.cpp',
)

sanitizers = get_option('b_sanitize')

# These work on the detector's own small arrays, and would take most of a sanitized plugin's time.
# So only the engine's tests get a sanitized copy.
scene_arithmetic = files(
  'lookahead/scenes/active_area.cpp',
  'lookahead/scenes/classifier.cpp',
  'lookahead/scenes/features.cpp',
  'lookahead/scenes/signature.cpp',
  'lookahead/scenes/tile_search.cpp',
)
scene_arithmetic_lib = static_library('scene-arithmetic', scene_arithmetic,
  include_directories: root_inc,
  cpp_args: sanitizers == 'none' ? [] : ['-fno-sanitize=all', '-O3'],
  dependencies: highway_dep,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)

# GCC clears and copies arrays of a few hundred bytes with string instructions, which start slowly.
# Others it copies 16 bytes at a time, and then a wider load has to wait for the stores.
routines_args = []
if get_option('optimization') != '0'
  routines_args = meson.get_compiler('cpp').get_supported_arguments(
    '-mstringop-strategy=libcall', '-mmove-max=256', '-mstore-max=256')
endif
# Guarding the lifetime of each temporary vector would double the time to compile.
if sanitizers.contains('address')
  routines_args += '-fno-sanitize-address-use-after-scope'
endif

# Highway includes each of these once a target, so they cannot join a unity build. Only the engine
# shares their work among threads, so only its tests get a copy with ThreadSanitizer.
routines = files('lookahead/cpu/routines.cpp', 'motion/cpu/routines.cpp', 'simd/stream_rows.cpp')
routines_lib = static_library('routines', routines,
  include_directories: root_inc,
  cpp_args: routines_args + (sanitizers == 'thread' ? ['-fno-sanitize=thread'] : []),
  dependencies: highway_dep,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['unity=off'],
  pic: true,
)

engine_lib = static_library('engine', engine_sources, lookahead_program, motion_program,
  include_directories: root_inc,
  link_with: core_lib,
  link_whole: [routines_lib, scene_arithmetic_lib],
  dependencies: [opencl_dep, highway_dep, threads_dep, plan_dep],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)

engine_dep = declare_dependency(
  link_with: engine_lib,
  include_directories: root_inc,
  dependencies: [opencl_dep, highway_dep, threads_dep, plan_dep],
)
