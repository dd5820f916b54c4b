# A library of its own, which needs no OpenCL: the installed C library and the encoders link it.
plan_dep = declare_dependency(
  link_with: static_library('plan',
    'forecast.cpp',
    'frame_load.cpp',
    'offset_grid.cpp',
    'qp_offsets.cpp',
    'rate_control.cpp',
    'rate_curve.cpp',
    'rate_model.cpp',
    'tuning_constants.cpp',
    'type_repair.cpp',
    'x264_stats.cpp',
    include_directories: root_inc,
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  ),
  include_directories: root_inc,
)
