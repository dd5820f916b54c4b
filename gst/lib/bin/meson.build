bin_dep = declare_dependency(
  link_with: static_library('bin',
    'chain.cpp',
    'child.cpp',
    'encoder_bin.cpp',
    'formats.cpp',
    'presets.cpp',
    'route.cpp',
    dependencies: encode_dep,
    gnu_symbol_visibility: 'inlineshidden',
    build_by_default: false,
  ),
  dependencies: encode_dep,
)
