# Programs that make one mistake each: `mistaken CASE [SERVER]`.
file(GLOB cases CONFIGURE_DEPENDS guest/*.cpp)
add_executable(mistaken ${cases})
target_compile_options(mistaken PRIVATE -O0)
target_link_libraries(mistaken PRIVATE hcasim_guest_kit)

add_subdirectory(checks)
