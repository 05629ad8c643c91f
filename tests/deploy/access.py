"""Asking the API server what an account may do."""

MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}


def may(client, verb, resource, **attributes):
    spec = {"resourceAttributes": {"verb": verb, "resource": resource, **attributes}}
    review = client.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", {"spec": spec})
    return review["status"]["allowed"]
