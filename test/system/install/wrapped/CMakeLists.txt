cmake_minimum_required(VERSION 3.22)
project(wrapped C)
enable_testing()

find_package(hcasim REQUIRED)
add_executable(has_device has_device.c)
target_link_libraries(has_device PRIVATE ibverbs)

hcasim_add_test(NAME device COMMAND has_device "one; argument")
hcasim_add_test(NAME pingpong PAIR OPTIONS --expect-traffic COMMAND ibv_rc_pingpong -n 10)
hcasim_add_test(NAME failure OPTIONS --expect-traffic COMMAND has_device "one; argument")
set_tests_properties(failure PROPERTIES WILL_FAIL ON)
