add_subdirectory(config)

hcasim_sources(sources fabric hca mlx4 mlx5 pcie sim transport)
add_library(hcasim_model STATIC ${sources})
target_link_libraries(hcasim_model PUBLIC hcasim_config PkgConfig::SystemC Boost::headers)

# SystemC's headers are then parsed once, and calls between blocks can be inlined.
set_target_properties(hcasim_model PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# A packet passes through a hundred small functions, and in so large a file GCC soon stops inlining them.
# With more inlining it sees an overread, which is not there, in Boost's small_vector.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release")
  target_compile_options(hcasim_model PRIVATE
    -O3 --param=inline-unit-growth=400 --param=max-inline-insns-auto=80 -Wno-stringop-overread)
endif()
