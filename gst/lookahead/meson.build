plugin_parts += {'lookahead': files(
  'gstcllookahead.cpp',
  'key_unit_events.cpp',
  'keyframe_schedule.cpp',
  'lookahead_processor.cpp',
  'reports.cpp',
)}
