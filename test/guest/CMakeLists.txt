# Plain verbs programs that the end-to-end tests run inside hcasim: `guest CASE [SERVER]`.
find_package(Threads REQUIRED)

file(GLOB kit CONFIGURE_DEPENDS kit/*.cpp)
add_library(hcasim_guest_kit OBJECT ${kit})
target_link_libraries(hcasim_guest_kit PUBLIC PkgConfig::Verbs Threads::Threads)

file(GLOB cases CONFIGURE_DEPENDS cases/*.cpp)
add_executable(guest ${cases})
target_link_libraries(guest PRIVATE hcasim_guest_kit)

add_executable(guest_asan cases/threads.cpp)
target_link_libraries(guest_asan PRIVATE hcasim_guest_kit)
target_compile_options(guest_asan PRIVATE -fsanitize=address)
target_link_options(guest_asan PRIVATE -fsanitize=address)

add_executable(guest_static static_main.cpp)
target_link_options(guest_static PRIVATE -static)
