// Prints the name of each kernel that ROCm's comgr finds in a code object's metadata.

#include <amd_comgr/amd_comgr.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) if ((call) != AMD_COMGR_STATUS_SUCCESS) return fputs(#call "\n", stderr), 1

int main(int argc, char **argv) {
  static char bytes[1 << 24];
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file) return 2;
  amd_comgr_data_t data;
  amd_comgr_metadata_node_t root, kernels, kernel, name;
  size_t count;
  CHECK(amd_comgr_create_data(AMD_COMGR_DATA_KIND_EXECUTABLE, &data));
  CHECK(amd_comgr_set_data(data, fread(bytes, 1, sizeof bytes, file), bytes));
  CHECK(amd_comgr_get_data_metadata(data, &root));
  CHECK(amd_comgr_metadata_lookup(root, "amdhsa.kernels", &kernels));
  CHECK(amd_comgr_get_metadata_list_size(kernels, &count));
  for (size_t index = 0; index < count; index++) {
    char text[1024];
    size_t size = sizeof text;
    CHECK(amd_comgr_index_list_metadata(kernels, index, &kernel));
    CHECK(amd_comgr_metadata_lookup(kernel, ".name", &name));
    CHECK(amd_comgr_get_metadata_string(name, &size, NULL));
    CHECK(amd_comgr_get_metadata_string(name, &size, text));
    puts(text);
  }
}
