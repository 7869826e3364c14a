find_package(GTest REQUIRED)
include(GoogleTest)

# Builds the current directory's sources into one program. Each of its tests gets a process of its own,
# as SystemC elaborates only once.
function(hcasim_test_program name)
  hcasim_sources(sources)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE GTest::gtest_main GTest::gmock ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  # A unity build reads the header only once anyway.
  if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(${name} PRIVATE <gtest/gtest.h>)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(directory ${suite} DIRECTORY)
  add_subdirectory(${directory})
endforeach()
