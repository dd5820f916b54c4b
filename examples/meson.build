example_programs = [
  executable('read-metas', 'read_metas.c', dependencies: meta_dep),
  executable('share-context', 'share_context.cpp',
    dependencies: [meta_dep, dependency('OpenCL', include_type: 'system')]),
]
