cmake_minimum_required(VERSION 3.22)
project(two_adapters CXX)

find_package(hcasim REQUIRED COMPONENTS model)
add_executable(two_adapters main.cpp)
target_link_libraries(two_adapters PRIVATE hcasim::model)
