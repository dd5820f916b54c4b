common_dep = declare_dependency(
  link_with: static_library('common',
    'element.cpp',
    'keyframe_requests.cpp',
    'mapped_frame.cpp',
    'pixels.cpp',
    include_directories: root_inc,
    link_with: core_lib,
    dependencies: gst_video_dep,
    gnu_symbol_visibility: 'inlineshidden',
  ),
  include_directories: root_inc,
  dependencies: gst_video_dep,
)
