// What device code can use of <stdio.h>, <stdlib.h> and <string.h> is built in.
#pragma once
namespace std {
using ::free; using ::malloc; using ::memcpy; using ::memset; using ::printf; using ::size_t;
}
