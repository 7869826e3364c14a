hcasim_sources(sources)
add_library(hcasim_trace STATIC ${sources})
