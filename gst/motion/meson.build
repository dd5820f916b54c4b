plugin_sources += files(
  'element.cpp',
  'metas.cpp',
  'motion_analysis.cpp',
)
