"""Nessie's REST API, version 2, as one user. Keys are written with dots."""

from urllib.parse import quote


def key(name):
    return {"elements": name.split(".")}


def put(name, content):
    return {"type": "PUT", "key": key(name), "content": content}


def delete(name):
    return {"type": "DELETE", "key": key(name)}


def namespace(name):
    return put(name, {"type": "NAMESPACE", **key(name)})


def table(location="nowhere", **members):
    ids = {"snapshotId": 1, "schemaId": 0, "specId": 0, "sortOrderId": 0}
    return {"type": "ICEBERG_TABLE", "metadataLocation": location} | ids | members


class Nessie:
    def __init__(self, user):
        self.user = user

    def call(self, method, path, status=200, **options):
        headers = {"Nessie-Client-Spec": "2"}
        return self.user.request(method, f"/api/v2/{path}", status, headers, **options).json()

    def get(self, path, status=200, **query):
        query = {name.replace("_", "-"): value for name, value in query.items()}
        return self.call("GET", path, status, params=query)

    def pages(self, path, member, **query):
        """Each page's items."""
        pages, token = [], None
        while token or not pages:
            page = self.get(path, page_token=token, **query)
            pages.append(page[member])
            token = page["token"]
        return pages

    def content(self, ref, name):
        return self.get(f"trees/{ref}/contents/{name}")["content"]

    def names(self, ref, **query):
        entries = self.get(f"trees/{ref}/entries", **query)["entries"]
        return [".".join(entry["name"]["elements"]) for entry in entries]

    def log(self, ref, **query):
        entries = self.get(f"trees/{ref}/history", **query)["logEntries"]
        return [entry["commitMeta"] for entry in entries]

    def create(self, name, source="main", type="BRANCH", status=200):
        start = {"type": "BRANCH", "name": source, "hash": self.user.head(source)}
        return self.call("POST", "trees", status, params={"name": name, "type": type}, json=start)

    def change(self, verb, branch, body, status=200, expected=None):
        at = f"{quote(branch, safe='')}@{expected or self.user.head(branch)}"
        return self.call("POST", f"trees/{at}/history/{verb}", status, json=body)

    def commit(self, branch, *operations, message="change", status=200, expected=None):
        body = {"commitMeta": {"message": message}, "operations": operations}
        return self.change("commit", branch, body, status, expected)

    def merge(self, source, into="main", status=200, **options):
        body = {"fromRefName": source, "fromHash": self.user.head(source)} | options
        return self.change("merge", into, body, status)

    def transplant(self, source, hashes, into="main", status=200, **options):
        body = {"fromRefName": source, "hashesToTransplant": hashes} | options
        return self.change("transplant", into, body, status)
