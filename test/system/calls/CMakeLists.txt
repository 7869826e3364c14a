# The cases name system calls by their x86-64 names.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

hcasim_guest(caller PkgConfig::RdmaCm)
target_compile_options(caller PRIVATE -O0)

# hcasim_instrumented(name flag steps)
function(hcasim_instrumented name flag steps)
  add_executable(${name} instrumented.c)
  target_compile_definitions(${name} PRIVATE STEPS=${steps})
  target_compile_options(${name} PRIVATE ${flag})
  target_link_options(${name} PRIVATE ${flag})
  target_link_libraries(${name} PRIVATE Threads::Threads)
endfunction()
hcasim_instrumented(profiled -pg 50000000)
hcasim_instrumented(race_checked -fsanitize=thread 1)

hcasim_test_program(call_tests LIBRARIES hcasim_test_support RUNS caller profiled race_checked)
target_compile_definitions(call_tests PRIVATE CALL_TABLE="${PROJECT_SOURCE_DIR}/host/preload/call_table.cpp")
