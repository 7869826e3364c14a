hcasim_guest(connections_guest PkgConfig::RdmaCm Threads::Threads)
# The kernel's header and librdmacm's define the same names.
set_source_files_properties(guest/raw_commands.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(namesake_library MODULE namesake/library.c)
target_compile_options(namesake_library PRIVATE -O0)
add_executable(namesake_loader namesake/loader.c)

hcasim_test_program(cm_tests LIBRARIES hcasim_test_support RUNS connections_guest namesake_library namesake_loader)
