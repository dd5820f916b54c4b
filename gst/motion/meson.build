plugin_parts += {'motion': files('gstclmotion.cpp', 'metas.cpp')}
