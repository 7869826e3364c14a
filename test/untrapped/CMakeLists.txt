add_executable(untrapped_guest guest/main.c)
target_link_libraries(untrapped_guest PRIVATE PkgConfig::Verbs)

hcasim_test_program(untrapped_test hcasim_test_support)
add_dependencies(untrapped_test hcasim untrapped_guest)
target_compile_definitions(untrapped_test PRIVATE GUEST="$<TARGET_FILE:untrapped_guest>")
