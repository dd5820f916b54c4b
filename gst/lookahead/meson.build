plugin_parts += {'lookahead': files(
  'element.cpp',
  'key_unit_events.cpp',
  'keyframe_schedule.cpp',
  'lookahead_analysis.cpp',
  'reports.cpp',
)}
