hcasim_sources(sources)
add_library(hcasim_config STATIC ${sources})
