/* Ed25519 keys, their files, and signatures that cannot be moved to another use.
 *
 * Every signature covers its purpose, the id of its key and the id of the catalog, as well as its
 * payload. The server's key and users' keys are of the same kind. */
#pragma once

#include "base/buf.h"
#include "base/oid.h"

enum { SIGN_PUBLIC_SIZE = 32, SIGN_SECRET_SIZE = 64, SIGN_SIGNATURE_SIZE = 64 };

enum sign_purpose {
    SIGN_COMMIT,
    SIGN_MOVE,
    SIGN_ROTATION,
    SIGN_BUNDLE,
    SIGN_APPROVAL,
    SIGN_WAIVER,
    SIGN_ENROLMENT,
};

struct public_key {
    uint8_t bytes[SIGN_PUBLIC_SIZE];
};

struct signature {
    uint8_t bytes[SIGN_SIGNATURE_SIZE];
};

struct signer {
    struct public_key public_key;
    struct oid key_id;
    uint8_t secret[SIGN_SECRET_SIZE];
};

void signer_generate(struct signer *signer);
void signer_wipe(struct signer *signer);
#define SIGNER(name) CLEANUP(signer_wipe) struct signer name = {0}
/* The secret key's file, which only its owner may read. Saving replaces it durably. */
enum err signer_save(const struct signer *signer, const char *path, struct error *err) MUST_CHECK;
enum err signer_load(struct signer *signer, const char *path, struct error *err) MUST_CHECK;

struct signature sign(const struct signer *signer, enum sign_purpose purpose,
                      const struct oid *catalog_id, struct slice payload);
/* A signature of the wrong size is simply false. */
bool sign_verify(const struct public_key *key, enum sign_purpose purpose,
                 const struct oid *catalog_id, struct slice payload, struct slice signature)
    MUST_CHECK;

struct oid public_key_id(const struct public_key *key);

struct public_key_text {
    char text[sizeof "ed25519:" + (2 * (size_t)SIGN_PUBLIC_SIZE)];
};

/* `ed25519:` and 64 hex digits: the form in files, in the API and in the tree. */
struct public_key_text public_key_format(const struct public_key *key);
/* A BOM, white space around it and letter case do not matter. */
enum err public_key_parse(struct public_key *key, struct slice text, struct error *err) MUST_CHECK;
enum err public_key_save(const struct public_key *key, const char *path, struct error *err)
    MUST_CHECK;
enum err public_key_load(struct public_key *key, const char *path, struct error *err) MUST_CHECK;
