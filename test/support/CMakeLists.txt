find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(hcasim_test_support STATIC ${sources})
target_compile_options(hcasim_test_support PRIVATE -O0)
target_compile_definitions(hcasim_test_support PRIVATE HCASIM_BIN_DIR="${HCASIM_BIN_DIR}")
target_link_libraries(hcasim_test_support PRIVATE nlohmann_json::nlohmann_json)
# Unoptimised, the parser takes longer over a trace than it takes to compile.
set_source_files_properties(trace.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_subdirectory(self_test)
