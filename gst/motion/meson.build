plugin_parts += {'motion': files(
  'element.cpp',
  'metas.cpp',
  'motion_analysis.cpp',
)}
