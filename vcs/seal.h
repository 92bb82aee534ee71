/* Signed records: the last two fields are the id of a key and its signature over all before. */
#pragma once

#include "vcs/record.h"
#include "vcs/sign.h"

/* The highest tags of one byte, which leaves the lower ones free for new fields. */
enum { SEAL_FIELD_KEY = 126, SEAL_FIELD_SIGNATURE = 127 };

struct sealed {
    struct oid key_id;
    struct slice signed_bytes, signature;
};

/* Ends the record in `out`. */
void seal_add(struct buf *out, const struct signer *signer, enum sign_purpose purpose,
              const struct oid *catalog_id);
/* Reads the end of the record that was opened on `bytes`; without a seal it is malformed. */
struct sealed seal_get(struct record *record, struct slice bytes);
bool seal_verify(const struct sealed *sealed, const struct public_key *key,
                 enum sign_purpose purpose, const struct oid *catalog_id) MUST_CHECK;
