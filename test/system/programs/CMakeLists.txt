hcasim_guest(guest)

add_executable(guest_asan guest/threads.cpp)
target_link_libraries(guest_asan PRIVATE hcasim_guest_kit)
target_compile_options(guest_asan PRIVATE -fsanitize=address)
target_link_options(guest_asan PRIVATE -fsanitize=address)

add_executable(guest_static guest/static/main.cpp)
target_link_options(guest_static PRIVATE -static)

hcasim_test_program(program_tests LIBRARIES hcasim_test_support RUNS guest guest_asan guest_static)
