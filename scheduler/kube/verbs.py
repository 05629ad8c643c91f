"""Names what a request does, for metrics and messages."""

VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}


def describe(method: str, path: str) -> tuple[str, str]:
    """The verb and resource, as RBAC names them. Neither holds an object's name, so both can be metric labels."""
    parts = path.split("/")[3 if path.startswith("/api/") else 4 :]
    if len(parts) > 2 and parts[0] == "namespaces":
        parts = parts[2:]
    verb = VERBS.get(method) or ("list" if len(parts) == 1 else "get")
    return verb, "/".join(parts[:3:2]) or "other"
