# The control laws know no pipeline, so tests run them against a simulated encoder.
control_laws_dep = declare_dependency(
  link_with: static_library('control-laws',
    'average_rate.cpp', 'encoder_table.cpp', 'level_curve.cpp', 'outlook.cpp', 'rate_pool.cpp', 'rate_split.cpp',
    'steering.cpp', 'yield.cpp',
    dependencies: [plan_dep, dependency('glib-2.0', include_type: 'system')],
    gnu_symbol_visibility: 'inlineshidden'),
  dependencies: plan_dep,
)
plugin_deps += control_laws_dep

plugin_parts += {'ratecontrol': files(
  'controlled_stream.cpp',
  'declared_level.cpp',
  'drivers.cpp',
  'encoder_properties.cpp',
  'frame_reader.cpp',
  'gstclratecontrol.cpp',
  'settings.cpp',
  'shared_pool.cpp',
  'steered_encoder.cpp',
)}
