pkg_check_modules(OpenMpi REQUIRED IMPORTED_TARGET ompi-c)

hcasim_guest(application_guest)
target_compile_options(application_guest PRIVATE -g)

add_executable(rpc_example ${PROJECT_SOURCE_DIR}/docs/examples/rpc.c)
target_compile_options(rpc_example PRIVATE -g -O2)
target_include_directories(rpc_example PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(rpc_example PRIVATE PkgConfig::RdmaCm ibverbs)

add_executable(allreduce_guest mpi/allreduce.cpp)
target_compile_definitions(allreduce_guest PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(allreduce_guest PRIVATE PkgConfig::OpenMpi)

hcasim_test_program(application_tests LIBRARIES hcasim_launch hcasim_test_support
  RUNS application_guest rpc_example allreduce_guest)
target_compile_definitions(application_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_test(NAME Perfetto.ImportsEachKindOfTraceWhole
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/perfetto_engine.sh ${PROJECT_BINARY_DIR} $<TARGET_FILE:rpc_example>)
set_tests_properties(Perfetto.ImportsEachKindOfTraceWhole PROPERTIES
  TIMEOUT 240 SKIP_RETURN_CODE 77 RESOURCE_LOCK micromamba)
