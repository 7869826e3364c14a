add_executable(explain_guest guest/cases.cpp)
target_link_libraries(explain_guest PRIVATE hcasim_guest_kit)

add_subdirectory(tests)
