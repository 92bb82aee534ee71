#include "coordinator/audit/check/history.h"

/* A key is this, then the audit's time in big-endian order, then the commit's id. */
static void add_prefix(struct buf *key, const char *target, const struct oid *metric)
{
    buf_add(key, oid_of(slice_text(target)).bytes, OID_SIZE);
    buf_add(key, metric->bytes, OID_SIZE);
}

enum err history_read(number_list *values, struct audit *audit, const struct oid *metric,
                      size_t most, struct error *err)
{
    kv_entry_list entries = {0};
    BUF(prefix);

    add_prefix(&prefix, audit->request->target ? audit->request->target : "", metric);
    TRY(buf_check(&prefix, err));
    TRY(kv_list(&entries, audit->arena, repo_kv(catalog_repo(audit->auditor->catalog)), KV_METRICS,
                &(struct kv_range){.prefix = buf_slice(&prefix), .limit = most, .backwards = true},
                err));
    VEC_EACH(entry, &entries) {
        struct number value;

        if (!number_parse(&value, (const char *)entry->value.data))
            return error_set(err, ERR_CORRUPT, "a stored value of the metric is not a number");
        TRY_ALLOC(VEC_PUSH(audit->arena, values, value));
    }
    return OK;
}

enum err audit_record_published(struct kv *txn, const struct audit_report *report,
                                const char *target, const struct oid *commit, struct error *err)
{
    VEC_EACH(check, &report->checks) {
        BUF(key);

        if (!check->metric_value)
            continue;
        add_prefix(&key, target, &check->metric);
        for (int shift = 56; shift >= 0; shift -= 8)
            buf_add_char(&key, (char)((uint64_t)report->time_us >> shift));
        buf_add(&key, commit->bytes, OID_SIZE);
        TRY(buf_check(&key, err));
        TRY(kv_put(txn, KV_METRICS, buf_slice(&key), slice_text(check->metric_value), err));
    }
    return OK;
}
