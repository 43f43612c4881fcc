# tree-sitter and its CUDA grammar, from their makers' source packages. The grammar needs a newer runtime than
# distributions carry. To build with no network, set FETCHCONTENT_SOURCE_DIR_TREE_SITTER and
# FETCHCONTENT_SOURCE_DIR_TREE_SITTER_CUDA to unpacked copies.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()
set(packages https://files.pythonhosted.org/packages)
FetchContent_Declare(
  tree_sitter
  URL ${packages}/e6/ca/3d69b21b2328dadee34a6cae65bc84e2b4e0c72bfb9147b7a2d4ba8110a0/tree_sitter-0.26.1.tar.gz
  URL_HASH SHA256=9919cbaf02d17fa9a4cd0e6da496aecf901b758e6eacf122eee393e3ef08aacd)
FetchContent_Declare(
  tree_sitter_cuda
  URL ${packages}/88/95/be53e7ac04faf292807e17b30b192a8df77a73ead953f326a82a2cc65a59/tree_sitter_cuda-0.21.2.tar.gz
  URL_HASH SHA256=40a5025e82819d351ffcf3daee5d11d1918147a2091d201685a391aa6f7442c4)
FetchContent_MakeAvailable(tree_sitter tree_sitter_cuda)

enable_language(C)
set(runtime ${tree_sitter_SOURCE_DIR}/tree_sitter/core/lib)
set(grammar ${tree_sitter_cuda_SOURCE_DIR}/src)
add_library(tree_sitter STATIC ${runtime}/src/lib.c ${grammar}/parser.c ${grammar}/scanner.c)
target_include_directories(tree_sitter SYSTEM PUBLIC ${runtime}/include PRIVATE ${runtime}/src ${grammar})
# These replace the project's warnings and sanitizers, which are for its own C++.
set_target_properties(tree_sitter PROPERTIES UNITY_BUILD OFF COMPILE_OPTIONS "-w;-O1")
