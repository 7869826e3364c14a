find_package(Java REQUIRED COMPONENTS Runtime Development)
include(UseJava)
find_program(NODE_JS node REQUIRED)

hcasim_guest(counted_guest hcasim_decoder ${CMAKE_DL_LIBS})
# So that backtrace_symbols and dladdr can name its functions.
set_target_properties(counted_guest PROPERTIES ENABLE_EXPORTS ON)

foreach(level 0 2)
  add_executable(shapes_o${level} shapes/shapes.cpp shapes/waiting.cpp)
  target_link_libraries(shapes_o${level} PRIVATE hcasim_guest_kit)
  target_compile_options(shapes_o${level} PRIVATE -O${level})
endforeach()

foreach(sanitizer address thread)
  add_executable(counted_${sanitizer} sanitized.cpp)
  target_link_libraries(counted_${sanitizer} PRIVATE hcasim_guest_kit)
  target_compile_options(counted_${sanitizer} PRIVATE -fsanitize=${sanitizer})
  target_link_options(counted_${sanitizer} PRIVATE -fsanitize=${sanitizer})
endforeach()

foreach(factor 2 3)
  add_library(times_${factor} MODULE plugin/multiply.c)
  target_compile_definitions(times_${factor} PRIVATE FACTOR=${factor})
endforeach()

add_library(opener MODULE plugin/opener.c)
target_link_libraries(opener PRIVATE PkgConfig::Verbs)
# Node.js unloads what is no addon, and the adapter must stay open.
target_link_options(opener PRIVATE -Wl,-z,nodelete)

add_jar(java_work runtimes/Work.java ENTRY_POINT Work)

hcasim_test_program(counting_tests
  SOURCES computing_test.cpp runtimes_test.cpp transparency_test.cpp waits_test.cpp
  LIBRARIES hcasim_test_support
  RUNS counted_guest shapes_o0 shapes_o2 counted_address counted_thread times_2 times_3 opener)
add_dependencies(counting_tests java_work)
target_compile_definitions(counting_tests PRIVATE
  JAVA_WORK="${CMAKE_CURRENT_BINARY_DIR}/java_work.jar"
  SCRIPTS="${CMAKE_CURRENT_SOURCE_DIR}/runtimes" JAVA="${Java_JAVA_EXECUTABLE}" NODE_JS="${NODE_JS}")
