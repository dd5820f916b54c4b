encode_deps = [
  neighbours_dep,
  meta_dep,
  dependency('gstreamer-pbutils-1.0', version: gst_version, include_type: 'system'),
]

encode_dep = declare_dependency(
  link_with: static_library('encode',
    'bin_context.cpp',
    'caps.cpp',
    'encoder.cpp',
    'field_order.cpp',
    'input_format.cpp',
    'options.cpp',
    'picture.cpp',
    'recolour.cpp',
    'reopening.cpp',
    'session.cpp',
    'stream.cpp',
    'timeline.cpp',
    dependencies: encode_deps,
    gnu_symbol_visibility: 'inlineshidden',
    build_by_default: false,
  ),
  dependencies: encode_deps,
)
