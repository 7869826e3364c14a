hcasim_sources(sources)
add_library(hcasim_sweep STATIC ${sources})
target_link_libraries(hcasim_sweep PUBLIC hcasim_common hcasim_config PRIVATE hcasim_calibrate)
