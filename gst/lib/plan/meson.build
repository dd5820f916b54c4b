plan_sources = files(
  'offset_grid.cpp',
  'plan_follower.cpp',
  'quant_offsets.cpp',
  'rate_model.cpp',
  'rate_model_load.cpp',
)

plan_dep = declare_dependency(
  link_with: static_library('plan', plan_sources, dependencies: [common_dep, meta_dep],
    gnu_symbol_visibility: 'inlineshidden'),
  dependencies: [common_dep, meta_dep],
)
