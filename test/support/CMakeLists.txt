add_library(hcasim_test_support STATIC perftest.cpp process.cpp temporary_directory.cpp trace.cpp)
target_compile_options(hcasim_test_support PRIVATE -O0)
target_compile_definitions(hcasim_test_support PRIVATE HCASIM_BIN_DIR="${HCASIM_BIN_DIR}")
target_link_libraries(hcasim_test_support PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(hcasim_test_support hcasim)
# Unoptimised, the parser takes longer over a trace than it takes to compile.
set_source_files_properties(trace.cpp PROPERTIES COMPILE_OPTIONS -O1)

hcasim_test_program(support_tests SOURCES support_test.cpp LIBRARIES hcasim_test_support)
