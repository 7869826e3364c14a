hcasim_sources(sources)
add_library(hcasim_memory STATIC ${sources})
set_target_properties(hcasim_memory PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
