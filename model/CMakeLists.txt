hcasim_sources(sources)
add_library(hcasim_model STATIC ${sources})
target_link_libraries(hcasim_model PUBLIC hcasim_config PkgConfig::SystemC)

# SystemC's headers are then parsed once, and calls between blocks can be inlined.
set_target_properties(hcasim_model PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
