plugin_parts += {'neighbours': files('encoder_workaround.cpp')}
