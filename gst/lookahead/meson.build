plugin_parts += {'lookahead': files(
  'gstcllookahead.cpp',
  'keyframe_grid.cpp',
  'lookahead_processor.cpp',
  'reports.cpp',
)}
