# The preload exports nothing, so the interpreter is compiled into the test.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  hcasim_test_program(spins_test)
  foreach(source guarded.S instructions.cpp interpreter.cpp plain_spin.cpp)
    target_sources(spins_test PRIVATE ${PROJECT_SOURCE_DIR}/host/preload/x86_64/${source})
  endforeach()
endif()
