hcasim_test_program(model_tests LIBRARIES hcasim_model)
target_compile_definitions(model_tests PRIVATE SC_INCLUDE_DYNAMIC_PROCESSES)

# The tests of the installation build the example. This target is for linters and editors.
add_library(example_sources OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/docs/examples/two-adapters/main.cpp)
target_link_libraries(example_sources PRIVATE hcasim_model)

add_subdirectory(config)
