hcasim_sources(sources)
add_library(hcasim_kernel STATIC ${sources})
target_link_libraries(hcasim_kernel PUBLIC hcasim_memory hcasim_model PRIVATE hcasim_config fmt::fmt)
set_target_properties(hcasim_kernel PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
