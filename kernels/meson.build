embed = find_program('embed.py')

# OpenCL C has no includes here: a program is its files in this order.
kernel_prelude = files('records.h', 'fixed_point.h', 'prediction.h', 'light.h', 'tile.cl')

lookahead_program = custom_target(
  input: kernel_prelude + files(
    'lookahead/records.h', 'lookahead/model.h', 'lookahead/grid.cl', 'lookahead/pyramid.cl',
    'lookahead/intra.cl', 'lookahead/fade.cl', 'lookahead/search.cl', 'lookahead/modes.cl',
    'lookahead/propagate.cl', 'lookahead/export.cl',
  ),
  output: 'lookahead_program.inc',
  command: [embed, '@OUTPUT@', '@INPUT@'],
)

motion_program = custom_target(
  input: kernel_prelude + files(
    'motion/records.h', 'motion/planes.cl', 'motion/quadrants.cl', 'motion/team.cl',
    'motion/cell.inc', 'motion/search.inc', 'motion/check.inc', 'motion/light.inc', 'motion/intra.inc',
    'motion/passes.cl',
  ),
  output: 'motion_program.inc',
  command: [embed, '@OUTPUT@', '@INPUT@'],
)
