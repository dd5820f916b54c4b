plugin_parts += {'compat': files('encoder_workaround.cpp')}
