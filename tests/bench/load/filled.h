/* The names and content ids that `fill` gives, by number. */
#pragma once

enum { TABLES_PER_NAMESPACE = 100 };
#define FILLED_NAMESPACE "schema_%03d"
#define FILLED_TABLE "table_%06d"
#define FILLED_ID "00000000-0000-4000-8000-%012d"
