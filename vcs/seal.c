#include "vcs/seal.h"

enum { SIGNATURE_FIELD_SIZE = 2 + SIGN_SIGNATURE_SIZE };

void seal_add(struct buf *out, const struct signer *signer, enum sign_purpose purpose,
              const struct oid *catalog_id)
{
    record_add_oid(out, SEAL_FIELD_KEY, &signer->key_id);
    struct signature signature = sign(signer, purpose, catalog_id, buf_slice(out));
    record_add(out, SEAL_FIELD_SIGNATURE, slice_of(signature.bytes, sizeof signature.bytes));
}

struct sealed seal_get(struct record *record, struct slice bytes)
{
    struct sealed sealed = {.key_id = record_get_oid(record, SEAL_FIELD_KEY)};

    sealed.signature = record_get(record, SEAL_FIELD_SIGNATURE);
    if (record_require(record,
                       sealed.signature.size == SIGN_SIGNATURE_SIZE && record->rest.size == 0))
        sealed.signed_bytes = slice_of(bytes.data, bytes.size - SIGNATURE_FIELD_SIZE);
    return sealed;
}

bool seal_verify(const struct sealed *sealed, const struct public_key *key,
                 enum sign_purpose purpose, const struct oid *catalog_id)
{
    struct oid key_id = public_key_id(key);

    return oid_equal(&key_id, &sealed->key_id) &&
           sign_verify(key, purpose, catalog_id, sealed->signed_bytes, sealed->signature);
}
