hcasim_sources(sources kernel memory time)
hcasim_test_program(host_tests SOURCES ${sources} LIBRARIES hcasim_host)

add_subdirectory(fuzz)
add_subdirectory(preload)
