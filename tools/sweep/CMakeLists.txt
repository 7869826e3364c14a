hcasim_sources(sources)
add_library(hcasim_sweep STATIC ${sources})
target_link_libraries(hcasim_sweep PUBLIC hcasim_config PRIVATE hcasim_calibrate fmt::fmt)
set_target_properties(hcasim_sweep PROPERTIES UNITY_BUILD ON)
