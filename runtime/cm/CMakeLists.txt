hcasim_sources(sources)
add_library(hcasim_cm STATIC ${sources})
target_link_libraries(hcasim_cm PUBLIC hcasim_kernel)
set_target_properties(hcasim_cm PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
