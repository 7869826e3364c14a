find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(RdmaCm REQUIRED IMPORTED_TARGET librdmacm)
include(GoogleTest)

# hcasim_test_program(name [SOURCES file...] [LIBRARIES library...] [RUNS target...])
# Builds the current directory's sources, unless others are given, into one program. Each of its tests gets a
# process of its own, as SystemC elaborates only once. The path of each program that it runs is a macro, named
# as the target in capitals.
function(hcasim_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "SOURCES;LIBRARIES;RUNS")
  if(NOT given_SOURCES)
    hcasim_sources(given_SOURCES)
  endif()
  add_executable(${name} ${given_SOURCES})
  target_link_libraries(${name} PRIVATE GTest::gtest_main GTest::gmock ${given_LIBRARIES})
  target_compile_options(${name} PRIVATE -O0)
  foreach(program ${given_RUNS})
    add_dependencies(${name} ${program})
    string(TOUPPER ${program} macro)
    target_compile_definitions(${name} PRIVATE ${macro}="$<TARGET_FILE:${program}>")
  endforeach()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

# Builds the sources in guest/ into a plain verbs program that tests run inside hcasim. Takes further libraries.
function(hcasim_guest name)
  file(GLOB cases CONFIGURE_DEPENDS guest/*.cpp guest/*.c)
  add_executable(${name} ${cases})
  target_link_libraries(${name} PRIVATE hcasim_guest_kit ${ARGN})
endfunction()

add_subdirectory(support)
add_subdirectory(kit)

add_subdirectory(include)
add_subdirectory(model)
add_subdirectory(provider)
add_subdirectory(host)
add_subdirectory(tools)
add_subdirectory(scenarios)
add_subdirectory(scripts)
add_subdirectory(system)
add_subdirectory(speed)
