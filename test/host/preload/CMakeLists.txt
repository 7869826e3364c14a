# The preload exports nothing, so the interpreter is compiled into the test.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  hcasim_test_program(preload_tests)
  foreach(source guarded.S instructions.cpp interpreter.cpp plain_spin.cpp)
    target_sources(preload_tests PRIVATE ${PROJECT_SOURCE_DIR}/host/preload/x86_64/${source})
  endforeach()
endif()
