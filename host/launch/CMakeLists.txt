hcasim_sources(sources)
add_library(hcasim_launch STATIC ${sources})
target_link_libraries(hcasim_launch PUBLIC hcasim_host)
add_dependencies(hcasim_launch hcasim_preload hcasim_provider)
